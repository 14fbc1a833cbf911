"""Many cells, one plant database."""

import asyncio
import shutil

from adapters.sim.plc import Gate
from adapters.store.schema import metadata
from tests.adapters.cell import eventually, query, running_cell
from tests.conftest import POROUS, SOUND


async def test_two_cells_run_through_an_outage_and_the_plant_gets_each_verdict_once(
    tmp_path, postgres, postgres_url
):
    async def send(batch):
        for cell in (left, right):
            for number, pixels in enumerate((SOUND, POROUS) * 3):
                gate = await cell.gate_for(f"{batch}-{number}", pixels)
                assert gate is (Gate.PASS if pixels is SOUND else Gate.DIVERT)

    async with (
        running_cell(tmp_path / "l", name="left", database=postgres_url) as left,
        running_cell(tmp_path / "r", name="right", database=postgres_url) as right,
    ):
        await send("before")
        await asyncio.sleep(1)
        assert query(postgres_url, "SELECT COUNT(*) FROM verdicts") > [(0,)]
        await asyncio.gather(asyncio.to_thread(postgres.stop), send("as it stops"))
        try:
            await send("during")
        finally:
            await asyncio.gather(asyncio.to_thread(postgres.start), send("as it starts"))
        await eventually(lambda: query(postgres_url, "SELECT COUNT(*) FROM verdicts") == [(48,)])
    columns = "SELECT id, cell, part_id, verdict, reason, delivery FROM verdicts"
    local = query(left.url, columns) + query(right.url, columns)
    assert sorted(query(postgres_url, columns)) == sorted(local)
    for table in set(metadata.tables) - {"fingerprints", "chain"}:
        counts = [
            query(url, f"SELECT COUNT(*) FROM {table}")[0][0] for url in (left.url, right.url)
        ]
        assert query(postgres_url, f"SELECT COUNT(*) FROM {table}") == [(sum(counts),)]


async def test_cell_starts_without_the_plant_and_catches_up_later(tmp_path, postgres, postgres_url):
    await asyncio.to_thread(postgres.stop)
    try:
        async with running_cell(tmp_path, database=postgres_url) as cell:
            assert await cell.gate_for("A") is Gate.PASS
    finally:
        await asyncio.to_thread(postgres.start)
    async with running_cell(tmp_path, database=postgres_url):
        pass
    assert query(postgres_url, "SELECT part_id FROM verdicts") == [("A",)]


async def test_cell_that_is_restored_from_a_backup_loses_no_later_verdict(tmp_path, postgres_url):
    for part, folder in (("A", "cell"), ("B", "cell"), ("C", "restored")):
        async with running_cell(tmp_path / folder, database=postgres_url) as cell:
            await cell.gate_for(part)
        if part == "A":
            shutil.copytree(tmp_path / "cell", tmp_path / "restored")
    assert sorted(query(postgres_url, "SELECT part_id FROM verdicts")) == [("A",), ("B",), ("C",)]
