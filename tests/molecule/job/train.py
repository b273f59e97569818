"""The new job. It leaves what it was given in the home folder, for the checks to read."""

import json
import os
import signal
import sys
from pathlib import Path

seen = {"file": os.path.realpath(__file__), "args": sys.argv[1:], "env": dict(os.environ)}
report = Path.home() / os.environ["NAME"]
report.with_suffix(".json").write_text(json.dumps(seen))
report.with_suffix(".started").write_text(str(os.getpid()))
print("ready")
signal.pause()
