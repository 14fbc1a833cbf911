"""`replay`, `qualify` and `approve`, as a quality department runs them."""

import json
import shutil
import subprocess

import cv2
import pytest

from tests.adapters.cell import query
from tests.cli.conftest import PROGRAM, lines
from tests.conftest import band, write_labelled

RECIPE = """name = "pores"
[[rules]]
classes = ["porosity", "crack", "lack_of_fusion", "lack_of_penetration", "slag_inclusion"]
max_length = "{} px"
reject_score = 0.7
"""


def test_real_run_replays_with_no_flip_and_a_tighter_rule_flips_just_what_it_should(
    flawgate, real_data, tmp_path
):
    shutil.copytree(real_data / "pipe-welds/val/air-hole11", images := tmp_path / "images")
    (images / "broken.jpg").write_bytes(b"\xff\xd8\xff")
    cv2.imwrite(images / "dark.png", band() * 0)
    for limit in (999, 24):
        (tmp_path / f"{limit}.toml").write_text(RECIPE.format(limit))
    flawgate("demo", "--images", images, "--recipe", "999.toml", "--record", "line.mcap")
    log = (tmp_path / "flawgate-demo/flawgate.db").read_bytes()
    [same] = lines(flawgate("replay", "line.mcap", "--json"))
    assert (same["parts"], same["flipped"], same["carried"]) == (123, [], [])
    assert "0 flipped" in flawgate("replay", "line.mcap").stdout

    [tighter] = lines(flawgate("replay", "line.mcap", "--recipe", "24.toml", "--json", status=1))
    assert (tmp_path / "flawgate-demo/flawgate.db").read_bytes() == log
    expected = query(
        f"sqlite:///{tmp_path}/flawgate-demo/flawgate.db",
        "SELECT DISTINCT part_id FROM verdicts JOIN indications ON id = inspection_id "
        "WHERE length_px > 24 AND verdict = 'accept'",
    )
    assert sorted((one["part_id"],) for one in tighter["flipped"]) == sorted(expected)
    assert 5 < len(expected) < 100
    assert {(one["before"], one["after"]) for one in tighter["flipped"]} == {("accept", "reject")}
    assert all(cv2.imread(tmp_path / one["pictures"][0]) is not None for one in tighter["flipped"])
    assert tighter["changes"] == ['recipe.rules[1].max_length was "999 px" and is "24 px"']
    assert "exists already" in flawgate("demo", "--record", "line.mcap", status=2).stderr


