"""What else lies in the beam and is no flaw: spatter, wires, lead letters, gauze and edges."""

import math
from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from detector.arrays import FloatArray, Shape
from detector.synthesis.fields import axes, blur, centres, log_uniform, wave


def beside_a_weld(rng: Generator, shape: Shape, *, sharp: bool) -> FloatArray:
    """Map a random choice of clutter, in heights of the weld's cap."""
    metal = _drawn(rng, shape, {_spatter: 0.25, _wires: 0.12, _letters: 0.12})
    if sharp:  # in a softer picture, nothing would tell dust from a pore
        metal -= _drawn(rng, shape, {_dust: 0.5}, softest_px=0.7)
    for _ in range(rng.choice(3, p=[0.7, 0.22, 0.08])):
        metal += _edge(rng, shape)
    return metal


def beside_a_casting(rng: Generator, shape: Shape) -> FloatArray:
    """Map a random choice of clutter, in thicknesses of the casting's wall."""
    metal = 0.4 * _drawn(rng, shape, {_wires: 0.05, _letters: 0.12, _gauze: 0.08, _flash: 0.15})
    if rng.random() < 0.15:
        metal += _edge(rng, shape).clip(0)
    if rng.random() < 0.15:
        metal += _field_stop(rng, shape)
    return metal


def _drawn(
    rng: Generator,
    shape: Shape,
    chances: dict[Callable[[Generator, np.ndarray], None], float],
    softest_px: float = 3,
) -> FloatArray:
    metal = np.zeros(shape, np.float32)
    for draw, chance in chances.items():
        if rng.random() < chance:
            draw(rng, canvas := np.zeros(shape, np.uint8))
            strength = log_uniform(rng, 0.08, 1.5) / 255
            metal += strength * blur(canvas.astype(np.float32), log_uniform(rng, 0.6, softest_px))
    return metal


def _anywhere(rng: Generator, shape: tuple[int, ...]) -> tuple[int, int]:
    return int(rng.integers(shape[1])), int(rng.integers(shape[0]))


def _spatter(rng: Generator, canvas: np.ndarray) -> None:
    for _ in range(rng.integers(1, 6)):
        radius = log_uniform(rng, 1.5, 20)
        radii = round(radius), round(radius * rng.uniform(0.6, 1))
        centre, shade = _anywhere(rng, canvas.shape), rng.uniform(100, 255)
        cv2.ellipse(canvas, centre, radii, rng.uniform(0, 180), 0, 360, shade, cv2.FILLED)


def _dust(rng: Generator, canvas: np.ndarray) -> None:
    """Draw grains on the screen, which are bright, and smaller than any pore that is looked for."""
    for _ in range(rng.integers(1, 12)):
        (x, y), (width, height) = _anywhere(rng, canvas.shape), rng.permutation([3, 2, 2, 1])[:2]
        canvas[y : y + height, x : x + width] = rng.uniform(100, 255)


def _wires(rng: Generator, canvas: np.ndarray) -> None:
    angle = rng.integers(4) * math.pi / 2 + rng.normal(0, 0.3)
    run = np.array([math.cos(angle), math.sin(angle)]) * rng.uniform(80, 400)
    step = np.array([-math.sin(angle), math.cos(angle)]) * rng.uniform(25, 120)
    first, thickest = np.array(_anywhere(rng, canvas.shape)), log_uniform(rng, 3, 18)
    for number in range(7):
        middle, scale = first + number * step, 0.78**number
        start, end = ((middle + way * run).astype(int).tolist() for way in (-1, 1))
        cv2.line(canvas, start, end, 255 * scale, max(1, round(thickest * scale)), cv2.LINE_AA)


def _letters(rng: Generator, canvas: np.ndarray) -> None:
    text = "".join(rng.choice(list("ABDEFNORSW0123456789"), rng.integers(1, 7)))
    size = rng.uniform(1, 4)
    corner = _anywhere(rng, canvas.shape)
    cv2.putText(canvas, text, corner, cv2.FONT_HERSHEY_SIMPLEX, size, 255, round(size * 3))


def _gauze(rng: Generator, canvas: np.ndarray) -> None:
    """Draw the wire filter that stays in a sprue."""
    centre, pitch = _anywhere(rng, canvas.shape), log_uniform(rng, 6, 18)
    xs, ys = centres(0, canvas.shape[1]), centres(0, canvas.shape[0])
    along, across = axes(xs, ys, centre, rng.uniform(0, math.pi))
    spread = (along * along + across * across) / rng.uniform(30, 130) ** 2
    phase = (2 * math.pi / pitch) * (1 + rng.uniform(0, 0.3) * spread)  # it is domed
    wires = sum((0.5 + 0.5 * np.cos(phase * one)) ** 2 for one in (along, across))
    canvas[:] = 127 * wires * (10 * (1 - spread)).clip(0, 1)


def _flash(rng: Generator, canvas: np.ndarray) -> None:
    """Draw the thin fins that the joints of a mould and its ejector pins leave."""
    for _ in range(rng.integers(1, 4)):
        radius = round(log_uniform(rng, 12, 1500))
        angle = rng.uniform(0, 2 * math.pi)
        centre = _anywhere(rng, canvas.shape) + radius * np.array(
            [math.cos(angle), math.sin(angle)]
        )
        shade, width = rng.uniform(40, 200), int(rng.integers(1, 5))
        cv2.circle(canvas, centre.astype(int).tolist(), radius, shade, width, cv2.LINE_AA)


def _field_stop(rng: Generator, shape: Shape) -> FloatArray:
    """Darken all that lies outside the round field of an image intensifier."""
    radius, angle = rng.uniform(250, 600), rng.uniform(0, 2 * math.pi)
    along, across = axes(centres(0, shape[1]), centres(0, shape[0]), _anywhere(rng, shape), angle)
    beyond = np.sqrt(np.square(along + 0.8 * radius) + across * across) - radius
    stop: FloatArray = rng.uniform(1, 4) * (1 + np.tanh(beyond / log_uniform(rng, 1, 10)))
    return stop


def _edge(rng: Generator, shape: Shape) -> FloatArray:
    """Make the edge of a shim, a collimator or the image itself; most lie near the border."""
    angle = int(rng.integers(4)) * math.pi / 2 + rng.normal(0, 0.02)
    along, across = axes(centres(0, shape[1]), centres(0, shape[0]), (0, 0), angle)
    if rng.random() < 0.6:
        across -= across.max() - log_uniform(rng, 1, 50)
    else:
        origin, angle = _anywhere(rng, shape), rng.uniform(0, 2 * math.pi)
        along, across = axes(centres(0, shape[1]), centres(0, shape[0]), origin, angle)
    across += rng.uniform(0, 1.2) * wave(rng, log_uniform(rng, 6, 100), along)
    step = log_uniform(rng, 0.1, 5) if rng.random() < 0.65 else -log_uniform(rng, 0.1, 1.5)
    return np.asarray(step * (0.5 + 0.5 * np.tanh(across / log_uniform(rng, 0.5, 8))), np.float32)
