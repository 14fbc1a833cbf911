"""The station's work on a cell's set-up: recipe drafts, and images on trial."""

import itertools
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import tifffile
import tomlkit

from adapters.recording.setup import RecipeSetup, Setup
from adapters.reports.verdicts import as_json
from adapters.web.messages import Preview, ViewConfig
from agent.rules.recipe import Recipe
from detector.choices import Device, Polarity
from detector.errors import InputError
from detector.models.model import Model
from detector.overlay import Picture
from flawgate.app.assembly.cell import LoadedCell
from flawgate.app.assembly.programs import Engines
from flawgate.app.assembly.recipes import MAIN
from flawgate.app.inspect_files import FileInspection


class CellRecipeEditor:
    """It reads the recipe's file as that stands now, and leaves any GPU to the line."""

    def __init__(
        self, setup: Setup, data_dir: Path, views: Mapping[tuple[int, str], ViewConfig]
    ) -> None:
        """`views` are as the line has them."""
        self._setup, self._data_dir, self._views = setup, data_dir, views
        self._drafts: dict[tuple[int, bytes], Path] = {}
        """The latest of each recipe, by what its file held then."""
        self._paths = {one.number: one.path for one in setup.recipes}
        self._engines = Engines(Device.CPU)

    def draft(
        self,
        view: tuple[int, str],
        polygons: dict[str, dict[str, Any]],
        frame: Preview | None,
        *,
        as_reference: bool,
    ) -> Path:
        """Write it beside the recipe, where its paths hold. It builds on the draft before."""
        original, name = self._paths[view[0]], view[1]
        on_file = self._load(original).recipes[0].judge.settings.get(name)
        if not on_file or on_file.view.polygons != self._views[view].polygons:
            raise InputError(f"{original}: its zones have changed since the start; restart first")
        latest = self._drafts.get(state := (view[0], original.read_bytes() if original else b""))
        document = self._document(latest if latest and latest.exists() else original)
        path = _reserve(original or self._data_dir / "recipe.toml")
        reference, table = path.with_suffix(".tif"), document["views"][name]
        try:
            if frame and as_reference:
                is_upright = self._setup.polarity is Polarity.VOIDS_BRIGHT
                tifffile.imwrite(reference, frame.pixels if is_upright else ~frame.pixels)
                table["reference"] = reference.name
            elif frame and "frame_shape" not in table:
                table["frame_shape"] = list(frame.pixels.shape)
            for key, drawn in polygons.items():
                _replace_polygons(table, key, drawn)
            path.write_text(tomlkit.dumps(document), encoding="utf-8", newline="")
            self._load(path)
        except (InputError, OSError) as error:
            path.unlink()
            reference.unlink(missing_ok=True)
            raise InputError(str(error).replace(str(path), "the draft")) from error
        self._drafts[state] = path
        return path.absolute()

    def judge(
        self, view: tuple[int, str], image: Path, *, corrected: bool
    ) -> tuple[dict[str, Any], Picture | None]:
        """Give the verdict on this view alone, and its first picture."""
        cell = self._load(self._paths[view[0]], corrected=corrected)
        inspection = FileInspection([image], cell, self._engines, view[1])
        *_, verdict = inspection.verdicts()
        return as_json(verdict), next((picture for _, picture in inspection.pictures(0)), None)

    def _load(self, recipe: Path | None, *, corrected: bool = True) -> LoadedCell:
        sources = self._setup.sources
        sources = tuple(one.replace(calibration=None) for one in sources) if corrected else sources
        return LoadedCell(self._setup.replace(sources=sources, recipes=(RecipeSetup(path=recipe),)))

    def _document(self, path: Path | None) -> Any:
        """Read a recipe, or write the default out, with a table for each view."""
        if path:
            document = tomlkit.parse(path.read_bytes().decode("utf-8-sig"))
        else:
            default = Recipe.forbidding_all(Model.load(str(self._setup.model)).card)
            document = tomlkit.parse(tomlkit.dumps(default.model_dump(exclude_defaults=True)))
        if not document.get("views"):
            document["views"] = {name: {} for name in self._setup.views or MAIN}
        return document


def _reserve(original: Path) -> Path:
    """Make an empty file whose name no other draft has."""
    stem = f"{original.stem}-draft-{datetime.now().astimezone():%Y%m%d}"
    paths = (original.with_name(f"{stem}-{number}.toml") for number in itertools.count(1))
    path = next(one for one in paths if not (one.exists() or one.with_suffix(".tif").exists()))
    path.touch(exist_ok=False)
    return path


def _replace_polygons(view: Any, key: str, drawn: dict[str, Any]) -> None:
    """Areas that a mask gives stay as they are."""
    before = view[key].unwrap() if key in view else {}
    masks = {name for name, area in before.items() if isinstance(area, dict) and "mask" in area}
    if taken := masks & drawn.keys():
        raise InputError(f'"{min(taken)}" is the name of a mask; choose another')
    if drawn and key not in view:
        view[key] = tomlkit.inline_table()  # a heading would be wrong among dotted keys
    for name, corners in drawn.items():
        if before.get(name) not in (corners, {"polygon": corners}):
            view[key][name] = [[n if n % 1 else int(n) for n in xy] for xy in corners]
    for name in before.keys() - masks - drawn.keys():
        del view[key][name]
