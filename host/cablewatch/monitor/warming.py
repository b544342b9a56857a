"""Getting the diagnoses ready before a device is started, on two cores if they must compile."""

import subprocess
import sys
from contextlib import ExitStack

import numpy as np

from cablewatch.dsp.explaining import explaining_compiling
from cablewatch.pipeline.analysis import Analysis


def warm_up(analysis: Analysis) -> None:
    """numba compiles one kernel at a time, so another process puts the last ones in its cache."""

    def start_helper(_why: str) -> None:
        helper = subprocess.Popen([sys.executable, "-P", "-m", __name__], stderr=subprocess.DEVNULL)
        stack.enter_context(helper)
        stack.callback(helper.kill)

    with ExitStack() as stack, explaining_compiling(start_helper):
        analysis.warm_up()


def _compile_for_bursts() -> None:
    from cablewatch.diagnoses.burst import SAMPLES, cleaning, features

    features.network_input(cleaning.prepared(np.zeros(SAMPLES)), None)


if __name__ == "__main__":
    _compile_for_bursts()
