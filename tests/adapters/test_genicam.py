"""The real harvesters, on the genicam wheel's producer and on our own."""

import asyncio
import importlib.util
import itertools
import json
import multiprocessing
import os
import signal
import subprocess
import threading
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.plc.signals import VerdictCode
from adapters.sim.plc import Gate
from adapters.sources.genicam.source import GenICamSource
from adapters.sources.genicam.unpacking import FORMATS, unpack
from adapters.sources.settings import GenICamSettings
from agent.values.frames import Frame, Gap
from agent.values.verdicts import Cause
from detector.correction.calibration import Calibration, Technique
from detector.errors import InputError, InspectionError
from tests.adapters.camera import packed, require_genicam
from tests.adapters.cell import eventually, running_cell
from tests.cli.conftest import PROGRAM
from tests.conftest import POROUS, SOUND, band

VIKY = Path(importlib.util.find_spec("genicam").origin).with_name("viky.cti")
BY_NAME = {form.name: form for form in FORMATS.values()}


def running_free(producer, **keys):
    settings = GenICamSettings(type="genicam", producer=producer, **keys)
    return closing(GenICamSource(settings, asked=False).stream(threading.Event()))


def first(items, kind):
    return next(item for item in items if isinstance(item, kind))


def camera_cell(folder, producer, trigger, source=(), **overrides):
    keys = {"type": "genicam", "producer": producer, "trigger": trigger, "allow_repeats": True}
    keys |= {"line": "Line0"} if trigger == "hardware" else {}
    return running_cell(folder, source=keys | dict(source), **overrides)


async def inspect(cell, world, part, pixels, pulses=1):
    await eventually(lambda: cell.rig.plc.ready)
    world.show(pixels)
    passage = await cell.rig.plc.start_part(part)
    world.pulses = pulses
    return await passage


def doctor(producer, status=0):
    command = [PROGRAM, "doctor", "--gentl", producer, "--json"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == status, result.stderr
    return result


def test_doctor_takes_ten_frames_from_the_wheels_producer():
    require_genicam()
    report = json.loads(doctor(VIKY).stdout)
    assert (len(report["devices"]), report["frames"], report["pixel_format"]) == (3, 10, "Mono8")


def test_doctor_says_what_is_wrong(producer, world):
    assert json.loads(doctor(producer).stdout)["devices"][0]["serial"] == "S123"
    world.unplugged = 1
    assert "finds no device" in (result := doctor(producer, 2)).stderr
    assert json.loads(result.stdout)["frames"] == 0
    assert "is not a GenTL producer" in doctor(__file__, 2).stderr


def test_frames_that_the_wheels_producer_loses_in_a_stall_are_counted():
    require_genicam()
    device = json.loads(doctor(VIKY).stdout)["devices"][1]["id"]
    with running_free(VIKY, device=device, features={"AcquisitionFrameRate": 100}) as items:
        seen = [first(items, Frame)]
        time.sleep(1)
        seen += itertools.islice(items, 60)
    ids = [item.id.sequence for item in seen if isinstance(item, Frame)]
    lost = [int(item.reason.message.split()[2]) for item in seen[:-1] if isinstance(item, Gap)]
    assert sum(lost) == ids[-1] - ids[0] + 1 - len(ids) > 10


def test_one_of_several_devices_must_be_named():
    require_genicam()
    with running_free(VIKY) as items, pytest.raises(InputError, match="name one of"):
        next(items)


@pytest.mark.parametrize(
    ("name", "padding"), [*((name, 6) for name in BY_NAME), ("Mono16", 0), ("Mono14p", 0)]
)
def test_every_bit_arrives(producer, world, name, padding):
    pixels = np.random.default_rng(0).integers(2 ** BY_NAME[name].bits, size=(37, 54))
    world.show(pixels, name, padding)
    with running_free(producer, device="S123", features={"PixelFormat": name, "Gain": 5}) as items:
        np.testing.assert_array_equal(next(items).pixels, pixels)
    assert world.gain == 5


@given(st.sampled_from(list(BY_NAME)), st.integers(1, 5), st.integers(1, 9), st.integers(0, 3))
def test_any_width_and_padding_is_unpacked_and_a_short_buffer_is_not(name, height, width, padding):
    form, shape = BY_NAME[name], (height, width * (1 + name.endswith("Packed")))
    pixels = np.random.default_rng(width).integers(2**form.bits, size=shape)
    data = memoryview(packed(pixels, name, padding))
    np.testing.assert_array_equal(unpack(data, form, shape, padding), pixels)
    with pytest.raises(InspectionError):
        unpack(data[: -padding - 1], form, shape, padding)


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ({"Gian": 1}, "has no feature Gian"),
        ({"Gain": 9}, "Gain = 9 is refused: it takes whole numbers from 0 to 7"),
        ({"PixelFormat": "Mono17"}, "it takes Mono8, Mono10,"),
        ({"PixelFormat": "RGB8"}, "PixelFormat must be one of Mono16"),
        ({"PixelFormat": "Mono16"}, "Mono16 is set, but Mono8 comes"),
    ],
)
def test_feature_that_does_not_take_stops_the_start(producer, world, features, message):
    world.always_mono8 = 1
    with (
        running_free(producer, features=features) as items,
        pytest.raises(InputError, match=message),
    ):
        next(items)


