"""Recipes with zones, views and films, through the program."""

import json
import math
from pathlib import Path

import cv2
import numpy as np
import pytest

from agent.values.scenes import Pose
from tests.cli.conftest import lines
from tests.welds import LongWeld

CONFIG = Path(__file__).parents[2] / "config"
BRACKET = """name = "bracket"
[views.top]
reference = "good.png"
min_snr = 60
zones.boss = [[150, 130], [250, 130], [250, 230], [150, 230]]
zones.arm = { mask = "zones.png", level = 2 }

[[rules]]
name = "boss"
classes = ["porosity"]
zones = ["boss"]

[[rules]]
classes = ["porosity"]
zones = ["arm", "elsewhere"]
max_length = "30 px"

[[rules]]
classes = ["crack", "lack_of_fusion", "lack_of_penetration", "slag_inclusion"]
ignore = true
"""


def bracket(*pores, turn=0, shift=(0, 0), noise=100, lug=True, burn=None):
    """A part whose pores, like its shape, are given as it lies in the reference."""
    metal = np.zeros((384, 512), np.float32)
    cv2.rectangle(metal, (70, 90), (440, 290), 1, cv2.FILLED)
    cv2.circle(metal, (200, 180), 80, 1.6, cv2.FILLED)
    cv2.circle(metal, (390, 290), 45, 1.5 * lug, cv2.FILLED) if lug else None
    counts = 50_000 - 14_000 * cv2.GaussianBlur(metal, (0, 0), 4)
    holes = np.zeros_like(metal)
    for centre in pores:
        cv2.circle(holes, centre, 6, 1, cv2.FILLED)
    counts += 1500 * cv2.GaussianBlur(holes, (0, 0), 1.2)
    if burn:
        counts += 1e5 * cv2.GaussianBlur(cv2.circle(holes * 0, burn, 40, 1, cv2.FILLED), (0, 0), 25)
    warp = cv2.getRotationMatrix2D((255.5, 191.5), turn, 1) + np.outer(shift, [0, 0, 1])
    moved = cv2.warpAffine(counts, warp, (512, 384), borderMode=cv2.BORDER_REPLICATE)
    return np.uint16(
        (moved + np.random.default_rng(len(pores)).normal(0, noise, moved.shape)).clip(0, 65535)
    )


@pytest.fixture
def judged(flawgate, tmp_path):
    (tmp_path / "r").mkdir()
    (tmp_path / "r/r.toml").write_text(BRACKET)
    cv2.imwrite(tmp_path / "r/good.png", bracket())
    mask = np.ones((384, 512), np.uint8)
    mask[110:270, 300:420] = 2
    cv2.imwrite(tmp_path / "r/zones.png", mask)

    def run(frames, status):
        for name, pixels in frames.items():
            cv2.imwrite(tmp_path / f"{name}.png", pixels)
        names = [f"{name}.png" for name in frames]
        options = "--recipe", "r/r.toml", "--json", "--overlays", "out"
        return dict(
            zip(frames, lines(flawgate("inspect", *names, *options, status=status)), strict=True)
        )

    return run


def test_zones_follow_a_part_that_is_shifted_and_turned(judged):
    seats = [
        {"turn": turn, "shift": shift}
        for turn, shift in ((0, (0, 0)), (7, (-25, 18)), (-9, (30, -9)))
    ]
    pores = {"in": (238, 200), "touching": (254, 200), "beside": (262, 200), "arm": (350, 180)}
    frames = {
        f"{name} {n}": bracket(at, **seat)
        for name, at in pores.items()
        for n, seat in enumerate(seats)
    }
    for name, result in judged(frames, 1).items():
        zones = {
            "in": ["boss"],
            "touching": ["boss", "elsewhere"],
            "beside": ["elsewhere"],
            "arm": ["arm"],
        }
        assert [one["zones"] for one in result["indications"]] == [zones[name[:-2]]], name
        assert result["verdict"] == ("reject" if "boss" in zones[name[:-2]] else "accept")


def test_part_whose_zones_cannot_be_vouched_for_is_a_fault_that_says_why(judged):
    hole = bracket()
    hole[150:200, 330:390] = 0
    frames = {
        "does not match its reference": bracket()[::-1, ::-1],
        "does not match": bracket(shift=(90, 0)),
        "degrees off": bracket(turn=12),
        "differs around": bracket(lug=False),
        "signal-to-noise ratio in zone": bracket(noise=700),
        "is burnt out": bracket(burn=(360, 190)),
        "holds no data": hole,
        "drawn on 512x384": bracket()[:-8],
        "tube": np.zeros((384, 512), np.uint16),
    }
    for words, result in judged(frames, 2).items():
        assert (result["verdict"], words in result["reasons"][0]) == ("fault", True), (
            words,
            result,
        )


