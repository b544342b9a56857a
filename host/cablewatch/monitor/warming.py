"""Getting the diagnoses ready before a device is started, on two cores if they must compile."""

import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack

from cablewatch.dsp.explaining import explaining_compiling


def warm_up(load_kernels: Callable[[], object]) -> None:
    """numba compiles one kernel at a time, so another process puts the last ones in its cache."""

    def start_helper(_why: str) -> None:
        helper = subprocess.Popen([sys.executable, "-P", "-m", __name__], stderr=subprocess.DEVNULL)
        stack.enter_context(helper)
        stack.callback(helper.terminate)

    with ExitStack() as stack, explaining_compiling(start_helper):
        load_kernels()


def _compile_for_bursts() -> None:
    if sys.platform != "win32":
        os.nice(19)  # a demo's device, which also compiles, is needed first

    import numpy as np

    from cablewatch.diagnoses.burst import SAMPLES, cleaning, features

    features.network_input(cleaning.prepared(np.zeros(SAMPLES)), None)


if __name__ == "__main__":
    _compile_for_bursts()
