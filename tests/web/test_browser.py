import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import lacking

# Chromium calls out by default, and aiortc ignores loopback.
ISOLATED = [
    *("unshare", "--map-root-user", "--net", "sh", "-ec"),
    "ip link set lo up; ip link add v0 type veth peer name v1; ip addr add 192.0.2.1/24 dev v0; "
    'ip link set v0 up; ip link set v1 up; exec "$@"',
    "isolated",
]


@pytest.mark.timeout(600)
def test_page_in_chromium():
    if not (shutil.which("chromium") and shutil.which("unshare")):
        lacking("Chromium and unshare")
    if subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        lacking("iproute2, and leave to make a network namespace")
    tests = Path(__file__).with_name("in_browser.py")
    command = [*ISOLATED, sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", tests]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
