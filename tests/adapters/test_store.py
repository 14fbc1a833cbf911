"""The contract of the verdict log, on SQLite and on PostgreSQL."""

import json

import numpy as np
import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, inspect, text

from adapters.store.audit import Audit
from adapters.store.database import migrate, open_log, plant_database, read_log
from adapters.store.forwarding import forwarding
from adapters.store.log import SqlLog
from adapters.store.schema import metadata
from agent.ports import LogError
from agent.values.events import Event, EventKind
from agent.values.fingerprint import Fingerprint
from agent.values.scenes import Scene
from agent.values.verdicts import Breach, Cause, FrameResult, Mode, Outcome, Reason, Verdict
from detector.errors import InputError
from detector.indications import Indications
from tests.adapters.cell import query as ask

FINGERPRINT = Fingerprint(json.dumps({"model": "test"}))


def rejected(part_id):
    pore = Indications(np.array(["porosity"]), np.float32([0.75]), np.float32([[1, 2, 21, 4]]))
    scene = Scene("hub", pore, zones=np.array([[True, False]]), zone_names=["bore", "elsewhere"])
    frame = FrameResult("hub", 2**62, "a.tif", (), scene, None, (480, 640), 0.5, 4.0)
    breach = Breach("pores", "4.2", 20, 12, "px", (1,), "hub", ((0, 0), (9, 9)))
    reason = Reason(Cause.TOO_LARGE, "too large", Outcome.REJECT, breach)
    return Verdict(part_id, (reason,), 0, (frame,), (scene,), trigger=3, latency_ms=5.0)


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    """Where the rows are read: in the cell's own log, or in the plant's copy of it."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/flawgate.db"
    return request.getfixturevalue("postgres_url")


@pytest.fixture
def engine(tmp_path):
    with open_log(tmp_path) as engine:
        yield engine


def log_in(engine, folder):
    return SqlLog(engine, folder, cell="c1", mode=Mode.AUTOMATIC, fingerprint=FINGERPRINT)


@pytest.fixture
def log(engine, tmp_path):
    return log_in(engine, tmp_path)


@pytest.fixture
def query(engine, tmp_path):
    def forward_and_ask(url, sql):
        with read_log(tmp_path) as local, forwarding(local, plant_database(url)):
            pass
        return ask(url, sql)

    return forward_and_ask


def test_migrations_give_the_declared_schema(url):
    migrate(engine := plant_database(url))
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        for name, table in metadata.tables.items():
            key = inspect(connection).get_pk_constraint(name)["constrained_columns"]
            assert key == table.primary_key.columns.keys()
    engine.dispose()


def test_verdict_is_stored_whole_and_once_however_often_it_is_committed(log, url, query):
    verdict = rejected("A")
    entries = [verdict, Event(EventKind.ACKNOWLEDGED, verdict.id)]
    log.append(entries[:1])
    log.append(entries)
    log.append(entries)
    [row] = query(url, "SELECT * FROM verdicts")
    assert row[2:] == (
        *("c1", "automatic", "A", "reject", "too large", "acknowledged", 5.0, FINGERPRINT.digest),
    )
    corners = "[[1.0, 2.0], [21.0, 2.0], [21.0, 4.0], [1.0, 4.0]]"
    details = {
        "frames": ("hub", 2**62, "a.tif", 640, 480, 0.5, 4.0, 0, None),
        "indications": (
            "hub",
            "porosity",
            0.75,
            1,
            2,
            21,
            4,
            20.1,
            2,
            40,
            0,
            corners,
            0,
            None,
            None,
            '["bore"]',
            11.0,
            3.0,
        ),
        "reasons": (
            "reject",
            "too_large",
            "too large",
            "pores",
            20,
            12,
            "4.2",
            "px",
            "[1]",
            "[[0, 0], [9, 9]]",
        ),
    }
    for table, values in details.items():
        assert query(url, f"SELECT * FROM {table}") == [(verdict.id, 1, *values)]
    assert query(url, "SELECT setup FROM fingerprints") == [(FINGERPRINT.json,)]


def test_accept_shows_as_unconfirmed_and_then_as_a_fault_once_withdrawn(log, url, query):
    accept, sql = Verdict("A", (), 0, trigger=1), "SELECT verdict, reason, delivery FROM verdicts"
    log.append([accept])
    assert query(url, sql) == [("accept", None, "unconfirmed")]
    log.append([Event(EventKind.WITHDRAWN, accept.id, "too late")])
    assert query(url, sql) == [("fault", "too late", "unconfirmed")]


@pytest.mark.parametrize(
    ("part_id", "stored"),
    [("'); DROP TABLE events; --", None), ("溶接/é:1", None), ("a\0b\udcff", r"a\x00b\udcff")],
)
def test_any_part_id_is_stored_as_text(log, url, part_id, stored, query):
    log.append([rejected(part_id)])
    assert query(url, "SELECT part_id FROM verdicts") == [(stored or part_id,)]


def test_failed_commit_stores_none_of_its_entries(log, url, query):
    with pytest.raises(LogError):
        log.append([rejected("A"), Event(EventKind.ACKNOWLEDGED, "no such verdict")])
    assert query(url, "SELECT * FROM verdicts") == []


def test_entries_set_aside_are_committed_at_the_next_start(log, engine, url, tmp_path, query):
    first, second = rejected("A"), rejected("A")
    log.append([first])
    log.set_aside([first, second, Event(EventKind.UNCONFIRMED, second.id)])
    log_in(engine, tmp_path)
    assert {row.id for row in query(url, "SELECT id FROM verdicts")} == {first.id, second.id}
    assert not list(tmp_path.glob("unwritten*"))


def test_database_of_a_newer_release_is_left_alone(engine, tmp_path):
    with engine.begin() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    for opening in (open_log, read_log):
        with pytest.raises(InputError, match="newer Flawgate"), opening(tmp_path):
            pass


def test_sqlite_commits_are_durable(tmp_path):
    with open_log(tmp_path) as engine, engine.connect() as connection:
        pragmas = [connection.scalar(text(f"PRAGMA {p}")) for p in ("journal_mode", "synchronous")]
    assert pragmas == ["wal", 2]


def test_unreachable_database_is_named_without_its_password(postgres):
    url = postgres.url("absent").replace("@", ":hunter2@")
    with pytest.raises(InputError, match="absent") as raised:
        migrate(plant_database(url))
    assert "hunter2" not in str(raised.value)


def test_database_of_the_first_schema_is_migrated_with_its_rows(tmp_path):
    engine = create_engine(url := f"sqlite:///{tmp_path}/flawgate.db")
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "adapters.store:migrations")
        command.upgrade(config, "0001")
        for row in (
            "fingerprints VALUES ('f', '{}')",
            "inspections VALUES ('i', '2027-01-02 03:04:05', 'c', 'm', 'A', 'x', 1, 2, 'f')",
            "indications VALUES ('i', 1, 'v', 'c', 1, 2, 3, 4, 5)",
        ):
            connection.exec_driver_sql(f"INSERT INTO {row}")
    engine.dispose()
    with read_log(tmp_path) as engine, engine.connect() as connection:
        assert ask(url, "SELECT class, y2, length_px FROM indications") == [("c", 5, None)]
        assert (list((audit := Audit(connection, tmp_path)).problems()), audit.links) == ([], 2)


def test_new_parts_leave_nearly_all_pages_of_a_long_log_alone(log, tmp_path):
    def pages_after(numbers):
        verdicts = [rejected(f"S{number:05}") for number in numbers]
        log.append([*verdicts, *(Event(EventKind.ACKNOWLEDGED, one.id) for one in verdicts)])
        ask(f"sqlite:///{tmp_path}/flawgate.db", "PRAGMA wal_checkpoint")
        return np.fromfile(tmp_path / "flawgate.db", np.uint8).reshape(-1, 4096)

    before, after = pages_after(range(3000)), pages_after(range(3000, 3200))
    assert len(after) > len(before) > 1000
    assert (before != after[: len(before)]).any(axis=1).sum() < 100
