"""Recording the line, and replaying it."""

import asyncio
import contextlib
import shutil
import threading
from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader

from adapters.plc.signals import Command
from adapters.recording.reader import Recording
from adapters.recording.writer import Bundle, RecordingFile
from adapters.sim.plc import Gate
from adapters.sim.rig import simulated_rig
from agent.values.frames import Frame, FrameId
from detector.choices import Device, Polarity
from detector.correction.bad_pixels import BadPixels
from detector.correction.calibration import UNIT_GAIN, Calibration, Maps, Technique
from detector.errors import InputError
from flawgate.app.assembly.cell import Changes, LoadedCell
from flawgate.app.validation import replay as replaying
from tests.adapters.cell import eventually, query, running_agent, running_cell
from tests.adapters.test_moving_welds import TRAVELS, judged, recipe_in
from tests.conftest import POROUS, SOUND, band
from tests.welds import LongWeld


async def replay(*paths, paced=False, **changes):
    arguments = paths, Changes(**changes), Device.CPU, paths[0].parent / "flips"
    return (await asyncio.to_thread(replaying.replay, *arguments, paced=paced)).as_json()


async def test_faults_of_time_are_carried_over_and_those_of_pixels_come_again(tmp_path):
    path = tmp_path / "line.mcap"
    async with running_cell(tmp_path, record=path, views=["hub", "rim"], deadline_ms=700) as cell:
        await cell.gate_for("good")
        await cell.gate_for("bad", SOUND, POROUS)
        await cell.gate_for("dark", SOUND, np.zeros_like(SOUND))
        await cell.gate_for("lost", SOUND, None)
        await cell.gate_for("good")
        passage = await cell.rig.plc.start_part("aborted", 1, Command.VIEW)
        await cell.rig.feed.send("aborted", SOUND, view="hub")
        await cell.rig.plc.trigger("aborted", 1, Command.ABORT)
        await passage
        await cell.rig.feed.socket.send_multipart([b"rubbish"])
        await eventually(lambda: len(cell.finished) == 8)
    report = await replay(path)
    assert (report["parts"], report["flipped"], report["changes"]) == (8, [], [])
    assert {(one["part_id"], one["cause"]) for one in report["carried"]} == {
        *(("lost", "frame_lost"), (None, "frame_lost"), ("good", "unpaired")),
        *(("aborted", "aborted"), (None, "frame_malformed")),
    }
    with path.open("rb") as file:
        topics = Counter(channel.topic for _, channel, _ in make_reader(file).iter_messages())
    assert (topics["/verdicts"], topics["/triggers"], topics["/frames"]) == (8, 12, 10)


async def test_recording_holds_its_recipe_mask_and_calibration(tmp_path):
    (home := tmp_path / "cell").mkdir()
    cv2.imwrite(home / "zone.png", np.pad(np.full((100, 200), 255, np.uint8), ((78, 78), (60, 60))))
    classes = '["porosity", "crack", "lack_of_fusion", "lack_of_penetration", "slag_inclusion"]'
    (home / "r.toml").write_text(
        f'name = "r"\nviews.main.zones.a.mask = "zone.png"\n[[rules]]\nclasses = {classes}'
    )
    dark = np.random.default_rng(0).integers(0, 3000, SOUND.shape, np.uint16)
    maps = Maps(dark, np.full_like(dark, UNIT_GAIN), BadPixels(dark > 3000))
    Calibration(Technique(average=2), maps).save(home / "panel.calibration")
    async with simulated_rig(timeout_s=8) as rig:
        source = rig.feed.settings.model_copy(update={"calibration": "panel.calibration"})
        path, keys = tmp_path / "line.mcap", {"recipe": "r.toml", "source": source, "plc": None}
        async with running_agent(rig, home, record=path, mode="assisted", **keys) as cell:
            for part, depth in (("good", 0), ("bad", 400)):
                for index in (0, 1):
                    pixels = band(depth, seed=index) + dark
                    await cell.rig.feed.send(part, pixels, index=index, last=bool(index))
            await eventually(lambda: len(cell.finished) == 2)
    assert [verdict.outcome for verdict in cell.finished] == ["review", "reject"]
    shutil.rmtree(home)
    report = await replay(path, paced=True)
    assert (report["parts"], report["frames"], report["flipped"], report["changes"]) == (
        2,
        4,
        [],
        [],
    )


async def test_film_replays_by_sections_and_a_flip_is_drawn_as_a_map(tmp_path):
    travel, path = f'{TRAVELS["encoder"]}, section = "50 mm"', tmp_path / "film.mcap"
    weld = LongWeld(1500, np.array([[700, 0]]))
    keys = recipe_in(tmp_path, travel, rule='max_length = "5 mm"')
    await judged(tmp_path, keys | {"record": path}, weld, range(0, 1400, 40))
    assert (await replay(path))["flipped"] == []
    recipe_in(tmp_path, travel, rule="")
    section, whole = (await replay(path, recipe=tmp_path / "r.toml"))["flipped"]
    assert (section["part_id"], whole["part_id"], len(section["pictures"])) == ("W#2", "W", 1)


