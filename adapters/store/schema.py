"""The tables as they are today. A change needs a migration, and a line in docs/sql.md."""

from datetime import UTC, datetime

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Integer,
    MetaData,
    PrimaryKeyConstraint,
    Table,
    Text,
    TypeDecorator,
    column,
    exists,
    literal_column,
    table,
)

metadata = MetaData()


class Utc(TypeDecorator[datetime]):
    """A time. SQLite stores none of its zone."""

    impl, cache_ok = DateTime(timezone=True), True

    @property
    def python_type(self) -> type[datetime]:
        return datetime

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC)


def _of_inspection() -> tuple[Column[str], Column[int]]:
    return (
        Column("inspection_id", Text, ForeignKey("inspections.id"), primary_key=True),
        Column("number", Integer, primary_key=True),
    )


fingerprints = Table(
    "fingerprints",
    metadata,
    Column("id", Text, primary_key=True),
    Column("setup", Text, nullable=False),
)

inspections = Table(
    "inspections",
    metadata,
    Column("id", Text, primary_key=True),
    Column("decided_at", Utc, nullable=False, index=True),
    Column("cell", Text, nullable=False),
    Column("mode", Text, nullable=False),
    Column("part_id", Text, index=True),
    Column("decision", Text, nullable=False),
    Column("plc_trigger", Integer),
    Column("latency_ms", Double),
    Column("fingerprint", Text, ForeignKey("fingerprints.id"), nullable=False),
    Column("section_start", Double),
    Column("section_end", Double),
)

frames = Table(
    "frames",
    metadata,
    *_of_inspection(),
    Column("view", Text, nullable=False),
    Column("sequence", BigInteger, nullable=False),
    Column("origin", Text),
    Column("width", Integer),
    Column("height", Integer),
    Column("queue_ms", Double),
    Column("inference_ms", Double),
    Column("page", Integer),
    Column("stamp", Text, index=True),
)

indications = Table(
    "indications",
    metadata,
    *_of_inspection(),
    Column("view", Text, nullable=False),
    Column("class", Text, nullable=False),
    *(Column(name, Double, nullable=False) for name in ("score", "x1", "y1", "x2", "y2")),
    *(Column(name, Double) for name in ("length_px", "width_px", "area_px2", "angle_deg")),
    Column("outline", Text),
    Column("page", Integer),
    Column("position_px", Double),
    Column("pixel_mm", Double),
    Column("zones", Text),
    *(Column(name, Double) for name in ("part_x", "part_y")),
)

reasons = Table(
    "reasons",
    metadata,
    *_of_inspection(),
    Column("outcome", Text, nullable=False),
    Column("cause", Text, nullable=False),
    Column("message", Text, nullable=False),
    Column("rule", Text),
    Column("measured", Double),
    Column("allowed", Double),
    *(Column(name, Text) for name in ("clause", "unit", "indications", "region")),
)

events = Table(
    "events",
    metadata,
    Column("id", Text, primary_key=True),
    Column("at", Utc, nullable=False),
    Column("inspection_id", Text, ForeignKey("inspections.id"), index=True),
    Column("kind", Text, nullable=False),
    Column("detail", Text),
)

evidence = Table(
    "evidence",
    metadata,
    Column("id", Text, primary_key=True),
    Column("at", Utc, nullable=False),
    Column("inspection_id", Text, ForeignKey("inspections.id"), nullable=False, index=True),
    *(Column(name, Text, nullable=False) for name in ("view", "polarity", "path", "sha256")),
    Column("page", Integer, nullable=False),
    Column("pixel_mm", Double),
    Column("bytes", BigInteger, nullable=False),
)

approvals = Table(
    "approvals",
    metadata,
    Column("id", Text, primary_key=True),
    Column("at", Utc, nullable=False),
    Column("fingerprint", Text, ForeignKey("fingerprints.id"), nullable=False),
    *(Column(name, Text, nullable=False) for name in ("cell", "approver", "report", "sha256")),
    Column("known_bad", Text, nullable=False),
    Column("demonstrated", Boolean, nullable=False),
    Column("waiver", Text),
)

decisions = Table(
    "decisions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("at", Utc, nullable=False),
    Column("inspection_id", Text, ForeignKey("inspections.id"), nullable=False, index=True),
    *(Column(name, Text, nullable=False) for name in ("author", "disposition", "comment", "marks")),
)

chain = Table(
    "chain",
    metadata,
    Column("digest", Text, nullable=False),
    Column("number", BigInteger, nullable=False),
    Column("kind", Text, nullable=False),
    Column("entry_id", Text, nullable=False, index=True),
    PrimaryKeyConstraint("number", "digest"),
)

ENTRIES = fingerprints, inspections, events, evidence, approvals, decisions
"""Each of their rows has a link in the chain."""
DETAILS = frames, indications, reasons
"""Their rows are sealed with their inspection's."""

verdicts = table(
    "verdicts",
    column("id"),
    column("decided_at", Utc),
    *map(column, ("cell", "mode", "part_id", "verdict", "reason", "delivery", "latency_ms")),
    column("fingerprint"),
)


def row_order(of: Table) -> ColumnElement[int]:
    """Give the order in which a cell's own log took its rows, which no stepped clock upsets."""
    return literal_column(f"{of.name}.rowid", Integer)


awaits_review = (inspections.c.decision == "review") & ~exists().where(
    decisions.c.inspection_id == inspections.c.id
)
