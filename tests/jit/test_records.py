"""Records inherit and add fields, and are named tuples to Numba."""

import pickle
from typing import ClassVar

import numba
import pytest

from nearkin.jit.records import Record, derived


class Shape(Record):
    n_sides: int
    size: float = 1.0

    is_solid: ClassVar[bool] = False
    n_corners = 0


class Prism(Shape):
    height: float
    size: float = 2.0

    @derived
    def n_corners(self):
        return 2 * self.n_sides


def test_fields_and_defaults_are_inherited():
    assert Shape(3) == (3, 1.0)
    assert Prism(3, height=5.0)._asdict() == {"n_sides": 3, "size": 2.0, "height": 5.0}
    assert (Prism(3, height=5.0).size, Prism(3, height=5.0).n_corners) == (2.0, 6)


@pytest.mark.parametrize(
    ("args", "kwargs"), [((), {}), ((3, 1.0, 5.0), {}), ((3,), {"n_sides": 4}), ((3,), {"height": 5.0})]
)
def test_missing_extra_and_repeated_values_are_refused(args, kwargs):
    with pytest.raises(TypeError, match="n_sides, size"):
        Shape(*args, **kwargs)


def test_fields_are_read_only():
    with pytest.raises(AttributeError):
        Prism(3, height=5.0).size = 3.0


def test_pickling():
    copy = pickle.loads(pickle.dumps(Prism(3, height=5.0)))
    assert (type(copy), copy) == (Prism, (3, 2.0, 5.0))


def test_compiled_code_reads_fields_by_name():
    assert numba.njit(lambda prism: prism.size * prism.height)(Prism(3, height=5.0)) == 10.0
