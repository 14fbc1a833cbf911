"""Where a network looks: gradient-weighted activations of the maps that its head reads."""

from typing import cast

import cv2
import numpy as np
import torch

from detector.arrays import FloatArray, Pixels
from detector.models.card import Card
from detector.models.network import Network
from detector.runtime.framing import Framing


def attention(network: Network, card: Card, pixels: Pixels, pixel_mm: float | None) -> FloatArray:
    """Map, from 0 to 1 and in the frame's pixels, what raises the network's scores."""
    framing = Framing.plan(card, card.zoom(pixel_mm), pixels.shape)
    windows = np.empty((len(framing.origins_xy), *framing.window_shape), np.float32)
    framing.stage(pixels, windows)
    heat, (height, width) = np.zeros(framing.scaled_shape, np.float32), framing.seen_shape
    for (x, y), window in zip(framing.origins_xy, windows, strict=True):
        place = heat[y : y + height, x : x + width]
        np.maximum(place, _window_heat(network, window)[:height, :width], out=place)
    return cast("FloatArray", cv2.resize(heat / heat.max(initial=1e-12), pixels.shape[::-1]))


def _window_heat(network: Network, window: FloatArray) -> FloatArray:
    with torch.no_grad():
        features = network.body.features(network.front(torch.from_numpy(window)[None, None]))
    features = [level.requires_grad_() for level in features]
    scores = network.body.confidences(network.body.predict(features)).clamp(1e-6, 1 - 1e-6)
    # Through the logit, so that a score that is already near 1 still has a gradient.
    gradients = torch.autograd.grad((scores.detach() * scores.logit()).sum(), features)
    heat = np.zeros_like(window)
    for level, gradient in zip(features, gradients, strict=True):
        cells = (level.detach() * gradient).relu().sum(dim=1)[0].numpy()
        heat += cv2.resize(cells, window.shape[::-1], interpolation=cv2.INTER_LINEAR)
    return heat
