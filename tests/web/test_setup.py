import base64
from pathlib import Path

import cv2
import numpy as np
import pytest

from adapters.recording.setup import RecipeSetup, SourceSetup
from adapters.web.messages import Preview, ViewConfig
from agent.rules.recipe import Recipe
from agent.rules.view import View
from agent.values.frames import Pairing
from detector.errors import InputError
from flawgate.app.assembly.cell import LoadedCell
from flawgate.app.assembly.recipes import load_recipe
from flawgate.app.recipe_editor import CellRecipeEditor
from tests.conftest import SOUND
from tests.web.station import PICTURES, RECIPE, as_

MAIN = {"recipe": 1, "view": "main"}
BAND = [[20, 80], [300, 80], [300, 180.5], [20, 180]]
FRAME = Preview(1, Pairing("", 1, "main"), "P1", SOUND, inverted=False)


def editor_in(folder, text):
    if path := text and folder / "recipe.toml":
        path.write_bytes(text.encode())
    views = (path and Recipe.load(path).views) or {"main": View()}
    configs = {(1, name): ViewConfig(None, 0.1, (), view.polygons) for name, view in views.items()}
    own = {"recipes": (RecipeSetup(path=path),), "sources": (SourceSetup(pixel_mm=0.1),)}
    return CellRecipeEditor(LoadedCell.of_options().setup.replace(**own), folder, configs)


def draw(editor, zones, ignore=(), view="main"):
    polygons = {"zones": zones, "ignore": dict(ignore)}
    return editor.draft((1, view), polygons, FRAME, as_reference=False)


def draft_of(folder, text, zones, ignore=()):
    return draw(editor_in(folder, text), zones, ignore)


async def test_zones_are_drawn_on_the_latest_frame_and_saved_beside_the_recipe(station, weld):
    await station.get("/api/setup/picture.raw", 404, params=MAIN)
    await station.send("P1", "review")
    async with station.client.get("/api/setup/picture.raw", params=MAIN) as response:
        number = int(response.headers["X-Picture"])
    await station.send("P2", "accept")

    async def save(status, **changes):
        body = MAIN | {"zones": {"band": BAND}, "ignore": {}, "picture": number} | changes
        return await station.ask(
            "POST", "/api/setup/drafts", status, json=body, headers=as_("engineer")
        )

    assert (
        "crosses itself" in (await save(400, zones={"z": [BAND[n] for n in (0, 2, 1, 3)]}))["error"]
    )
    await save(409, as_reference=True, picture=number + 1)
    await save(404, view="../x")
    assert not list(station.folder.glob("*draft*"))
    path = Path((await save(201, as_reference=True))["path"])
    layout = load_recipe(path, weld, lambda *_: 0.1).judge.settings["main"].layout
    assert list(layout.zones) == ["band"]
    assert np.array_equal(layout.reference.pixels, PICTURES["review"])
    assert (station.folder / "recipe.toml").read_text() == RECIPE
    assert (await station.get("/api/setup/zones", params=MAIN))["zones"] == {}


@pytest.mark.parametrize(
    "views",
    [
        "",
        "[views.main]\n",
        "[views.main]\nframe_shape = [256, 320]\nzones.old = [[1, 1], [9, 1], [9, 9]]\n",
        "[views.main]\nframe_shape = [256, 320]\n"
        "[views.main.zones]\nold = {polygon = [[1, 1], [9, 1], [9, 9]]}\n",
        "[views]\nmain = {frame_shape = [256, 320], zones = {old = [[1, 1], [9, 1], [9, 9]]}}\n",
        "[views]\nmain.frame_shape = [256, 320]\nmain.zones.old = [[1, 1], [9, 1], [9, 9]]\n",
    ],
)
@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_draft_keeps_comments_and_rules_however_the_views_are_written(tmp_path, views, save):
    zones = {'a "b".c': BAND}
    path = draft_of(tmp_path, save(RECIPE + views), zones, {"label": [[0, 0], [9, 0], [9, 9]]})
    recipe = Recipe.load(path)
    assert recipe.rules == Recipe.load(tmp_path / "recipe.toml").rules
    assert {n: list(map(list, a.polygon)) for n, a in recipe.views["main"].zones.items()} == zones
    assert list(recipe.views["main"].ignore) == ["label"]
    assert "# from the drawing" in path.read_text()


def test_draft_keeps_masks_and_earlier_drafts(tmp_path):
    cv2.imwrite(tmp_path / "mask.png", np.full(SOUND.shape, 255, np.uint8))
    text = RECIPE + '[views.main]\nzones.all = {mask = "mask.png"}\n'
    first, second = (draft_of(tmp_path, text, {name: BAND}) for name in "ab")
    assert [list(Recipe.load(p).views["main"].zones) for p in (first, second)] == [
        ["all", "a"],
        ["all", "b"],
    ]
    with pytest.raises(InputError, match="name of a mask"):
        draft_of(tmp_path, text, {"all": BAND})


def test_cell_with_no_recipe_gets_a_draft_of_the_default(tmp_path, weld):
    recipe = Recipe.load(draft_of(tmp_path, None, {"band": BAND}))
    assert recipe.rules == Recipe.forbidding_all(weld.card).rules


async def test_dropped_image_is_judged_outside_the_log(station):
    async def trial(content):
        keys = {"params": MAIN, "data": content, "headers": as_("inspector")}
        return await station.ask("POST", "/api/setup/trials", **keys)

    for verdict, pixels in PICTURES.items():
        told = await trial(cv2.imencode(".png", pixels)[1].tobytes())
        assert told["verdict"] == verdict
        assert (
            cv2.imdecode(np.frombuffer(base64.b64decode(told["jpeg"]), np.uint8), 1).shape[1] == 320
        )
    told = await trial(b"no picture")
    assert (told["verdict"], told["jpeg"]) == ("fault", None)
    assert not station.cell.records()


def test_drafts_build_on_each_other_and_never_undo_an_edit_of_the_recipe(tmp_path):
    editor = editor_in(tmp_path, text := RECIPE + "[views.top]\n[views.side]\n")
    draw(editor, {"a": BAND}, view="top")
    views = Recipe.load(draw(editor, {"b": BAND}, view="side")).views
    assert [list(view.zones) for view in views.values()] == [["a"], ["b"]]
    (tmp_path / "recipe.toml").write_text(f"{text}frame_shape = [256, 320]\nzones.c = {BAND}")
    with pytest.raises(InputError, match="changed since the start"):
        draw(editor, {}, view="side")
