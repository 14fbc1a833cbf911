"""DECTRIS streams: from Diamond Light Source's Eiger simulator, and what it cannot send."""

import http.client
import json
import subprocess
import time

import imagecodecs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.sim.plc import Gate
from adapters.sim.rig import free_port
from adapters.sources.settings import ZeroMqSettings
from agent.values.frames import Duplicate, Frame, Gap
from agent.values.verdicts import Cause
from flawgate.app.assembly.sources import _format
from tests.adapters.cell import eventually, running_cell
from tests.adapters.test_zeromq import receiving, sending
from tests.conftest import POROUS, SOUND
from tests.servers import counterpart

pytest.importorskip("dectris.compression", reason="needs the extra dectris")
cbor2 = pytest.importorskip("cbor2", reason="needs the extra dectris")

VERSIONS = "dectris-v1", "dectris-v2"


class Eiger:
    def __init__(self):
        self.port, *ports = (free_port() for _ in range(3))
        self.ports = dict(zip(VERSIONS, ports, strict=True))

    def put(self, path, value=None):
        module, rest = path.split("/", 1)
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        try:
            body = value and json.dumps({"value": value})
            connection.request("PUT", f"/{module}/api/1.8.0/{rest}", body)
            assert connection.getresponse().status == 200
        finally:
            connection.close()


@pytest.fixture(scope="module")
def eiger(tmp_path_factory):
    eiger, path = Eiger(), tmp_path_factory.mktemp("eiger") / "eiger.yaml"
    keys = {"type": "tickit_devices.eiger.Eiger", "name": "eiger", "inputs": {}}
    keys |= {"host": "127.0.0.1", "port": eiger.port}
    keys |= dict(zip(("stream_legacy_port", "stream_cbor_port"), eiger.ports.values(), strict=True))
    path.write_text(json.dumps([keys]))
    command = [counterpart("eiger") / "bin/tickit", "all", path]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                try:
                    eiger.put("detector/command/initialize")
                    break
                except ConnectionError:
                    time.sleep(0.1)
            yield eiger
        finally:
            process.kill()


def captured_frame(version):
    """Decode the simulator's own file with other libraries than the source uses."""
    [folder] = counterpart("eiger").glob("lib/*/site-packages/tickit_devices/eiger/data")
    blob = (folder / "frame_sample").read_bytes()
    if version == "dectris-v2":
        [array] = cbor2.loads((folder / "stream2/image.cbor").read_bytes())["data"].values()
        blob = array.value[1].value.value[2]
    left, block, at, pieces = int.from_bytes(blob[:8]), int.from_bytes(blob[8:12]), 12, []
    while size := min(block, left - left % 16):
        end = at + 4 + int.from_bytes(blob[at : at + 4])
        planes = np.frombuffer(imagecodecs.lz4_decode(blob[at + 4 : end], out=size), np.uint8)
        bits = np.unpackbits(planes.reshape(16, -1), axis=1, bitorder="little")
        pieces.append(np.packbits(bits.T, axis=1, bitorder="little").tobytes())
        at, left = end, left - size
    return np.frombuffer(b"".join([*pieces, blob[at:]]), "<u2").reshape(4362, 4148)


@pytest.mark.parametrize("version", VERSIONS)
def test_simulated_eiger_gives_the_right_pixels_in_two_series(eiger, version):
    expected = captured_frame(version)
    eiger.put("stream/config/format", "cbor" if version == "dectris-v2" else "legacy")
    eiger.put("detector/config/nimages", 2)
    eiger.put("detector/config/trigger_mode", "ints")
    names = set()
    with receiving(f"tcp://127.0.0.1:{eiger.ports[version]}", format=version) as receive:
        for _ in range(2):
            for command in ("arm", "trigger", "disarm"):
                eiger.put(f"detector/command/{command}")
            for frame in (receive(), receive()):
                assert np.array_equal(frame.pixels, expected)
                assert np.array_equal(frame.missing, expected == 65535)
                names.add(frame.id.part_id)
    assert len(names) == 4
    assert 0.05 < np.mean(expected == 65535) < 0.09


def start(version, series, images, appendix=None):
    if version == "dectris-v2":
        fields = {"type": "start", "series_id": series, "number_of_images": images}
        return [cbor2.dumps(fields | {"user_data": appendix})]
    head = {"htype": "dheader-1.0", "series": series, "header_detail": "basic"}
    parts = [head, {"nimages": images, "ntrigger": 1}, *filter(None, [appendix])]
    return [json.dumps(part).encode() for part in parts]


def image(version, series, number, pixels=SOUND, appendix=None, *, lz4=False, shape=None):
    shape, raw = shape or pixels.shape, pixels.tobytes()
    if version == "dectris-v2":
        blob = cbor2.CBORTag(56500, ["lz4", 0, imagecodecs.lz4h5_encode(raw)]) if lz4 else raw
        array = cbor2.CBORTag(
            40, [shape, cbor2.CBORTag({1: 64, 2: 69, 4: 70}[pixels.itemsize], blob)]
        )
        fields = {"type": "image", "series_id": series, "image_id": number, "user_data": appendix}
        return [cbor2.dumps(fields | {"data": {"threshold_1": array}})]
    head = {"htype": "dimage-1.0", "series": series, "frame": number}
    detail = {"shape": shape[::-1], "type": pixels.dtype.name, "encoding": "lz4<" if lz4 else "<"}
    parts = [json.dumps(part).encode() for part in (head, detail, {}, *filter(None, [appendix]))]
    return [*parts[:2], imagecodecs.lz4_encode(raw) if lz4 else raw, *parts[2:]]


