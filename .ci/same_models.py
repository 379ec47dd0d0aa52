"""Check the models that scripts/make_model_fixtures.py saved under other library versions: `same_models.py FOLDER`."""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from stored_models import MAKERS, answers, assert_same

import nearkin

for name, make in MAKERS.items():
    path = Path(sys.argv[1]) / f"{name}.nearkin"
    expected = json.loads(path.with_suffix(".json").read_text())
    print(name)
    assert_same(answers(nearkin.load(path)), expected)
    assert_same(answers(make()), expected)
