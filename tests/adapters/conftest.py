import asyncio
import uuid

import psycopg
import pytest

from adapters.sim.rig import free_port
from tests.adapters.camera import World, build_producer
from tests.conftest import SOUND
from tests.servers import build_libmodbus_server, running_postgres


@pytest.fixture(autouse=True)
async def no_task_is_left_behind():
    before = asyncio.all_tasks()
    yield
    await asyncio.sleep(0.01)
    assert asyncio.all_tasks() - before - {asyncio.current_task()} == set()


@pytest.fixture
def address():
    return f"tcp://127.0.0.1:{free_port()}"


@pytest.fixture(scope="session")
def libmodbus(tmp_path_factory):
    return build_libmodbus_server(tmp_path_factory.mktemp("libmodbus"))


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(postgres.url("postgres"), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return postgres.url(name)


@pytest.fixture(scope="session")
def producer(tmp_path_factory):
    return build_producer(tmp_path_factory.mktemp("gentl"))


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.setenv("TEST_CAMERA", str(tmp_path / "world"))
    (world := World.create(tmp_path / "world")).show(SOUND)
    return world