def end(version, series):
    if version == "dectris-v2":
        return [cbor2.dumps({"type": "end", "series_id": series})]
    return [json.dumps({"htype": "dseries_end-1.0", "series": series}).encode()]


def read(version, *messages):
    reader = _format(ZeroMqSettings(type="zeromq", address="ipc://x", format=version), 1)
    return [item for one in messages for item in reader.read(list(map(memoryview, one)), 0)]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("lz4", [False, True])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.uint32])
def test_every_depth_arrives_with_its_no_data_pixels_masked(version, lz4, dtype):
    pixels = (POROUS >> 8 * (dtype is np.uint8)).astype(dtype)
    pixels[5, 7] = np.iinfo(dtype).max
    [frame] = read(version, image(version, 1, 0, pixels, lz4=lz4))
    assert np.argwhere(frame.missing).tolist() == [[5, 7]]
    np.testing.assert_array_equal(frame.pixels[~frame.missing], pixels[~frame.missing])


@pytest.mark.parametrize("version", VERSIONS)
def test_counts_beyond_16_bits_are_scaled_and_not_wrapped(version):
    [frame] = read(version, image(version, 1, 0, POROUS.astype(np.uint32) * 8))
    np.testing.assert_array_equal(frame.pixels, POROUS)
    assert frame.stretched


@pytest.mark.parametrize("version", VERSIONS)
def test_losses_at_the_start_middle_and_end_of_a_series_are_reported(version):
    images = [image(version, 4, number) for number in (1, 3, 3)]
    items = read(version, start(version, 4, 6), *images, end(version, 4), end(version, 4))
    assert list(map(type, items)) == [Gap, Frame, Gap, Frame, Duplicate, Gap]
    assert items[-1].reason.message == "series 4 ended at 4 of 6 images"


@pytest.mark.parametrize("version", VERSIONS)
def test_detector_that_restarts_with_the_same_numbers_is_not_taken_for_an_echo(version, address):
    with receiving(address, format=version) as receive:
        for _ in range(2):
            with sending(address) as sender:
                for message in (start(version, 1, 1), image(version, 1, 0)):
                    sender.send_multipart(message)
                assert isinstance(receive(), Frame)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    ("shape", "words"), [((60_000, 60_000), "over the limit"), ((256, 300), "")]
)
def test_size_that_lies_is_a_gap(version, shape, words):
    [gap] = read(version, image(version, 1, 0, lz4=True, shape=shape))
    assert (gap.reason.cause, words in gap.reason.message) == (Cause.FRAME_MALFORMED, True)


@given(st.sampled_from(VERSIONS), st.integers(0, 3), st.integers(0, 200), st.binary(max_size=4))
def test_no_damage_raises(version, part, place, junk):
    message = image(version, 1, 0, SOUND[:32, :32].copy(), lz4=True)
    whole = message[part := part % len(message)]
    message[part] = whole[:place] + junk + whole[place + 2 :]
    assert all(isinstance(item, Frame | Gap) for item in read(version, message))


@pytest.mark.parametrize("version", VERSIONS)
async def test_only_an_image_whose_appendix_names_the_part_opens_the_gate(tmp_path, version):
    async def gate(part, *messages):
        await eventually(lambda: cell.rig.plc.ready)
        passage = await cell.rig.plc.start_part(part)
        for message in messages:
            sender.send_multipart(message)
        return (await passage).gate

    address, holed = f"tcp://127.0.0.1:{free_port()}", SOUND.copy()
    holed[:, 200:210] = 65535
    source = {"type": "zeromq", "address": address, "format": version, "allow_repeats": True}
    with sending(address) as sender:
        async with running_cell(tmp_path, source=source, deadline_ms=700) as cell:
            assert (
                await gate("A", image(version, 1, 0, SOUND, {"part": "A", "frames": 1}))
                is Gate.PASS
            )
            assert await gate("B", image(version, 1, 1, SOUND)) is Gate.DIVERT
            assert (
                await gate("C", image(version, 1, 2, holed, {"part": "C", "frames": 1}))
                is Gate.DIVERT
            )
            twice = [image(version, 5, n, p, {"part": "D"}) for n, p in enumerate([SOUND, POROUS])]
            assert await gate("D", start(version, 5, 2), *twice) is Gate.DIVERT
            for series, last, wanted in ((2, SOUND, Gate.PASS), (3, POROUS, Gate.DIVERT)):
                images = image(version, series, 0), image(version, series, 1, last)
                opening = start(version, series, 2, {"part": f"S{series}"})
                assert await gate(f"S{series}", opening, *images) is wanted
    assert "holds no data" in cell.record_of("C").reason
