"""What reviewers have marked, as a COCO data set that `flawgate train` reads."""

import io
import json
import logging
from collections.abc import Iterator
from pathlib import Path

import tifffile
from sqlalchemy import Connection, select

from adapters.store.evidence_store import pixels_of, read_evidence
from adapters.store.queries import Search, dossier, kept_pictures
from adapters.store.rows import Row
from adapters.store.schema import decisions, inspections, verdicts
from agent.values.events import Disposition
from agent.values.verdicts import Outcome
from detector.choices import Polarity
from detector.errors import InputError

logger = logging.getLogger(__name__)


def training_files(
    connection: Connection, data_dir: Path, search: Search
) -> Iterator[tuple[str, bytes]]:
    """Give each file's name and content. Voids are bright, and each part has a folder."""
    whole = select(decisions.c.inspection_id).join(inspections)
    decided = verdicts.c.id.in_(whole.where(inspections.c.section_end.is_(None)))
    query = search.query().where(decided, verdicts.c.verdict != Outcome.FAULT)
    images, labels, unread = list[Row](), list[Row](), list[str]()
    for verdict in connection.execute(query.order_by(verdicts.c.decided_at)).mappings().all():
        found = dossier(connection, dict(verdict))
        for picture in kept_pictures(found):
            if (flaws := _flaws_in(picture, found)) is None:
                continue
            try:
                pixels = pixels_of(read_evidence(data_dir, picture))
            except (InputError, OSError) as error:
                logger.warning("a marked picture is left out: %s", error)
                unread.append(str(error))
                continue
            upright = pixels if picture["polarity"] == Polarity.VOIDS_BRIGHT else ~pixels
            tifffile.imwrite(content := io.BytesIO(), upright, photometric="minisblack")
            name, (height, width) = f"{found['id']}/{Path(picture['path']).name}", pixels.shape
            yield name, content.getvalue()
            number = len(images) + 1
            images.append({"id": number, "file_name": name, "width": width, "height": height})
            labels += [flaw | {"image_id": number} for flaw in flaws]
    if not images:
        raise InputError(
            unread[0]
            if unread
            else "no kept picture has all its indications confirmed or dismissed yet"
        )
    if unread:
        yield "left-out.log", "\n".join(unread).encode(errors="backslashreplace")
    yield "labels.json", json.dumps(_coco(images, labels), indent=1).encode()


def _flaws_in(picture: Row, found: Row) -> list[Row] | None:
    """Give None unless the latest decision accounts for the whole picture.

    A flaw that was left unmarked would teach a network to overlook it.
    """
    decision = found["decisions"][-1]
    in_view = [row for row in found["indications"] if row["view"] == picture["view"]]
    if any(row["page"] is None for row in in_view):  # a film's lie on the weld, not on a frame
        return None
    own = {row["number"]: row for row in in_view if row["page"] == picture["page"]}
    marks = [m for m in decision["marks"] if m.get("number") in own]
    drawn = [m for m in decision["marks"] if m.get("picture") == picture["id"]]
    confirmed = [
        mark | {"box": [own[mark["number"]][side] for side in ("x1", "y1", "x2", "y2")]}
        for mark in marks
        if mark["status"] == "confirmed"
    ]
    is_sound = decision["disposition"] == Disposition.ACCEPT
    is_told = drawn or confirmed or is_sound or _blames_another(decision, bool(marks))
    return confirmed + drawn if len(marks) == len(own) and is_told else None


def _blames_another(decision: Row, has_marks: bool) -> bool:
    """Whether a picture with only dismissed indications can be sound in a part that is not."""
    return has_marks and any(mark["status"] != "dismissed" for mark in decision["marks"])


def _coco(images: list[Row], labels: list[Row]) -> Row:
    ids = {name: n for n, name in enumerate(sorted({one["class"] for one in labels}), start=1)}
    annotations = []
    for number, label in enumerate(labels, start=1):
        x1, y1, x2, y2 = label["box"]
        annotations.append(
            {"id": number, "image_id": label["image_id"], "category_id": ids[label["class"]]}
            | {"bbox": [x1, y1, x2 - x1, y2 - y1], "area": (x2 - x1) * (y2 - y1), "iscrowd": 0}
        )
    categories = [{"id": number, "name": name} for name, number in ids.items()]
    return {"images": images, "categories": categories, "annotations": annotations}
