import json
import queue
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st

from adapters.sources import wire
from adapters.sources.settings import ZeroMqSettings
from agent.values.frames import Duplicate, Frame, Gap
from agent.values.verdicts import Cause
from flawgate.app.assembly.sources import open_source
from tests.conftest import POROUS


def message(sequence, pixels=POROUS, **changes):
    header = {"sequence": sequence, "part": f"P{sequence}", "shape": [256, 320], "dtype": "uint16"}
    return [json.dumps(header | changes).encode(), pixels]


@contextmanager
def receiving(address, socket="pull", average=1, **keys):
    settings = ZeroMqSettings(type="zeromq", address=address, socket=socket, **keys)
    source = open_source(settings, Path(), average)
    stop, items = threading.Event(), queue.Queue()
    thread = threading.Thread(target=lambda: list(map(items.put, source.stream(stop))))
    thread.start()
    try:
        yield lambda: items.get(timeout=20)
    finally:
        stop.set()
        thread.join()


@contextmanager
def sending(address, kind=zmq.PUSH):
    with zmq.Context() as context, context.socket(kind) as socket:
        socket.linger = 0
        socket.bind(address)
        yield socket


@pytest.mark.parametrize("socket", ["pull", "sub"])
def test_pixels_arrive_exact_and_read_only(address, socket):
    kind = zmq.XPUB if socket == "sub" else zmq.PUSH
    with sending(address, kind) as sender, receiving(address, socket) as receive:
        if socket == "sub":
            sender.recv()
        sender.send_multipart(message(0))
        frame = receive()
    np.testing.assert_array_equal(frame.pixels, POROUS)
    assert not frame.pixels.flags.writeable


@pytest.mark.parametrize(
    ("bad", "part", "words"),
    [
        ([b""], None, "Invalid JSON"),
        ([b"\xff{", POROUS], None, "Invalid JSON"),
        ([b" " * 9000, POROUS], None, "over 8192 bytes"),
        (message(1, shpae=[1, 1]), None, "shpae: unknown key"),
        (message(1, dtype="float32"), None, "dtype"),
        (message(1, part=""), None, "part"),
        (message(1)[:1], "P1", "one part with pixels"),
        (message(1, POROUS[:100]), "P1", "takes 163840 bytes, but 64000 came"),
        (message(1, shape=[20_000, 20_000]), "P1", "over the limit"),
        (message(1, shape=[-256, -320]), "P1", "under the limit"),
        (message(1, error="panel too hot"), "P1", "panel too hot"),
    ],
)
def test_bad_message_is_reported_once_and_the_feed_goes_on(address, bad, part, words):
    with sending(address) as sender, receiving(address) as receive:
        for one in (message(0), bad, message(2)):
            sender.send_multipart(one)
        before, gap, after = receive(), receive(), receive()
    assert (type(before), type(after)) == (Frame, Frame)
    assert (gap.id and gap.id.part_id) == part
    assert words in gap.reason.message


def test_message_over_the_socket_limit_is_reported_and_the_feed_reconnects(address):
    with sending(address) as sender, receiving(address) as receive:
        sender.send_multipart(message(0))
        assert isinstance(receive(), Frame)
        sender.send_multipart(message(1, bytes(wire.MAX_PIXEL_BYTES + 1)), copy=False)
        assert receive().reason.cause is Cause.FRAME_SIZE
        sender.send_multipart(message(2))
        assert receive().id.part_id == "P2"


def test_losses_and_repeats_are_found_and_a_restart_is_neither(address):
    with receiving(address) as receive:
        with sending(address) as sender:
            for number in (7, 11, 11):
                sender.send_multipart(message(number, stream="first"))
            items = [receive() for _ in range(4)]
        with sending(address) as sender:
            sender.send_multipart(message(7, stream="second"))
            items.append(receive())
    assert list(map(type, items)) == [Frame, Gap, Frame, Duplicate, Frame]
    assert items[1].reason.message == "3 frames were lost between sequence numbers 7 and 11"


values = st.recursive(st.none() | st.integers() | st.floats() | st.text(max_size=5), st.lists)


@given(st.dictionaries(st.sampled_from(list(wire.Header.model_fields)), values), st.binary())
def test_no_header_raises(changes, tail):
    parts = [memoryview(json.dumps(json.loads(message(0)[0]) | changes).encode()), memoryview(tail)]
    header = wire.read_header(parts)
    assert isinstance(header if isinstance(header, Gap) else wire.read_frame(header, parts, 0), Gap)


def test_sender_in_the_manual_works(address, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/feeds.md").read_text()
    [sender] = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    assert len([line for line in sender.splitlines() if line]) <= 10
    cv2.imwrite(tmp_path / "A17.png", POROUS)
    with receiving(address) as receive:
        code = sender.replace("tcp://127.0.0.1:5555", address)
        subprocess.run([sys.executable, "-c", code, tmp_path / "A17.png"], check=True, timeout=30)
        frame = receive()
    assert frame.id.part_id == "A17"
    np.testing.assert_array_equal(frame.pixels, POROUS)
