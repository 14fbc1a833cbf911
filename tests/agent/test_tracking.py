import cv2
import numpy as np
import pytest

from agent.inspection.conditioning import Radiograph
from agent.inspection.views.bead import find_bead
from agent.inspection.welds.film import Film
from agent.inspection.welds.plan import plan_film
from agent.inspection.welds.tracking import Tracker
from agent.values.frames import FrameId
from agent.values.scenes import Pose, WeldPosition
from agent.values.verdicts import FrameResult
from detector.data.dataset import load_items
from detector.errors import InputError
from detector.outlines import Outline
from tests.agent.rulebook import judge_of, scene_of
from tests.welds import FRAME, LongWeld


def sighted(flaws, step_px=30, frames=60):
    """Film boxes on the weld, each as its start, end and place across, cut by the frame's ends."""
    tracker = Tracker()
    for travel in range(0, step_px * frames, step_px):
        rows = []
        for start, end, y in flaws(travel):
            x1, x2 = np.clip([start - travel, end - travel], 0, FRAME[1])
            rows += [("slag", 1, [(x1, y), (x2, y), (x2, y + 6), (x1, y + 6)])] * int(x2 > x1)
        position = WeldPosition(Pose(0, travel, 0), travel, travel + FRAME[1], 4)
        tracker.add(scene_of(rows), FRAME, position)
    return sorted((t.points[:, 0].min(), t.points[:, 0].max()) for t in tracker.flaws())


def test_flaw_that_is_longer_than_a_frame_keeps_its_length():
    assert sighted(lambda _: [(500, 1400, 100)]) == [(500, 1400)]


def test_close_neighbours_stay_two_though_they_are_once_seen_as_one():
    apart, merged = [(500, 510, 100), (513, 523, 100)], [(500, 523, 100)]
    assert sighted(lambda travel: merged if travel == 300 else apart) == [(500, 510), (513, 523)]


def test_long_flaw_stays_one_though_it_is_once_seen_in_pieces_or_missed():
    whole, pieces = [(500, 700, 100)], [(500, 620, 100), (640, 700, 100)]
    assert sighted(lambda travel: {360: pieces, 390: []}.get(travel, whole)) == [(500, 700)]


@pytest.mark.parametrize("direction", [0, 20, 45, 90, 160])
def test_welds_direction_and_middle_are_found(direction):
    bead = find_bead(LongWeld(900, [(200, 9)]).frame(0, direction), None, None)
    assert abs((bead.direction_deg - direction + 90) % 180 - 90) < 2
    middle = Pose.along(bead.direction_deg).apply(np.divide(FRAME[::-1], 2))[1]
    assert (bead.across_px, bead.width_px) == pytest.approx((middle, 100), abs=10)


def test_round_part_has_no_direction():
    disc = cv2.circle(np.zeros(FRAME, np.uint8), (190, 130), 90, 200, cv2.FILLED)
    assert find_bead(disc, None, None) is None


def test_real_clip_that_jumps_and_turns_has_a_few_pores_and_not_206(real_data):
    judge = judge_of('views.main.travel.by = "images"\n[[rules]]\nclasses = ["pore"]', None)
    film, items = (
        Film(plan_film("main", judge)),
        load_items(real_data / "pipe-welds/val/air-hole11"),
    )
    for index, item in enumerate(items):
        frame_id = FrameId("W", None, index, index=index, last=index + 1 == len(items))
        scene = scene_of(
            [("pore", 1, Outline.of_box(flaw.xyxy).points_xy) for flaw in item.example.flaws]
        )
        position = film.odometer.locate(Radiograph(frame_id, item.example.pixels, 0))
        film.admit(frame_id)
        keys = {"scene": scene, "position": position, "shape": item.example.pixels.shape}
        assert not list(film.add(FrameResult("main", index, None, index=index, **keys)))
    [whole] = film.finish()
    assert sum(len(item.example.flaws) for item in items) == 206
    assert 3 <= len(whole.scenes[0].indications) < 10


