"""What the pictures of a qualification are, and so whether they can show anything."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace

from agent.inspection.conditioning import Radiograph
from agent.validation.trials import Truth
from agent.values.verdicts import SIMULATED
from detector.choices import Split
from detector.data.duplicates import signature
from detector.data.splits import manifest_of
from detector.models.model import Model


class Provenance:
    """It notices copies, simulated frames, and pictures that a model was trained on."""

    def __init__(self) -> None:
        self._trained = set[str]()
        self._digests, self._specimens = dict[str, bytes](), dict[bytes, str]()
        self._trained_on = self._simulated = 0

    @property
    def objections(self) -> list[str]:
        """Why the pictures prove nothing."""
        some = (
            (self._trained_on, "The model was trained on {} of these pictures; use others."),
            (self._simulated, "{} of these pictures are simulated; use real parts."),
        )
        return [text.format(count) for count, text in some if count]

    def judged_by(self, models: Iterable[Model]) -> None:
        """Learn what some models were trained on."""
        entries = (one for model in models for one in manifest_of(model))
        self._trained |= {one.signature for one in entries if one.split is Split.TRAIN}

    def see(self, frame: Radiograph) -> None:
        """Note a picture of an inspection."""
        digest = hashlib.sha1(self._digests.get(frame.id.part_id, b""))
        digest.update(frame.pixels.tobytes())
        self._digests[frame.id.part_id] = digest.digest()
        self._trained_on += bool(self._trained) and signature(frame.pixels) in self._trained
        self._simulated += frame.id.origin == SIMULATED

    def with_specimen(self, truth: Truth, name: str, inspection: str) -> Truth:
        """Count a copy of some pictures as the specimen that first had them."""
        own, digest = truth.specimen or name, self._digests.pop(inspection, None)
        return replace(truth, specimen=self._specimens.setdefault(digest, own) if digest else own)
