import gc
import io
import json
import logging
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import pytest

from flawgate.cli.main import main

PROGRAM = Path(sys.executable).with_name("flawgate")


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def run_in(folder, *arguments, stdin=""):
    """Run a command in this process, and give what a process of its own would."""
    arguments, root = list(map(str, arguments)), logging.getLogger()
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace") for _ in range(2))
    with (
        chdir(folder),
        redirect_stdout(out),
        redirect_stderr(err),
        patch("sys.stdin", io.StringIO(stdin)),
        patch.object(root, "handlers", []),
        pytest.raises(SystemExit) as ending,
    ):
        main(arguments)
    logging.disable(logging.NOTSET)
    gc.unfreeze()
    texts = [one.detach().getvalue().decode() for one in (out, err)]
    assert "Traceback" not in texts[1], texts[1]
    return subprocess.CompletedProcess(arguments, ending.value.code, *texts)


@pytest.fixture
def flawgate(tmp_path):
    """Run a command in a scratch folder, and check its exit status."""

    def run(*arguments, status=0):
        result = run_in(tmp_path, *arguments)
        assert result.returncode == status, result.stderr
        return result

    return run