def test_long_flaw_keeps_its_length_though_a_mask_hides_the_frames_ends():
    assert sighted(lambda at: [(max(500, at + 9), min(1400, at + 375), 100)]) == [(500, 1400)]


def filmed(rule, rows, starts, travel="", lost_first=0):
    """Give each stretch's reasons, for frames of a weld that moves 24 px from one to the next."""
    speed = f'by = "speed", speed = "24 px/s", frame_rate = 1{travel}'
    judge = judge_of(f"[views.main]\nalong_deg = 180\ntravel = {{ {speed} }}\n{rule}", None)
    film, stretches = Film(plan_film("main", judge)), []
    for index, start in enumerate(starts, lost_first):
        film.admit(FrameId("W", None, index, index=index, last=start == starts[-1]))
        seen = [(name, 0.95, np.subtract(points, (start, 0))) for name, points in rows(index)]
        keys = {"scene": scene_of(seen), "shape": FRAME, "index": index}
        position = WeldPosition(Pose(0, start, 0), start, start + FRAME[1], 4)
        stretches += film.add(FrameResult("main", index, None, position=position, **keys))
    return [[*one.reasons, *judge(one.scenes)] for one in [*stretches, *film.finish()]]


def test_flaw_that_is_often_taken_for_a_forbidden_class_is_held_for_review():
    ring = [(300, 99), (310, 99), (310, 109)]
    rule = '[[rules]]\nclasses = ["crack"]\n[[rules]]\nclasses = ["pore", "crack"]\nmax_count = 1'
    [[reason]] = filmed(rule, lambda n: [("pore" if n % 3 else "crack", ring)], range(0, 240, 24))
    assert (reason.outcome, reason.breach.rule) == ("review", "crack")


@pytest.mark.parametrize(
    ("starts", "lost_first", "faulty"),
    [([0, 300, 600, 3300, 3600], 0, [2, 3, 4, 5, 6, 7]), ([2160, 2400, 2700], 90, [1, 2, 3, 4, 5])],
)
def test_every_section_of_a_long_gap_is_a_fault(starts, lost_first, faulty):
    rule = '[[rules]]\nclasses = ["pore"]'
    sections = filmed(rule, lambda _: [], starts, ', section = "500 px"', lost_first)
    assert [number for number, reasons in enumerate(sections, 1) if reasons] == faulty


def test_sections_refuse_a_leap_and_a_count_that_none_of_them_could_settle():
    rule, travel = '[[rules]]\nclasses = ["pore"]\n', ', section = "500 px"'
    with pytest.raises(OverflowError, match="check the encoder"):
        filmed(rule, lambda _: [], [0, 2**32], travel)
    with pytest.raises(InputError, match="add within"):
        filmed(f"{rule}max_count = 2", lambda _: [], [0], travel)


def tracked(rows):
    tracker = Tracker()
    for number in range(12):
        boxes = [(n, s, [(a, 99), (b, 99), (b, 105), (a, 105)]) for n, s, a, b in rows(number)]
        tracker.add(scene_of(boxes), FRAME, WeldPosition(Pose(0, 0, 0), 0, FRAME[1], 4))
    return tracker.flaws()


def test_sure_piece_of_a_faint_long_flaw_makes_it_sure():
    whole, piece = ("slag", 0.3, 100, 300), ("slag", 0.95, 150, 170)
    [flaw] = tracked(lambda number: [whole, piece] if number == 5 else [whole])
    assert (flaw.score, np.ptp(flaw.points[:, 0])) == pytest.approx((0.95, 200))


@pytest.mark.parametrize(("score", "rivals"), [(0.9, {"crack", "slag"}), (0.5, set())])
def test_one_sure_sighting_of_another_class_is_not_outvoted(score, rivals):
    others = {3: ("crack", score), 4: ("slag", score)}
    [flaw] = tracked(lambda number: [(*others.get(number, ("pore", 0.8)), 100, 110)])
    assert (flaw.name, flaw.rivals) == ("pore", rivals)
