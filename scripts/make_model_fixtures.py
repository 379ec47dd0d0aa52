"""Save a model of every kind with its answers: `python scripts/make_model_fixtures.py tests/storage/version-N`.

Run it once, with the first release that writes format N. It never replaces a file: they stand for users' models.
"""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from stored_models import MAKERS, answers

import nearkin

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
for name, make in MAKERS.items():
    if not (path := folder / f"{name}.nearkin").exists():
        nearkin.save(make(), path)
for path in folder.glob("*.nearkin"):
    if not path.with_suffix(".json").exists():
        path.with_suffix(".json").write_text(json.dumps(answers(nearkin.load(path))) + "\n")
