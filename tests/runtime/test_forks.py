"""A forked child uses table models if its parent left polars alone, and is otherwise refused. It never hangs."""

import subprocess
import sys

import pytest

import nearkin

PROGRAM = """
import copy, multiprocessing, os, pickle, signal, nearkin

def in_child(job):
    if not os.fork():
        signal.alarm(200)
        try:
            job()
            print("done", flush=True)
        except OSError as error:
            print("refused" if "spawn" in str(error) else error, flush=True)
        os._exit(0)
    os.wait()

nearkin.save(nearkin.KNeighborsClassifier(1).fit([[0.0], [1.0]], ["a", "b"]), "arrays")
pickle.loads(pickle.dumps(nearkin.load("arrays")))
in_child(lambda: nearkin.load("table").predict({"age": [31]}))
model = nearkin.load("table")
nearkin.read_table("ages.csv")
in_child(lambda: nearkin.load("table"))
in_child(lambda: model.predict({"age": 31}))
in_child(lambda: model.predict({"age": [31]}))
in_child(lambda: nearkin.read_table("ages.csv"))
with multiprocessing.get_context("fork").Pool(1) as pool:
    pool.apply_async(model.predict, [{"age": 31}], error_callback=lambda error: print(type(error).__name__)).wait(60)
    print(pool.apply_async(copy.copy, [model]).get(60).predict({"age": 60})[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only on Linux")
def test_table_models_in_a_forked_child(tmp_path):
    model = nearkin.TableClassifier().fit({"age": [20, 31, 35, 47, 58, 60] * 3}, [0, 0, 0, 1, 1, 1] * 3)
    nearkin.save(model, tmp_path / "table")
    (tmp_path / "ages.csv").write_text("age\n31\n")
    output = subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=tmp_path, text=True)
    assert output.split() == ["done"] + ["refused"] * 4 + ["ForkError", "1"]
