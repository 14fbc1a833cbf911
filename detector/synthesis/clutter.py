"""What else lies in the beam and is no flaw: spatter, wires, lead letters and edges."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from detector.arrays import FloatArray, Shape
from detector.synthesis.fields import axes, blur, centres, log_uniform, wave


def attenuation(rng: Generator, shape: Shape, height: float) -> FloatArray:
    """Map a random choice of clutter, beside a weld that attenuates by `height`."""
    metal = np.zeros(shape, np.float32)
    for chance, draw in ((0.25, _spatter), (0.1, _wires), (0.06, _letters)):
        if rng.random() < chance:
            canvas = np.zeros(shape, np.uint8)
            draw(rng, canvas)
            strength = height * log_uniform(rng, 0.08, 1.5) / 255
            metal += strength * blur(canvas.astype(np.float32), log_uniform(rng, 0.7, 3))
    for _ in range(rng.choice(3, p=[0.7, 0.22, 0.08])):
        metal += height * _edge(rng, shape)
    return metal


def _anywhere(rng: Generator, shape: tuple[int, ...]) -> tuple[int, int]:
    return int(rng.integers(shape[1])), int(rng.integers(shape[0]))


def _spatter(rng: Generator, canvas: np.ndarray) -> None:
    for _ in range(rng.integers(1, 6)):
        radius = log_uniform(rng, 1.5, 20)
        radii = round(radius), round(radius * rng.uniform(0.6, 1))
        centre, shade = _anywhere(rng, canvas.shape), rng.uniform(100, 255)
        cv2.ellipse(canvas, centre, radii, rng.uniform(0, 180), 0, 360, shade, cv2.FILLED)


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
    edge: FloatArray = step * (0.5 + 0.5 * np.tanh(across / log_uniform(rng, 0.5, 8)))
    return edge
