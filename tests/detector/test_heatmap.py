"""Training targets and the decoder must be each other's inverse."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector.labels import Example, Flaw
from detector.models import heatmap
from detector.models.card import Card
from detector.synthesis.simulator import WeldSimulator
from detector.training.objectives.cells import assign_cells

CLASSES = WeldSimulator.classes


def through_a_perfect_network(flaws, shape, layout="chained-heatmap"):
    output = assign_cells(Example(np.zeros(shape, np.uint8), flaws), CLASSES).output
    output[heatmap.FLAW] = 20 * output[heatmap.FLAW] - 15
    return heatmap.decode(output, Card(classes=CLASSES, layout=layout), shape, 0.05).indications


def pore(x, y, side=6):
    return Flaw.from_box("porosity", np.array([x, y, x + side, y + side], np.float32))


@given(
    st.floats(0, 150),
    st.floats(0, 150),
    st.floats(3, 100),
    st.sampled_from(["heatmap", "chained-heatmap"]),
)
def test_pore_is_one_indication_wherever_it_lies_on_the_grid(x, y, side, layout):
    [found] = through_a_perfect_network([pore(x, y, side)], (256, 256), layout)
    assert found.xyxy == pytest.approx([x, y, x + side, y + side], abs=0.01)


def test_simulated_flaws_of_every_length_come_back_whole():
    rng, seen, whole = np.random.default_rng(0), [], 0
    for _ in range(60):
        for flaw in WeldSimulator().draw(rng, (384, 512)).flaws:
            found = through_a_perfect_network([flaw], (384, 512))
            assert set(found.names) == {flaw.name}
            seen.append(flaw.name)
            whole += len(found) == 1 and np.allclose(found.xyxy[0], flaw.xyxy, atol=3)
    assert set(seen) == set(CLASSES)
    assert whole >= 0.98 * len(seen)


def test_four_hundred_close_pores_are_four_hundred_indications():
    pores = [pore(5 + 15 * x, 5 + 15 * y) for x in range(20) for y in range(20)]
    assert len(through_a_perfect_network(pores, (320, 320))) == 400
