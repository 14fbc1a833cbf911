"""A frame made small, for what needs only its shapes."""

import cv2
import numpy as np

from detector.arrays import FloatArray, Pixels


def thumbnail(pixels: Pixels, longest_px: int) -> tuple[FloatArray, int]:
    """Average square blocks, and give their side. Point p of it is p times that in the frame."""
    step = max(1, min(-(-max(pixels.shape) // longest_px), min(pixels.shape) // 32))
    height, width = (side // step for side in pixels.shape)
    whole = pixels[: height * step, : width * step]
    if step > 4:  # a few samples of each block calm the noise well enough
        whole = cv2.resize(whole, (4 * width, 4 * height), interpolation=cv2.INTER_NEAREST_EXACT)  # type: ignore[assignment]
    small = cv2.resize(whole.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)
    return np.asarray(small, np.float32), step


def blur(values: cv2.typing.MatLike, sigma: float) -> FloatArray:
    """Smooth by a Gaussian."""
    smooth = cv2.GaussianBlur(values, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)
    return np.asarray(smooth, np.float32)
