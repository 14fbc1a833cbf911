"""Noticing that two files are the same picture, though mirrored, brightened or saved again."""

from collections.abc import Sequence

import cv2
import numpy as np

from detector.arrays import FloatArray, Pixels

_SIDE = 32
_SAME_CORRELATION = 0.75


def signature(pixels: Pixels) -> str:
    """Record where a thumbnail is above its surroundings, so that grain counts as much as shape."""
    small = cv2.resize(pixels.astype(np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    twist = cv2.Sobel(small, cv2.CV_32F, 2, 2)
    return np.packbits(twist > 0).tobytes().hex()


def duplicates(these: Sequence[str], those: Sequence[str]) -> list[tuple[int, int]]:
    """Pair the positions of the signatures that show the same picture."""
    if not these or not those:
        return []
    ours, theirs = _signs(these), _signs(those).reshape(len(those), -1).T
    mirrors = ours, ours[:, ::-1], ours[:, :, ::-1], ours[:, ::-1, ::-1]
    best = np.max([mirror.reshape(len(these), -1) @ theirs for mirror in mirrors], axis=0)
    return [(one, other) for one, other in np.argwhere(best > _SAME_CORRELATION).tolist()]


def _signs(signatures: Sequence[str]) -> FloatArray:
    packed = np.frombuffer(bytes.fromhex("".join(signatures)), np.uint8)
    bits = np.unpackbits(packed).reshape(-1, _SIDE, _SIDE).astype(np.float32)
    bits -= bits.mean(axis=(1, 2), keepdims=True)
    bits /= np.maximum(np.linalg.norm(bits, axis=(1, 2), keepdims=True), 1)
    return bits
