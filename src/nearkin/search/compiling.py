"""When a search may wait for an engine to be compiled. Until it is, the planner does without that engine."""

import math
from collections.abc import Callable
from typing import TypeVar

from nearkin.jit import background
from nearkin.jit.first_call import NotCompiled, Variant, compile_in_background, may_compile
from nearkin.runtime import costs
from nearkin.search.engine import Engine, Job
from nearkin.search.quantized.engine import QuantizedEngine

Result = TypeVar("Result")
NOT_COMPILED = math.inf  # in place of a result, so that as a cost it loses to any other


class CompilePolicy:
    """For the engines of one dataset.

    A first call waits, unless it is tiny. A later one does not, unless searching would take longer than the wait: its
    engine is compiled in the background. `sparingly` treats first calls so too, for all engines after the quantized.
    """

    def __init__(self, sparingly: bool) -> None:
        self.sparingly = sparingly
        self._missing: dict[str, Variant] = {}  # by engine, the kernel at which it last stopped

    def _is_optional(self, engine: Engine) -> bool:
        return self.sparingly and engine.name != QuantizedEngine.name

    def may_wait(self, engine: Engine, call: Job, query_seconds: float) -> bool:
        """`query_seconds` is what each query would take without this engine."""
        seconds = query_seconds * call.workload
        if call.is_repeat or self._is_optional(engine):
            return seconds > costs.COMPILE
        return seconds > costs.TINY_JOB

    def is_available(self, engine: Engine, seconds_so_far: float) -> bool:
        """False while the engine is known to lack a kernel, which is compiled once searches have taken long enough."""
        missing = self._missing.get(engine.name)
        if missing is None or missing.is_ready() or not background.can_compile(missing.request):
            self._missing.pop(engine.name, None)
            return True
        if seconds_so_far > (costs.COMPILE if self._is_optional(engine) else costs.BACKGROUND_COMPILE):
            compile_in_background(missing)
        return False

    def attempt(
        self, engine: Engine, may_wait: bool, work: Callable[..., Result], *arguments: object
    ) -> Result | float:
        """`work(*arguments)`, or NOT_COMPILED if that would have had to wait."""
        token = may_compile.set(may_wait)
        try:
            return work(*arguments)
        except NotCompiled as error:
            self._missing[engine.name] = error.variant
            return NOT_COMPILED
        finally:
            may_compile.reset(token)
