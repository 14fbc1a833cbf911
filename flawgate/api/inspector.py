"""Judging arrays and files from Python."""

import os
import threading
import weakref
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from queue import Queue, ShutDown
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from detector.choices import Device, Polarity
from detector.errors import InputError
from detector.images.folders import expand
from detector.models.card import PixelMm
from detector.schema import Schema
from flawgate.api.open_pipeline import OpenPipeline
from flawgate.api.results import Result
from flawgate.app.assembly.cell import LoadedCell
from flawgate.app.assembly.programs import Engines

type PathLike = str | os.PathLike[str]
type Image = NDArray[Any] | PathLike

_AHEAD = 32  # images between the caller's iterator and its loop; enough to fill every batch


class _Options(Schema):
    polarity: Polarity
    recipe: Path | None
    pixel_mm: PixelMm | None
    calibration: Path | None
    min_score: float = Field(ge=0, le=1)
    device: Device


class Inspector:
    """Judges images as `flawgate inspect` does, one part each. Any thread may call it.

    Example:
        with flawgate.Inspector(model="weld") as inspector:
            print(inspector.inspect("weld.tif").verdict)
    """

    def __init__(
        self,
        model: PathLike = "weld",
        polarity: Literal["voids-bright", "voids-dark"] = "voids-bright",
        recipe: PathLike | None = None,
        pixel_mm: float | None = None,
        *,
        view: str | None = None,
        calibration: PathLike | None = None,
        min_score: float = 1,
        device: Literal["auto", "cpu", "cuda"] = "auto",
    ) -> None:
        """Load the model and the recipe, or raise `InputError`. The options are the command's."""
        keys = {"polarity": polarity, "recipe": recipe, "pixel_mm": pixel_mm, "device": device}
        more = {"calibration": calibration, "min_score": min_score}
        own = _Options.checked("Inspector", keys | more)
        cell = LoadedCell.of_options(
            os.fspath(model), own.recipe, own.polarity, own.pixel_mm, own.calibration
        )
        view = cell.recipes[0].choose_view(view)
        self._is_filmed = bool(cell.recipes[0].judge.settings[view].view.travel)
        self._line = OpenPipeline(
            cell, Engines(own.device, own.min_score).open_programs(cell, view)
        )
        self._close = weakref.finalize(self, self._line.close)

    def inspect(self, image: Image) -> Result:
        """Judge an array or a file. One that cannot be inspected gets the verdict "fault"."""
        return self._submit(image, ahead=False).result()

    def inspect_many(self, images: Iterable[Image] | PathLike) -> Generator[Result]:
        """Judge a folder or any number of images, in batches, and yield the results in order.

        Another thread reads `images`, a little ahead. An error in that is raised in its turn.
        """
        if isinstance(images, str | os.PathLike):
            images = [images] if self._is_filmed else expand([Path(images)])
        # A generator may write its next image to the same file, so each is read before it goes on.
        ahead, results = isinstance(images, Sequence), Queue[Future[Result]](_AHEAD)

        def feed() -> None:
            with suppress(ShutDown):
                try:
                    for image in images:
                        results.put(self._submit(image, ahead=ahead))
                except BaseException as error:  # noqa: BLE001 - the caller gets it
                    (failed := Future[Result]()).set_exception(error)
                    results.put(failed)
            results.shutdown()

        threading.Thread(target=feed, name="images", daemon=True).start()
        try:
            while True:
                try:
                    due = results.get()
                except ShutDown:
                    return
                yield due.result()
        finally:
            results.shutdown(immediate=True)

    def close(self) -> None:
        """Stop its threads, and let go of the engine. Leaving `with` does this."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _submit(self, image: Image, *, ahead: bool) -> Future[Result]:
        if isinstance(image, np.ndarray):
            return self._line.submit_array(image)
        if not isinstance(image, str | os.PathLike):
            raise TypeError(f"an image is a NumPy array or a path, and no {type(image).__name__}")
        if Path(image).is_dir() and not self._is_filmed:
            raise InputError(f"{image}: is a folder; give it to inspect_many")
        return self._line.submit_files(os.fspath(image), ahead=ahead)
