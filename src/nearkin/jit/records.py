"""Named tuples whose subclasses can add fields, which those of `typing.NamedTuple` cannot."""

import collections
import functools
import inspect
from collections.abc import Callable
from typing import ClassVar, Self, TypeVar, cast, dataclass_transform, get_origin

Instance = TypeVar("Instance")
Value = TypeVar("Value")


@dataclass_transform()
class Record(tuple[object, ...]):
    """A named tuple that is declared like a dataclass, and that Numba passes to kernels like any other named tuple.

    Each annotated attribute, unless it is a `ClassVar`, is a field. A subclass inherits its parent's fields, and may
    add its own or give one another default.

    >>> class Shape(Record):
    ...     n_sides: int
    >>> class Prism(Shape):
    ...     height: float = 1.0
    >>> Prism(3)
    Prism(n_sides=3, height=1.0)
    """

    _fields: ClassVar[tuple[str, ...]] = ()
    _field_defaults: ClassVar[dict[str, object]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        hints = inspect.get_annotations(cls, eval_str=True)
        declared = [name for name, hint in hints.items() if get_origin(hint) is not ClassVar]
        cls._fields += tuple(name for name in declared if name not in cls._fields)
        assigned = {name: value for name, value in vars(cls).items() if name in cls._fields}
        cls._field_defaults = cls._field_defaults | assigned
        if declared or assigned:
            # A named tuple's accessors are written in C, and so are quicker than properties.
            accessors = vars(collections.namedtuple("Accessors", cls._fields))
            for name in cls._fields:
                setattr(cls, name, accessors[name])

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        given = dict(zip(cls._fields, args, strict=False), **kwargs)
        values = cls._field_defaults | given
        if len(given) < len(args) + len(kwargs) or values.keys() != set(cls._fields):
            raise TypeError(f"{cls.__name__} takes one value for each of {', '.join(cls._fields)}.")
        return super().__new__(cls, [values[name] for name in cls._fields])

    def _asdict(self) -> dict[str, object]:
        """The fields by name. Numba recognises a named tuple by this method."""
        return dict(zip(self._fields, self, strict=True))

    def __getnewargs__(self) -> tuple[object, ...]:
        return tuple(self)

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self._asdict().items())
        return f"{type(self).__name__}({fields})"


def derived(method: Callable[[Instance], Value]) -> Value:
    """A cached property that may override a plain class attribute, which type checkers forbid a `property` to do."""
    return cast(Value, functools.cached_property(method))