async def test_files_rotate_within_their_budget_and_replay_as_one(tmp_path):
    (folder := tmp_path / "recordings").mkdir()
    (folder / "mine.mcap.txt").touch()
    async with running_cell(tmp_path, recording={"file_mb": 0.5, "budget_gb": 0.01}) as cell:
        for number in range(24):
            await cell.gate_for(str(number), POROUS if number % 2 else SOUND)
    assert 2 <= len(files := list(folder.glob("*.mcap"))) <= 4
    report = await replay(folder)
    assert (report["flipped"], report["cut"], (folder / "mine.mcap.txt").exists()) == ([], [], True)
    assert report["parts"] >= 3 * (len(files) - 1)


async def test_recording_from_before_the_clock_was_set_back_still_goes_first(tmp_path):
    (folder := tmp_path / "recordings").mkdir()
    (earlier := folder / "flawgate-20990101T000000000000Z.mcap").write_bytes(bytes(10**6))
    async with running_cell(tmp_path, recording={"file_mb": 0.5, "budget_gb": 0.01}) as cell:
        for number in range(24):
            await cell.gate_for(str(number))
    assert (earlier.exists(), (await replay(folder))["parts"] > 0) == (False, True)


async def test_stalled_disk_delays_no_verdict_and_the_loss_is_told(tmp_path, monkeypatch):
    add, released, path = RecordingFile.add_frame, threading.Event(), tmp_path / "line.mcap"
    monkeypatch.setattr(RecordingFile, "add_frame", lambda *call: released.wait() and add(*call))
    async with running_cell(tmp_path, record=path, recording={"memory_mb": 1}) as cell:
        gates = [await cell.gate_for(str(number)) for number in range(12)]
        released.set()
    assert gates == [Gate.PASS] * 12
    report = await replay(path)
    assert (report["parts"] + len(report["incomplete"]), report["flipped"]) == (12, [])
    [(detail,)] = query(cell.url, "SELECT detail FROM events WHERE kind = 'recording_lost'")
    assert f"lacks {len(report['incomplete'])} frames" in detail


async def test_full_disk_ends_the_recording_and_not_the_line(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(RecordingFile, "add_frame", fail)
    async with running_cell(tmp_path, record=tmp_path / "line.mcap") as cell:
        assert [await cell.gate_for(part) for part in "AB"] == [Gate.PASS] * 2
    [(detail,)] = query(cell.url, "SELECT detail FROM events WHERE kind = 'recording_lost'")
    assert "No space left" in detail


async def test_disk_that_is_full_at_the_start_leaves_no_stub_and_stops_no_line(
    tmp_path, monkeypatch
):
    def fail(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(RecordingFile, "flush", fail)
    async with running_cell(tmp_path, recording={"budget_gb": 1}) as cell:
        assert await cell.gate_for("A") is Gate.PASS
    assert not list((tmp_path / "recordings").iterdir())
    assert query(cell.url, "SELECT 1 FROM events WHERE kind = 'recording_lost'")


FRAMES = [
    Frame(FrameId("a\udcff/é", None, 2**62, encoder=1.5), band(shape=(40, 33)), 0),
    Frame(FrameId("b", "rim", 1), np.uint8(band(shape=(9, 7)) >> 8).T, 0, np.eye(7, 9, dtype=bool)),
]
FRAMES.append(replace(FRAMES[0], polarity=Polarity.VOIDS_DARK, stretched=True))


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    (model := (folder := tmp_path_factory.mktemp("recording")) / "m").write_bytes(b"m")
    file = RecordingFile(
        folder / "a.mcap", Bundle(LoadedCell.of_options().setup.replace(model=model))
    )
    ends = [(file.flush(sync=False), (folder / "a.mcap").stat().st_size)[1]]
    for frame in FRAMES:
        file.add_frame(0, 0, None, frame)
        ends.append(ends[0] + file.bytes)
    file.close()
    return folder / "b.mcap", (folder / "a.mcap").read_bytes(), ends


@given(st.floats(0, 1), st.sampled_from([0, 1, 50_000_000]))
def test_recording_that_is_cut_anywhere_gives_each_whole_frame_to_the_bit(written, share, zeros):
    path, content, ends = written
    cut = ends[0] + round(share * (len(content) - 1 - ends[0]))
    with path.open("wb") as file:
        file.write(content[:cut])
        file.truncate(cut + zeros)
    frames = [frame for _, _, frame in Recording(path)]
    # A frame that ends in zeros is whole again once they are put back.
    assert 0 <= len(frames) - sum(end <= cut for end in ends[1:]) <= bool(zeros)
    for read, own in zip(frames, FRAMES, strict=False):
        np.testing.assert_equal(vars(read), vars(own))


@given(st.floats(0, 1), st.integers(1, 255))
def test_damage_gives_an_error_and_never_other_pixels(written, share, change):
    path, content, _ = written
    (damaged := bytearray(content))[round(share * (len(content) - 1))] ^= change
    path.write_bytes(damaged)
    with contextlib.suppress(InputError):
        (recording := Recording(path)).unpack(path.parent)
        for _, _, read in recording:
            assert any(read.pixels.tobytes() == own.pixels.tobytes() for own in FRAMES)