def test_recording_of_a_killed_cell_opens(flawgate, tmp_path):
    command = [PROGRAM, "demo", "--parts", "999", "--record", "line.mcap"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as demo:
        told = [demo.stdout.readline() for _ in range(20)]
        demo.kill()
    [report] = lines(flawgate("replay", "line.mcap", "--json"))
    assert (report["parts"] >= len(told) - 3, report["cut"]) == (True, ["line.mcap"])
    (tmp_path / "other.mcap").write_text("no recording")
    assert "not an MCAP file" in flawgate("replay", "other.mcap", status=2).stderr


@pytest.fixture
def cell(flawgate, tmp_path):
    """A cell on 30 good and 30 bad labelled parts."""
    (images := tmp_path / "images").mkdir()
    for number in range(30):
        write_labelled(images / f"good-{number}.png", band(seed=number))
        write_labelled(
            images / f"<b>bad-{number}.png", band(400, seed=number), (143, 113, 157, 127)
        )
    flawgate("init", ".")
    return images


def test_labelled_images_give_one_report_that_needs_nothing_else(flawgate, cell, tmp_path):
    options = "--virtual", 150, "--attenuation", 0.01, "--json", "--out", "report.html"
    [figures] = lines(flawgate("qualify", cell, *options))
    assert (figures["escapes"]["count"], figures["escapes"]["parts"]) == (0, 30)
    assert (figures["false_rejects"]["count"], figures["false_calls_per_good_part"]) == (0, 0)
    assert (figures["a90_95"], figures["pod"]["flaws_needed"]) == (None, 30)
    assert 2 < figures["virtual_pod"]["a90"] < figures["virtual_pod"]["a90_95"] < 35
    assert abs(figures["sizing"]["mean_error"]) < 3
    assert [figures["trade_off"][n]["escape"] for n in (0, 12)] == [0, 0]
    page = (tmp_path / "report.html").read_text()
    assert figures["fingerprint"] in page
    assert (page.count('src="data:'), page.count("src="), "href" in page) == (4, 4, False)

    for path in cell.glob("*bad-?.png"):
        shutil.copy(cell / "<b>bad-10.png", path)
    thin = flawgate("qualify", cell, status=1).stdout
    assert "not demonstrated" in thin
    assert "it takes 9 more bad parts" in thin


def test_approval_needs_the_report_of_this_set_up_a_known_bad_part_and_any_waiver(
    flawgate, cell, tmp_path, monkeypatch
):
    def approve(report, part="<b>bad-0.png", *more, status=2):
        options = "--report", report, "--by", "Level III", "--known-bad", part, *more
        return flawgate("approve", "cell.toml", *options, status=status).stderr

    flawgate("qualify", cell, "--cell", "cell.toml", "--out", "images.html")
    assert "has not judged" in approve("images.html")
    flawgate("run", "cell.toml", "--record", "shadow.mcap")
    rows = [f"{p.name};{'OK' if 'good' in p.name else 'NOK'}" for p in sorted(cell.glob("*.png"))]
    (tmp_path / "truth.csv").write_text(
        "\n".join(["Part;Disposition", *rows[:-1], f"{rows[-1][:-2]}bad"])
    )
    flawgate("qualify", "shadow.mcap", "--truth", "truth.csv", "--out", "thin.html", status=1)
    assert "good-9.png" in (tmp_path / "thin.html").read_text()
    flawgate("qualify", cell, "--pixel-mm", 0.1, "--cell", "cell.toml", "--out", "other.html")
    monkeypatch.setenv("FLAWGATE_MODE", "automatic")
    assert "has no approval" in flawgate("run", "cell.toml", status=2).stderr
    assert "pixel_mm was 0.1 and is null" in approve("other.html")
    assert "is not a report" in approve("cell.toml")
    assert 'last got "accept"' in approve("images.html", "good-0.png")
    assert "--waiver" in approve("thin.html")
    approve("thin.html", "<b>bad-0.png", "--waiver", "one label is wrong", status=0)
    assert "30 accept" in flawgate("run", "cell.toml").stderr
    url = f"sqlite:///{tmp_path}/data/flawgate.db"
    sql = "SELECT approver, demonstrated, waiver FROM approvals"
    assert query(url, sql) == [("Level III", False, "one label is wrong")]
    [since] = lines(flawgate("records", "since-check", "--json"))
    assert (since["check"]["part_id"], len(since["parts"])) == ("<b>bad-0.png", 59)
    flawgate("records", "verify")
    monkeypatch.setenv("FLAWGATE_POLARITY", "voids-dark")
    assert 'polarity was "voids-bright"' in flawgate("run", "cell.toml", status=2).stderr


def test_bare_table_gives_a_bound_or_a_refusal(flawgate, real_data, tmp_path):
    names = "--size-column", "length.inch", "--hit-column", "hit.miss", "--size-axis", "linear"
    table = real_data / "pod/mh1823-example3.csv"
    [pod] = lines(flawgate("qualify", "--hit-miss", table, *names, "--json", "--out", "pod.html"))
    assert pod["a90_95"] == pytest.approx(0.19735, 1e-3)
    assert "0.19735" in (tmp_path / "pod.html").read_text()
    (tmp_path / "all.csv").write_text("size,hit\n" + "1,1\n2,1\n" * 40)
    refusal = flawgate("qualify", "--hit-miss", "all.csv", "--json", status=1).stdout
    assert json.loads(refusal)["a90_95"] is None


def test_data_that_could_hide_an_escape_demonstrates_nothing(flawgate, cell, tmp_path):
    def shortfalls(recording, rows, head="part,disposition"):
        (tmp_path / "truth.csv").write_text("\n".join([head, *rows]))
        (tmp_path / "r.html").unlink(missing_ok=True)
        options = "--truth", "truth.csv", "--out", "r.html", "--json"
        return " ".join(lines(flawgate("qualify", recording, *options, status=1))[0]["shortfalls"])

    rows = [f"{p.name},{'good' if 'good' in p.name else 'bad'}" for p in cell.glob("*.png")]
    for number in range(9):
        shutil.copy(cell / "<b>bad-9.png", cell / f"<b>bad-{number}.png")
    shutil.copy(cell / "good-0.png", cell / "twin.png")
    for number in range(9):
        cv2.imwrite(cell / f"dark-{number}.png", band() * 0)
    flawgate("run", "cell.toml", "--record", "line.mcap")
    more = ["twin.png,bad", "MISTYPED,bad", *(f"dark-{number}.png,good" for number in range(9))]
    told = shortfalls("line.mcap", rows + more)
    for words in ("among 21 bad parts", "both good and bad", "'MISTYPED'", "9 of 70 inspections"):
        assert words in told

    flawgate("demo", "--parts", 3, "--record", "demo.mcap")
    flawgate("records", "export", "--csv", "own.csv", "--data-dir", "flawgate-demo")
    assert "disposition" in flawgate("qualify", "demo.mcap", "--truth", "own.csv", status=2).stderr
    parts = query(f"sqlite:///{tmp_path}/flawgate-demo/flawgate.db", "SELECT part_id FROM verdicts")
    assert "3 of these pictures are simulated" in shortfalls(
        "demo.mcap", [f"{p},bad" for (p,) in parts]
    )


def test_damage_in_a_cut_recording_is_an_error_and_an_empty_one_is_passed_over(flawgate, tmp_path):
    flawgate("demo", "--parts", 4, "--record", "files/1.mcap")
    content = bytearray((tmp_path / "files/1.mcap").read_bytes()[:-3000])
    (tmp_path / "files/2.mcap").touch()
    (tmp_path / "files/3.mcap").write_bytes(content[:5000])
    assert lines(flawgate("replay", "files", "--json"))[0]["parts"] == 4
    content[-2_000_000] ^= 1
    (tmp_path / "damaged.mcap").write_bytes(content)
    assert "is damaged near" in flawgate("replay", "damaged.mcap", status=2).stderr


def test_trial_recipe_replaces_the_one_of_its_number_in_a_cell_of_several(flawgate, tmp_path):
    for name, number in ("second", 2), ("first", 1), ("trial", 2):
        text = RECIPE.format(999).replace('"pores"', f'"{name}"\nnumber = {number}')
        (tmp_path / f"{name}.toml").write_text(text)
    (tmp_path / "cell.toml").write_text(
        'polarity = "voids-bright"\nmodel = "weld"\nrecipe = ["second.toml", "first.toml"]\n'
        'source = {type = "zeromq", address = "tcp://127.0.0.1:1"}'
    )
    (tmp_path / "images").mkdir()
    write_labelled(tmp_path / "images/a.png", band())
    options = "--cell", "cell.toml", "--recipe", "trial.toml", "--recipe-number", 2
    flawgate("qualify", "images", *options, "--out", "r.html", status=1)
    page = (tmp_path / "r.html").read_text()
    assert ("trial" in page, "second" in page) == (True, False)
