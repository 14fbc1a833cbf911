"""Flawgate calls nobody: a trace of its system calls, as on a user's PC."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.cli.conftest import PROGRAM
from tests.conftest import lacking
from tests.servers import isolated

VISITOR = """
import asyncio, aiohttp, aiortc, pathlib, re, time

async def visit():
    said = pathlib.Path("said")
    while not (password := re.search(r"only with: (\\S+)\\n", said.read_text())):
        time.sleep(0.1)
    login = {"Authorization": aiohttp.encode_basic_auth("demo", password[1])}
    station = "http://127.0.0.1:8080"
    async with aiohttp.ClientSession(station, headers=login, raise_for_status=True) as client:
        for path in ("/", "/metrics", "/api/trends", "/api/live.jpg"):
            await client.get(path)
        image = next(pathlib.Path("cell/images").iterdir()).read_bytes()
        await client.post("/api/setup/trials?recipe=1&view=main", data=image)
        peer = aiortc.RTCPeerConnection(aiortc.RTCConfiguration(iceServers=[]))
        receiver = peer.addTransceiver("video", "recvonly").receiver
        await peer.setLocalDescription(await peer.createOffer())
        async with client.ws_connect("/api/live") as socket:
            await socket.send_str(peer.localDescription.sdp)
            while not (answer := (await socket.receive_json()).get("answer")):
                pass
            await peer.setRemoteDescription(aiortc.RTCSessionDescription(answer, "answer"))
            await receiver.track.recv()
            await peer.close()

asyncio.run(visit())
"""
SCRIPT = """
traced() {
    strace -f --seccomp-bpf -e trace=connect,sendto,sendmsg,sendmmsg -A -o trace "$FLAW" "$@"
}
traced init cell
traced train simulated:weld --minutes 0.02 --out new.flawgate
traced export new.flawgate --out new.onnx
traced inspect cell/images --model new.onnx || test $? = 1
: > said
traced demo 2> said &
"$PYTHON" -c "$VISITOR"
pkill -TERM -f "^[^ ]*python[^ ]* $FLAW demo"
wait
"""


@pytest.mark.timeout(400)
def test_demo_training_export_and_station_reach_only_their_own_addresses(tmp_path):
    if not (shutil.which("strace") and shutil.which("pkill")):
        lacking("strace and pkill")
    (home := tmp_path / "home").mkdir()
    own = {"FLAW": PROGRAM, "PYTHON": sys.executable, "VISITOR": VISITOR}
    fresh = {"HOME": home, "PATH": os.environ["PATH"], "OMP_WAIT_POLICY": "passive"} | own
    command = [*isolated(), "sh", "-ec", SCRIPT]
    result = subprocess.run(command, cwd=tmp_path, env=fresh, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    trace = (tmp_path / "trace").read_text(errors="replace")
    # The visitor's video goes to the namespace's own interface.
    assert set(re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"(.*?)"', trace)) == {
        "127.0.0.1",
        "192.0.2.1",
    }
    assert "htons(53)" not in trace
    assert not [path for path in home.rglob("*") if "intel" in path.name.lower()]
