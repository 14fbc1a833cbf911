import pytest

from tests.web.station import running_station


@pytest.fixture
async def station(tmp_path):
    async with running_station(tmp_path) as running:
        yield running
