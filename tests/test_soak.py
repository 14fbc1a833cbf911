"""The soak run, in short."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import lacking


@pytest.mark.timeout(600)
def test_every_fault_at_a_random_moment_loses_nothing_and_passes_nothing():
    mounts = "unshare", "--map-root-user", "--mount", "true"
    if not (shutil.which("cc") and shutil.which("unshare")) or subprocess.call(mounts):
        lacking("a C compiler, and leave to make a mount namespace")
    options = "--parts=1500", "--faults=13", "--kills=2", "--rate=50", "--seed=1"
    command = [sys.executable, "-m", "benchmarks.soak", *options]
    result = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    told = json.loads(result.stdout)
    assert (len(told["faults"]), told["clock_steps_in_the_log"]) == (12, 1)
    assert (told["wrong_accepts"], told["rows_lost"], told["audit_problems"]) == (0, 0, []), told
    assert told["triggers_acknowledged"] == told["of_those_with_one_verdict"] > told["passed"] > 100
    assert (told["misjudged"], told["answered_twice"], told["met_a_full_disk"]) == (0, 0, True)
    assert told["in_turns"]["aged"]["parts"] > 50 < told["in_turns"]["new"]["parts"]