def test_overlay_draws_the_window_that_failed_along_a_slanting_weld(flawgate, tmp_path):
    weld = LongWeld(900, [(60, 0), (200, -15), (250, 15), (300, 0)])
    cv2.imwrite(tmp_path / "a.png", weld.frame(0, moves_deg=200))
    text = (CONFIG / "recipes/small-pores-allowed.toml").read_text()
    (tmp_path / "r.toml").write_text(
        text.replace("max_count = 3", 'max_count = 2\nwithin = "120 px"')
    )
    options = "--recipe", "r.toml", "--json", "--overlays", "."
    [result] = lines(flawgate("inspect", "a.png", *options, status=1))
    [breach] = result["breaches"]
    assert (breach["measured"], breach["limit"], len(breach["indications"])) == (3, 2, 3)
    side = np.subtract(*breach["region"][1::-1])
    assert Pose.along(20).apply(side) == pytest.approx([120, 0], abs=4)
    # A label may cover one side.
    x, y = np.rint((breach["region"] + np.roll(breach["region"], 1, axis=0)) / 2).astype(int).T
    blue, _, red = cv2.imread(tmp_path / "a.png.overlay.png")[y, x].T
    assert np.count_nonzero((red > 200) & (blue < 100)) >= 3


def test_folder_is_one_film_in_order_of_number_and_gives_a_weld_map(flawgate, tmp_path):
    weld = LongWeld(1400, [(200, 0), (900, 12)])
    (tmp_path / "film").mkdir()
    for index in range(40):
        cv2.imwrite(
            tmp_path / f"film/{index}.png", weld.frame(22 * index, sway_px=9 * math.sin(index / 5))
        )
    text = (CONFIG / "recipes/small-pores-allowed.toml").read_text()
    (tmp_path / "r.toml").write_text(f'{text}\n[views.weld]\ntravel.by = "images"')
    options = "--recipe", "r.toml", "--pixel-mm", 0.1, "--json", "--overlays", "out"
    [result] = lines(flawgate("inspect", "film", *options))
    assert [one["position_mm"] for one in result["indications"]] == pytest.approx(
        [20, 90], rel=0.01
    )
    assert cv2.imread(tmp_path / "out/film.overlay.png").shape[1] == pytest.approx(1242, abs=12)


@pytest.mark.parametrize("path", sorted(CONFIG.glob("recipes/*.toml")), ids=lambda path: path.stem)
def test_example_recipe_passes_its_own_examples(flawgate, path):
    [report] = lines(flawgate("recipe", "check", path, "--json"))
    assert len(report["examples"]) >= 2
    assert "confirm" in path.read_text() or "no standard" in path.read_text()


def test_check_tells_the_recipe_in_words_and_fails_with_an_example(flawgate, tmp_path):
    text = (CONFIG / "recipes/asme-uw-51.toml").read_text()
    (tmp_path / "r.toml").write_text(text.replace('"1/3 t"', '"1/4 t"'))
    told = flawgate("recipe", "check", "r.toml", status=1).stdout
    assert "at most 24 mm (1 t) in each group, in any 288 mm (12 t) of weld" in told
    assert "FAILED  slag of a third of the wall: accept is expected, but it is reject" in told


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("min_spacing", "min_spcaing", "rules[2].min_spcaing: unknown key"),
        ('["crack"]', '["cracks"]', 'rule 1 "cracks" names class "cracks"'),
        ('"2 mm"', '"2 mm2"', "rules[2].max_length: '2 mm2' is not a number with one of the units"),
        ("[760, 980]", "[760, 1980]", 'view "spoke", which rule 2 uses: zone "root" reaches'),
        (
            '"1.9 mm"',
            '"1.9 mm", view = "rim"',
            'example 3 "a hole close to the limit": there is no',
        ),
    ],
)
def test_mistake_names_the_file_and_the_rule(flawgate, tmp_path, old, new, words):
    (tmp_path / "r.toml").write_text(
        (CONFIG / "recipes/zoned-wheel.toml").read_text().replace(old, new)
    )
    assert f"r.toml: {words}" in flawgate("recipe", "check", "r.toml", status=2).stderr


def test_published_schema_is_current(flawgate):
    published = json.loads((CONFIG / "recipe.schema.json").read_text())
    assert json.loads(flawgate("recipe", "schema").stdout) == published


def test_featureless_part_passes_only_at_its_stated_level(flawgate, tmp_path):
    for level in (3000, 20_000, 50_000):
        cv2.imwrite(
            tmp_path / f"{level:05}.png",
            np.uint16(np.random.default_rng(0).normal(level, 30, (99, 99))),
        )
    text = (CONFIG / "recipes/small-pores-allowed.toml").read_text()
    (tmp_path / "r.toml").write_text(f"{text}\n[views.main]\nplain_level = [15000, 25000]")
    results = lines(flawgate("inspect", ".", "--recipe", "r.toml", "--json", status=2))
    assert [one["verdict"] for one in results] == ["fault", "accept", "fault"]


def test_name_is_printed_as_typed_but_cannot_act_on_the_terminal(flawgate, weld, tmp_path):
    rule = f"rules = [{{classes = {list(weld.card.classes)}}}]"
    (tmp_path / "r.toml").write_text(f'name = "Rad\\u00a017\\u001b[2J"\n{rule}')
    assert '"Rad\xa017\\x1b[2J"' in flawgate("recipe", "check", "r.toml").stdout
