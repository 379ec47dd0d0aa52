"""Save a model of every kind with its answers: `python scripts/make_model_fixtures.py tests/storage/version-N`.

Run it once, with the first release that writes format N. It never replaces a file: they stand for users' models.
"""

import json
import pickle
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from stored_models import MAKERS, answers

import nearkin

PICKLED = ("partial_fit", "classifier_cv", "table_of_three_classes")  # these are also stored as pickles

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
for name, make in MAKERS.items():
    if not (path := folder / f"{name}.nearkin").exists():
        nearkin.save(make(), path)
for path in folder.glob("*.nearkin"):
    if not path.with_suffix(".json").exists():
        path.with_suffix(".json").write_text(json.dumps(answers(nearkin.load(path))) + "\n")
    if path.stem in PICKLED and not path.with_suffix(".pickle").exists():
        path.with_suffix(".pickle").write_bytes(pickle.dumps(nearkin.load(path), protocol=4))
