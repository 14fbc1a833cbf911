import cv2
import numpy as np
import pytest

from agent.conditioning import Radiograph
from agent.frames import Address
from agent.scenes import Footing, Pose
from agent.verdicts import FrameResult
from agent.views.bead import find_bead
from agent.welds.film import Film
from agent.welds.plan import plan_film
from agent.welds.tracking import Tracker
from detector.data.dataset import load_items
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
        footing = Footing(Pose(0, travel, 0), travel, travel + FRAME[1], 4)
        tracker.add(scene_of(rows), FRAME, footing)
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
        address = Address("W", None, index, index=index, last=index + 1 == len(items))
        scene = scene_of(
            [("pore", 1, Outline.of_box(flaw.xyxy).points_xy) for flaw in item.example.flaws]
        )
        footing = film.odometer.locate(Radiograph(address, item.example.pixels, 0))
        film.admit(address)
        keys = {"scene": scene, "footing": footing, "shape": item.example.pixels.shape}
        assert not list(film.add(FrameResult("main", index, None, index=index, **keys)))
    [whole] = film.finish()
    assert sum(len(item.example.flaws) for item in items) == 206
    assert 3 <= len(whole.scenes[0].indications) < 10
