"""Sets up .venv in the checkout, with nothing but Python, for tools/demo and tools/test."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
HOME = ROOT / ".venv"
PROGRAMS = HOME / ("Scripts" if os.name == "nt" else "bin")


def install(extra: str = "") -> bool:
    """Install the project with an extra, unless that has been done for these versions."""
    if sys.version_info < (3, 11):  # noqa: UP036 (this is what tells the user)
        sys.exit(f"cablewatch needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    pins = ROOT / "constraints.txt"
    wanted = (ROOT / "pyproject.toml").read_bytes() + pins.read_bytes() + os.fsencode(ROOT)
    stamp = HOME / f"installed-{extra}-{hashlib.sha256(wanted).hexdigest()[:12]}"
    if not stamp.exists():
        project = f".[{extra}]" if extra else "."
        print(f"Installing {project} into {HOME}. This is needed only once.", file=sys.stderr)
        if not any(PROGRAMS.glob("pip*")):
            venv.create(HOME, with_pip=True, symlinks=os.name != "nt")
        pip = [PROGRAMS / "python", "-m", "pip", "install", "-q", "--disable-pip-version-check"]
        if subprocess.call([*pip, "-c", pins.name, "-e", project], cwd=ROOT, stdout=sys.stderr):
            return False
        stamp.touch()
    return True


def run(program: str, *arguments: str) -> NoReturn:
    """Become one of the environment's programs, so that signals reach it."""
    os.environ["PATH"] = f"{PROGRAMS}{os.pathsep}{os.environ.get('PATH', '')}"
    command = [str(PROGRAMS / program), *arguments]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)
