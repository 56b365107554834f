"""Run the installed command as a user would."""

import json
import os
import subprocess
import sys

COMMAND = [sys.executable, "-m", "incrowd"]


def attempt(*arguments, **environment):
    words = [*COMMAND, *map(str, arguments)]
    return subprocess.run(words, capture_output=True, text=True, env=os.environ | environment, check=False)


def run(*arguments, **environment):
    done = attempt(*arguments, **environment)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout) if "--json" in arguments else done.stdout
