"""Says why a start is slow, when numba's cache does not hold a kernel that is needed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event

type Say = Callable[[str], object]
_WHY = "Compiling the signal kernels for this processor. Only the first start takes this long."


class _Explainer(event.Listener):
    def __init__(self, say: Say) -> None:
        self._say: Say | None = say

    def on_start(self, event: object) -> None:
        say, self._say = self._say, None
        if say:
            say(_WHY)

    def on_end(self, event: object) -> None:
        """Its beginning is all that the user waits to hear of."""


def explain_compiling(say: Say) -> event.Listener:
    """Call `say` once, on whichever thread first has to compile."""
    event.register("numba:compile", explainer := _Explainer(say))
    return explainer


@contextmanager
def explaining_compiling(say: Say) -> Iterator[None]:
    explainer = explain_compiling(say)
    try:
        yield
    finally:
        event.unregister("numba:compile", explainer)
