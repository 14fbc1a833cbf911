"""Training targets and the decoder must be each other's inverse."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector.labels import Example, Flaw
from detector.models import heatmap
from detector.models.card import Card
from detector.models.objectives.cells import assign_cells
from detector.synthesis.simulator import SIMULATORS

CLASSES = SIMULATORS["weld"].classes


def through_a_perfect_network(flaws, shape, layout="outlined-heatmap"):
    output = assign_cells(Example(np.zeros(shape, np.uint8), flaws), CLASSES).output
    output[heatmap.FLAW] = 20 * output[heatmap.FLAW] - 15
    output[heatmap.LOG_CLARITY] += 2
    cover = output[heatmap.COVER].clip(1e-4, 1 - 1e-4)
    output[heatmap.COVER] = np.log(cover / (1 - cover))
    card = Card(classes=CLASSES, layout=layout)
    return heatmap.decode(output, card, shape, 0.05, outlines=True).indications


def pore(x, y, side=6):
    return Flaw.from_box("porosity", np.array([x, y, x + side, y + side], np.float32))


@given(
    st.floats(0, 150),
    st.floats(0, 150),
    st.floats(3, 100),
    st.sampled_from(["heatmap", "outlined-heatmap"]),
)
def test_pore_is_one_indication_wherever_it_lies_on_the_grid(x, y, side, layout):
    [found] = through_a_perfect_network([pore(x, y, side)], (256, 256), layout)
    assert found.xyxy == pytest.approx([x, y, x + side, y + side], abs=0.01)


def test_simulated_flaws_of_every_length_come_back_whole():
    rng, seen, whole, errors = np.random.default_rng(0), [], 0, []
    for _ in range(60):
        for flaw in SIMULATORS["weld"].draw(rng, (384, 512)).flaws:
            found = through_a_perfect_network([flaw], (384, 512))
            assert set(found.names) == {flaw.name}
            seen.append(flaw.name)
            whole += len(found) == 1 and np.allclose(found.xyxy[0], flaw.xyxy, atol=3)
            errors.append(abs(found.lengths_px.max() - flaw.outline.length_px))
    assert set(seen) == set(CLASSES)
    assert whole >= 0.98 * len(seen)
    assert np.median(errors) < 1


def test_four_hundred_close_pores_are_four_hundred_indications():
    pores = [pore(5 + 15 * x, 5 + 15 * y) for x in range(20) for y in range(20)]
    assert len(through_a_perfect_network(pores, (320, 320))) == 400


def test_faint_stretch_of_a_crack_counts_if_it_would_be_called_alone():
    output = np.zeros((heatmap.CLASSES.start + len(CLASSES), 8, 60), np.float32)
    scores = np.float32([0.95] * 4 + [0.7] + [0.45] * 30)
    output[heatmap.FLAW] = -20
    output[heatmap.FLAW, 4, 10:45] = np.log(scores / (1 - scores))
    output[heatmap.LOG_SIZE.start], output[heatmap.LOG_CLARITY] = np.log(5), 9
    card = Card(classes=CLASSES, layout="outlined-heatmap", review_score=0.4)
    [crack] = heatmap.decode(output, card, (64, 480), 0.4, outlines=True).indications
    assert crack.outline.length_px > 35 * heatmap.STRIDE
