"""Run the benchmarks in this folder, each in a process of its own.

python tools/benchmarks [NAME...]
"""

import subprocess
import sys
from pathlib import Path

scripts = {path.stem: path for path in sorted(Path(__file__).parent.glob("[a-z]*.py"))}
if unknown := [name for name in sys.argv[1:] if name not in scripts]:
    sys.exit(f"There is no benchmark {unknown[0]!r}: choose from {', '.join(scripts)}.")
failed = False
for name in sys.argv[1:] or scripts:
    print(f"\n## {name}", flush=True)
    failed |= bool(subprocess.call([sys.executable, scripts[name]]))
sys.exit(failed)
