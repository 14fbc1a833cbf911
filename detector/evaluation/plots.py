"""Charts, as PNG."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from detector.arrays import FloatArray, IntArray

Curve = Sequence[tuple[int, float]]


def training_curves(losses: Curve, validation: Curve, epoch: int) -> bytes:
    """Plot the loss, and the held-out accuracy where there is any, against epochs."""
    curves = {"training loss": losses, "held-out centre-hit AP": validation}
    curves = {title: curve for title, curve in curves.items() if curve}
    figure = Figure((5 * len(curves), 3.5), layout="constrained")
    for axes, (title, curve) in zip(
        figure.subplots(1, len(curves), squeeze=False)[0], curves.items(), strict=True
    ):
        axes.plot([images / epoch for images, _ in curve], [value for _, value in curve], ".-")
        axes.set(xlabel="epochs", title=title)
        axes.grid(alpha=0.3)
    return as_png(figure)


def precision_recall(curves: Mapping[str, FloatArray]) -> bytes:
    """Plot each class's precision at evenly spaced recalls."""
    figure = Figure((6, 5), layout="constrained")
    axes = figure.subplots()
    lines = [axes.plot(np.linspace(0, 1, len(curve)), curve)[0] for curve in curves.values()]
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02))
    axes.grid(alpha=0.3)
    axes.legend(lines, [_literal(name) for name in curves], loc="lower left")
    return as_png(figure)


def confusion_matrix(counts: IntArray, names: Sequence[str]) -> bytes:
    """Plot counts by labelled and by reported class, shaded by their share of each row."""
    figure = Figure((6, 5), layout="constrained")
    axes = figure.subplots()
    shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, str(count or ""), ha="center", va="center", color=colour)
    labels = [_literal(name) for name in names]
    axes.set_xticks(range(len(names)), labels, rotation=35, ha="right")
    axes.set_yticks(range(len(names)), labels)
    axes.set(xlabel="reported", ylabel="labelled")
    return as_png(figure)


def _literal(name: str) -> str:
    """Keep matplotlib from reading a class name as a formula."""
    return name.replace("$", r"\$")


def as_png(figure: Figure) -> bytes:
    """Draw a figure."""
    figure.savefig(content := io.BytesIO(), format="png", dpi=100)
    return content.getvalue()
