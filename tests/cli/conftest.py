import json
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = Path(sys.executable).with_name("flawgate")


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture
def flawgate(tmp_path):
    """Run the installed program in a scratch folder, and check its exit status."""

    def run(*arguments, status=0):
        command = [PROGRAM, *map(str, arguments)]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run
