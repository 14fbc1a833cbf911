"""A calibration: its file, and the correction of a frame."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import cv2
import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import Field, ValidationError

from detector.arrays import Pixels
from detector.correction.bad_pixels import BadPixels
from detector.errors import InputError, InspectionError
from detector.files import written_whole
from detector.schema import Schema, explain

UNIT_GAIN = 8192
MAX_AVERAGE = 256

_STRIP_PIXELS = 2**17  # both steps are done on a strip while it is in the processor's cache
_CLIPPED_SHARE = 0.002


class Technique(Schema):
    """The part of a calibration that is not a picture."""

    format: Literal[1] = 1
    average: int = Field(1, ge=1, le=MAX_AVERAGE)
    """So many frames make one radiograph."""
    pitch_mm: float | None = Field(None, gt=0, le=10)
    magnification: float | None = Field(None, ge=1)
    """Distance from the tube to the panel, over that from the tube to the part."""

    @property
    def pixel_mm(self) -> float | None:
        """The size of a pixel at the part."""
        return self.pitch_mm / self.magnification if self.pitch_mm and self.magnification else None


@dataclass(frozen=True, eq=False)
class Maps:
    """What was measured for each pixel."""

    dark: NDArray[np.uint16]
    gain: NDArray[np.uint16]
    """In steps of 1 / `UNIT_GAIN`."""
    bad: BadPixels

    def correct(self, raw: Pixels) -> Pixels:
        """Take off the dark level and even out the gain. Bad pixels are left to `bad.mend`."""
        if raw.shape != self.dark.shape:
            (height, width), (rows, columns) = raw.shape, self.dark.shape
            raise InspectionError(
                f"it is {width}x{height}, but the calibration is {columns}x{rows}"
            )
        raw, out = raw.astype(np.uint16, copy=False), np.empty(raw.shape, np.uint16)
        white, rows = self._white(raw), max(1, _STRIP_PIXELS // raw.shape[1])
        for top in range(0, len(raw), rows):
            strip = slice(top, top + rows)
            cv2.subtract(raw[strip], self.dark[strip], out[strip])
            cv2.multiply(out[strip], self.gain[strip], out[strip], 1 / UNIT_GAIN)
            if white is not None:
                np.minimum(out[strip], white, out=out[strip])
        return out

    def _white(self, raw: Pixels) -> int | None:
        """Find the level at which a burnt-out area stays flat, and does not show the maps."""
        good = ~self.bad.mask[::37, ::41]
        sample = raw[::37, ::41][good]
        if np.count_nonzero(sample == (top := sample.max())) < max(3, _CLIPPED_SHARE * sample.size):
            return None
        # Where few levels are in use, many pixels share the highest without being clipped.
        if np.count_nonzero(sample == top) <= np.count_nonzero(sample == top - 1):
            return None
        dark, gain = (one[::37, ::41][good].astype(float) for one in (self.dark, self.gain))
        return max(1, int(np.percentile((top - dark) * gain, 0.1) / UNIT_GAIN))


@dataclass(frozen=True, eq=False)
class Calibration:
    """All that is known of one panel in one position. Each part of it may be left out."""

    technique: Technique
    maps: Maps | None = None

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a calibration. Nothing in the file is ever run."""
        try:
            with safetensors.safe_open(path, "numpy") as file:
                technique = Technique.model_validate_json(file.metadata()["calibration"])
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except FileNotFoundError as error:
            raise InputError(f"{path}: no such calibration") from error
        except ValidationError as error:
            raise InputError(f"{path}: {explain(error)}") from error
        except (OSError, safetensors.SafetensorError, KeyError, TypeError) as error:
            raise InputError(f"{path}: is not a whole file from flawgate calibrate") from error
        if not arrays:
            return cls(technique)
        shape = next(iter(arrays.values())).shape[:2]
        wanted = {"dark": ("uint16", shape), "gain": ("uint16", shape), "bad": ("bool", shape)}
        found = {name: (one.dtype.name, one.shape) for name, one in arrays.items()}
        if found != wanted or len(shape) != 2 or arrays["bad"].all():
            raise InputError(f"{path}: its maps do not fit together; calibrate again")
        return cls(technique, Maps(arrays["dark"], arrays["gain"], BadPixels(arrays["bad"])))

    def save(self, path: Path) -> None:
        """Write it, so that the file is either the old one or the whole new one."""
        with written_whole(path) as partial:
            partial.write_bytes(self._bytes())

    @cached_property
    def description(self) -> dict[str, Any]:
        """What a fingerprint holds of it."""
        return self.technique.model_dump() | {"sha256": hashlib.sha256(self._bytes()).hexdigest()}

    def _bytes(self) -> bytes:
        maps = self.maps
        arrays = {"dark": maps.dark, "gain": maps.gain, "bad": maps.bad.mask} if maps else {}
        return safetensors.numpy.save(arrays, {"calibration": self.technique.model_dump_json()})
