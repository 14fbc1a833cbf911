"""A qualification's charts, as PNG."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, PercentFormatter

from agent.validation.pod import Pod
from agent.validation.trials import Target
from detector.choices import SizeAxis
from detector.evaluation.plots import as_png

_BLUE, _RED, _GREY = "#1f5fa8", "#b3261e", "#6b7480"


def pod_curve(pod: Pod) -> bytes:
    """Plot hits and misses, their shares by size, and the curve with its bound if there is one."""
    figure, axes = _chart(f"size {pod.unit}", "probability of detection")
    axes.plot(pod.sizes, pod.hits, "|", color=_GREY, alpha=0.5, label="hits and misses")
    groups = np.array_split(np.argsort(pod.sizes), min(10, -(-len(pod.sizes) // 8)))
    shares = [(np.median(pod.sizes[group]), pod.hits[group].mean()) for group in groups]
    axes.plot(*np.transpose(shares), "o", color=_GREY, label="share found")
    axes.set(xscale=pod.axis.value)
    axes.set(xlim=axes.get_xlim(), ylim=(-0.04, 1.04))
    if not pod.refusal:
        chances = 1 / (1 + np.exp(-np.linspace(-5, 7, 37)))
        axes.plot(list(map(pod.size, chances)), chances, color=_BLUE, label="fit")
        bounds = np.array(list(map(pod.bound, chances)), float)
        axes.plot(bounds, chances, "--", color=_BLUE, label="95% bound")
        axes.plot(bound := pod.bound(0.9) or 0, 0.9, "D", color=_RED, label=f"a90/95 = {bound:.4g}")
    if pod.axis is SizeAxis.LOG:
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}")
        axes.xaxis.set_minor_formatter("")
    axes.legend(loc="center right")
    return as_png(figure)


def trade_off(points: Sequence[Mapping[str, float | None]]) -> bytes:
    """Plot both rates against the threshold."""
    figure, axes = _chart("threshold for every rule", "share of parts")
    for key, colour in (("escape", _RED), ("false_reject", _BLUE)):
        xy = np.array([(point["threshold"], point[key]) for point in points], float)
        axes.plot(*xy.T, ".-", color=colour, label=f"{key.replace('_', ' ')}s")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    return as_png(figure)


def sizing(targets: Sequence[Target]) -> bytes:
    """Plot measured against true size."""
    figure, axes = _chart(f"true size {targets[0].unit}", f"measured size {targets[0].unit}")
    pairs = np.array([(one.size, one.measured) for one in targets if one.measured])
    axes.plot(*pairs.T, ".", color=_BLUE, alpha=0.5)
    axes.axline((0, 0), slope=1, color=_GREY, linewidth=1)
    return as_png(figure)


def _chart(x: str, y: str) -> tuple[Figure, Axes]:
    axes = (figure := Figure((7.5, 4.2), layout="constrained")).subplots()
    axes.set(xlabel=x, ylabel=y)
    axes.grid(alpha=0.3)
    return figure, axes