def test_more_broken_frames_than_buffers_are_each_one_gap_and_ids_may_wrap(producer, world):
    world.period_ms, world.next_id = 2, 65_520
    with running_free(producer) as items:
        assert isinstance(next(items), Frame)
        world.incomplete = 40
        gaps = [item for item in itertools.islice(items, 90) if isinstance(item, Gap)]
        assert [gap.reason.message for gap in gaps] == ["a frame of camera came incomplete"] * 40
        world.dropped = 3
        assert "lost 3 frames" in first(items, Gap).reason.message


@pytest.mark.parametrize("trouble", ["unplugged", "mute", "crashed", "hung"])
def test_camera_that_fails_is_reported_and_is_set_up_again(producer, world, trouble, monkeypatch):
    monkeypatch.setattr("adapters.sources.genicam.process._ANSWERS_WITHIN_S", 1.5)
    with running_free(producer, features={"Gain": 3}, silence_ms=1000) as items:
        before = next(items).id.part_id
        setattr(world, trouble, 1)
        assert first(items, Gap).reason.cause is Cause.SOURCE_DOWN
        setattr(world, trouble, 0)
        world.gain = 0
        assert first(items, Frame).id.part_id != before
        assert world.gain == 3
    assert not multiprocessing.active_children()


@pytest.mark.parametrize("trigger", ["free-run", "software", "hardware"])
async def test_each_part_is_judged_on_a_frame_from_after_its_trigger(
    tmp_path, producer, world, trigger
):
    world.period_ms, world.transfer_ms = 2, 40  # so that many of the last part's are on their way
    async with camera_cell(tmp_path, producer, trigger) as cell:
        for number, flawed in enumerate([False, True] * 4):
            passage = await inspect(cell, world, f"P{number}", POROUS if flawed else SOUND, 5)
            assert passage.verdict is (VerdictCode.REJECT if flawed else VerdictCode.ACCEPT)
    assert len(cell.records()) == 8


@pytest.mark.parametrize("trigger", ["software", "hardware"])
async def test_late_frame_of_a_good_part_does_not_serve_the_next(
    tmp_path, producer, world, trigger
):
    async with camera_cell(tmp_path, producer, trigger, deadline_ms=1000) as cell:
        world.transfer_ms = 1200
        assert (await inspect(cell, world, "good", SOUND)).reason == Cause.FRAME_LOST
        world.transfer_ms = 400
        assert (await inspect(cell, world, "bad", POROUS)).verdict is VerdictCode.REJECT
        world.show(SOUND)
        overtaken = await cell.rig.plc.start_part("overtaken")
        world.pulses = 1
        await eventually(lambda: world.exposures == 3)
        assert (await inspect(cell, world, "next", POROUS)).verdict is VerdictCode.REJECT
        assert (await overtaken).reason == Cause.FRAME_LOST


async def test_idle_camera_that_vanishes_drops_ready_until_it_returns(tmp_path, producer, world):
    async with camera_cell(tmp_path, producer, "hardware") as cell:
        plc, world.incomplete = cell.rig.plc, 1
        assert (await inspect(cell, world, "broken", SOUND)).reason == Cause.FRAME_LOST
        world.unplugged = 1
        await eventually(lambda: plc.inputs.fault_code == Cause.SOURCE_DOWN and not plc.ready)
        assert (await (await plc.start_part("meanwhile"))).reason == Cause.SOURCE_DOWN
        world.unplugged = 0
        await eventually(lambda: plc.ready)
        [child] = multiprocessing.active_children()
        os.kill(child.pid, signal.SIGINT)
        await asyncio.sleep(0.1)
        assert (await inspect(cell, world, "back", SOUND)).gate is Gate.PASS


async def test_frozen_panel_is_a_fault(tmp_path, producer, world):
    async with camera_cell(tmp_path, producer, "software", {"allow_repeats": False}) as cell:
        pictures = SOUND, SOUND, band(seed=1)
        reasons = [(await inspect(cell, world, f"P{n}", p)).reason for n, p in enumerate(pictures)]
    assert reasons == [0, Cause.FRAME_FROZEN, 0]


async def test_average_takes_its_frames_and_needs_them_all(tmp_path, producer, world):
    Calibration(Technique(average=4)).save(tmp_path / "four")
    async with camera_cell(tmp_path, producer, "hardware", {"calibration": "four"}) as cell:
        assert (await inspect(cell, world, "A", SOUND, 4)).gate is Gate.PASS
        world.incomplete = 1
        assert (await inspect(cell, world, "B", SOUND, 4)).reason == Cause.FRAME_LOST
    assert world.exposures == 8
