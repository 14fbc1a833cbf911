"""Measures of how well two boxes agree. Boxes are corners in the last axis, and broadcast."""

import math

import torch
from torch import Tensor

_EPSILON = 1e-7


def iou(one: Tensor, other: Tensor) -> Tensor:
    """Return the intersection over the union."""
    common = one[..., 2:].minimum(other[..., 2:]) - one[..., :2].maximum(other[..., :2])
    shared = _area(common.clamp(min=0))
    return shared / (_area(_size(one)) + _area(_size(other)) - shared + _EPSILON)


def ciou_loss(one: Tensor, other: Tensor) -> Tensor:
    """Add the centres' distance and the difference in aspect (Zheng et al., 2020)."""
    miss = 1 - iou(one, other)
    angles = [
        torch.atan(size[..., 0] / (size[..., 1] + _EPSILON)) for size in map(_size, (one, other))
    ]
    aspect = 4 / math.pi**2 * (angles[0] - angles[1]).square()
    trade_off = (aspect / (miss + aspect + _EPSILON)).detach()
    return miss + _distance(one, other) + trade_off * aspect


def eiou_loss(one: Tensor, other: Tensor) -> Tensor:
    """Add the centres' distance and the differences in width and in height (X-YOLOv5s)."""
    sides = (_size(one) - _size(other)).square() / (_hull(one, other).square() + _EPSILON)
    return 1 - iou(one, other) + _distance(one, other) + sides.sum(dim=-1)


def _size(boxes: Tensor) -> Tensor:
    return boxes[..., 2:] - boxes[..., :2]


def _area(size: Tensor) -> Tensor:
    return size[..., 0] * size[..., 1]


def _hull(one: Tensor, other: Tensor) -> Tensor:
    return one[..., 2:].maximum(other[..., 2:]) - one[..., :2].minimum(other[..., :2])


def _distance(one: Tensor, other: Tensor) -> Tensor:
    apart = (one[..., :2] + one[..., 2:] - other[..., :2] - other[..., 2:]) / 2
    return apart.square().sum(dim=-1) / (_hull(one, other).square().sum(dim=-1) + _EPSILON)
