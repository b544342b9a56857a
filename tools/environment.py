"""Sets up .venv in the checkout, with nothing but Python, for tools/demo and tools/test."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
HOME = ROOT / ".venv"
PROGRAMS = HOME / ("Scripts" if os.name == "nt" else "bin")
VERSION = (ROOT / ".python-version").read_text().strip()


def _create_environment() -> None:
    if sys.version.startswith(f"{VERSION}."):
        python = [sys.executable]
    else:
        python = ["py", f"-{VERSION}"] if os.name == "nt" else [f"python{VERSION}"]
    command = [*python, "-m", "venv", "--clear", str(HOME)]
    if not shutil.which(python[0]) or subprocess.call(command, cwd=ROOT):
        sys.exit(
            f"cablewatch needs Python {VERSION} with its venv module, and `{' '.join(python)}` "
            f"could not make an environment. Install Python {VERSION}, then run this again."
        )


def install(extra: str = "") -> bool:
    """Install the project with an extra, unless that has been done for these versions."""
    pins = ROOT / "constraints.txt"
    wanted = (ROOT / "pyproject.toml").read_bytes() + pins.read_bytes() + os.fsencode(ROOT)
    stamp = HOME / f"installed-{extra}-{hashlib.sha256(wanted).hexdigest()[:12]}"
    if not stamp.exists():
        project = f".[{extra}]" if extra else "."
        print(f"Installing {project} into {HOME}. This is needed only once.", file=sys.stderr)
        if not (PROGRAMS / f"pip{VERSION}{'.exe' if os.name == 'nt' else ''}").exists():
            _create_environment()
        pip = [PROGRAMS / "python", "-m", "pip", "install", "-q", "--disable-pip-version-check"]
        pip.append("--no-compile")  # most of TensorFlow is never imported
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
