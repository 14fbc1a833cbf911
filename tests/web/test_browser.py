import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import lacking
from tests.servers import isolated


@pytest.mark.timeout(600)
def test_page_in_chromium():
    if not shutil.which("chromium"):
        lacking("Chromium")
    tests = Path(__file__).with_name("in_browser.py")
    command = [*isolated(), sys.executable, "-m", "pytest", "-qn0", "-p", "no:cacheprovider", tests]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
