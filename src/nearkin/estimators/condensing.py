from typing import NamedTuple
class Condensed(NamedTuple):
    a: int
def condense(): ...
