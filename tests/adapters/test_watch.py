"""A watched folder, through the whole line and its log."""

import asyncio
import shutil
import sys
from contextlib import asynccontextmanager

import cv2
import numpy as np
import pytest
import tifffile

from tests.adapters.cell import eventually, running_cell
from tests.conftest import POROUS, SOUND

SETTLE_S = 0.05


@asynccontextmanager
async def watching(folder, **overrides):
    (folder / "in").mkdir(exist_ok=True)
    source = {"type": "folder", "path": "in", "watch": True, "settle_ms": 1000 * SETTLE_S}
    async with running_cell(folder, source=source, plc=None, **overrides) as cell:
        yield cell


def verdicts(cell):
    return sorted((row.part_id, row.verdict) for row in cell.records())


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
async def test_no_file_is_judged_twice_or_skipped_across_restarts(tmp_path, database, request):
    keys = {"database": request.getfixturevalue("postgres_url")} if database != "sqlite" else {}
    (tmp_path / "in/é").mkdir(parents=True)
    for number in range(60):
        cv2.imencode(".png", SOUND)[1].tofile(tmp_path / f"in/é/{number:02}.PNG")
    async with watching(tmp_path, **keys) as cell:
        await eventually(lambda: cell.finished)  # and stop among the others
    cv2.imwrite(tmp_path / "in/meanwhile.png", POROUS)
    async with watching(tmp_path, **keys) as cell:
        await eventually(lambda: len(verdicts(cell)) == 61)
        cv2.imwrite(tmp_path / "in/meanwhile.png", SOUND)
        await eventually(lambda: len(verdicts(cell)) == 62)
        await asyncio.sleep(6 * SETTLE_S)
    again = [("meanwhile.png", "accept"), ("meanwhile.png", "reject")]
    assert verdicts(cell) == again + [(f"é/{number:02}.PNG", "accept") for number in range(60)]


async def test_file_is_read_only_once_it_is_whole_and_one_that_never_is_faults(tmp_path):
    tifffile.imwrite(tmp_path / "whole.tif", np.stack([SOUND, POROUS]))
    data = (tmp_path / "whole.tif").read_bytes()
    async with watching(tmp_path) as cell:
        for start in range(0, len(data), 90_000):
            with (tmp_path / "in/slow.tif").open("ab") as file:
                file.write(data[start : start + 90_000])
            await asyncio.sleep(4 * SETTLE_S)
        (tmp_path / "in/cut.tif").write_bytes(data[:-200_000])
        await eventually(lambda: len(cell.finished) == 2)
    assert verdicts(cell) == [("cut.tif", "fault"), ("slow.tif", "reject")]


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's leases")
async def test_file_that_looks_whole_between_two_pages_waits_for_its_writer(tmp_path):
    async with watching(tmp_path) as cell:
        with tifffile.TiffWriter(tmp_path / "in/a.tif") as writer:
            writer.write(SOUND)
            writer.filehandle.flush()
            await asyncio.sleep(8 * SETTLE_S)
            writer.write(POROUS)
        await eventually(lambda: cell.finished)
    assert verdicts(cell) == [("a.tif", "reject")]


async def test_folder_that_goes_away_is_waited_for(tmp_path):
    async with watching(tmp_path) as cell:
        shutil.rmtree(tmp_path / "in")
        await eventually(lambda: cell.pipeline.status().obstacle)
        (tmp_path / "in").mkdir()
        cv2.imwrite(tmp_path / "in/a.png", SOUND)
        await eventually(lambda: cell.finished)
    assert verdicts(cell) == [("a.png", "accept")]


async def test_entry_that_cannot_be_read_is_a_fault_and_holds_up_nothing(tmp_path):
    async with watching(tmp_path) as cell:
        (tmp_path / "in/loop").symlink_to("loop")
        (tmp_path / "in/up").symlink_to(".")
        cv2.imwrite(tmp_path / "in/z.png", SOUND)
        await eventually(lambda: len(cell.finished) == 2)
    assert verdicts(cell) == [("loop", "fault"), ("z.png", "accept")]


async def test_share_that_is_mounted_late_is_not_judged_again(tmp_path):
    async with watching(tmp_path) as cell:
        cv2.imwrite(tmp_path / "in/old.png", SOUND)
        await eventually(lambda: cell.finished)
    (tmp_path / "in/old.png").rename(tmp_path / "old.png")
    async with watching(tmp_path) as cell:
        (tmp_path / "old.png").rename(tmp_path / "in/old.png")
        cv2.imwrite(tmp_path / "in/young.png", SOUND)
        await eventually(lambda: cell.finished)
        await asyncio.sleep(6 * SETTLE_S)
    assert verdicts(cell) == [("old.png", "accept"), ("young.png", "accept")]
