"""Check the models that scripts/make_model_fixtures.py saved under other library versions: `same_models.py FOLDER`."""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from numpy.testing import assert_allclose
from stored_models import MAKERS, answers, assert_same

import nearkin

for name, make in MAKERS.items():
    path = Path(sys.argv[1]) / f"{name}.nearkin"
    expected = json.loads(path.with_suffix(".json").read_text())
    print(name)
    assert_same(answers(nearkin.load(path)), expected)
    learned = answers(make())
    if not name.startswith("table"):
        assert_same(learned, expected)
    elif not learned.get("condensed_"):  # which rows `max_rows` keeps depends on the last bits of float32 sums
        method = "predict_proba" if "predict_proba" in expected else "predict"
        assert_allclose(learned[method], expected[method], rtol=1e-3)
