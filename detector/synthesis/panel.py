"""From attenuation to counts: noise of every grain, tone curves, bit depths and bad pixels."""

import math
from dataclasses import dataclass
from typing import Self, cast

import cv2
import numpy as np
from numpy.random import Generator

from detector.arrays import FloatArray, Pixels, Shape
from detector.synthesis.fields import blur, log_uniform, texture

_MOTTLE_LENGTHS_PX = (3, 6, 12, 24)


def usual_attenuation(attenuation: FloatArray) -> float:
    """Pick the level that the exposure is set for, at which a panel has its stated noise."""
    return float(np.percentile(attenuation[::8, ::8], 60))


@dataclass(frozen=True)
class Panel:
    """One imaging chain, from a raw 16-bit panel to compressed 8-bit video."""

    noise: float
    """Size of the finest noise, as a share of the signal."""
    grain_px: float
    mottle: tuple[float, ...]
    """Size of the noise at each of the longer lengths, relative to the finest."""
    bits: int

    @classmethod
    def random(cls, rng: Generator, bits: int | None = None) -> Self:
        """Draw a chain whose noise is anything from white to nearly as strong at every length."""
        bits = bits or int(rng.choice([8, 12, 16], p=[0.55, 0.1, 0.35]))
        noise = log_uniform(rng, 0.005, 0.035) if bits == 8 else log_uniform(rng, 0.0007, 0.02)
        first, decay = rng.uniform(0, 0.85) * (rng.random() < 0.85), rng.uniform(0.35, 0.85)
        mottle = tuple(first * decay**octave for octave in range(len(_MOTTLE_LENGTHS_PX)))
        return cls(noise, rng.uniform(0.3, 1.3), mottle, bits)

    def noise_over(self, radius_px: float, over_usual: float, over_thinnest: float) -> float:
        """Estimate the noise left when a spot is averaged, given how much more it attenuates."""
        spot = radius_px / 2
        parts = [(1.0, self.grain_px)]
        parts += zip(self.mottle, (0.4 * length for length in _MOTTLE_LENGTHS_PX), strict=True)
        photons = self.noise * math.hypot(*(size * s / math.hypot(s, spot) for size, s in parts))
        rounding = math.exp(over_thinnest) / 2**self.bits * (0.5 + 2 / radius_px)
        return math.hypot(max(photons, self.noise / 4) * math.exp(over_usual / 2), rounding)

    def expose(self, rng: Generator, attenuation: FloatArray, burn_out: float | None) -> Pixels:
        """Take the picture. Where `burn_out` is given, less attenuation than that is white."""
        usual = usual_attenuation(attenuation)
        signal = np.exp(usual - attenuation)
        signal += self._noise(rng, attenuation.shape) * np.sqrt(signal)
        gamma = log_uniform(rng, 0.6, 1.5) if self.bits == 8 else 1.0
        if burn_out is None:
            white = float(signal.max()) * log_uniform(rng, 1.02, 1.7)
        else:
            white = math.exp(usual - burn_out)
        picture = (signal / white).clip(1e-6, 1) ** gamma
        if rng.random() < 0.4:
            self._spoil_pixels(rng, picture)
        counts: FloatArray = np.rint(picture.clip(0, 1) * (2**self.bits - 1))
        if self.bits > 8:
            return counts.astype(np.uint16)
        if rng.random() < 0.3:
            return counts.astype(np.uint8)
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(72, 98))]
        _, jpeg = cv2.imencode(".jpg", counts.astype(np.uint8), quality)
        return cast("Pixels", cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))

    def _noise(self, rng: Generator, shape: Shape) -> FloatArray:
        noise = blur(rng.standard_normal(shape, np.float32), self.grain_px, rng.uniform(0.7, 1.5))
        noise /= noise[::4, ::4].std()
        for size, length in zip(self.mottle, _MOTTLE_LENGTHS_PX, strict=True):
            noise += size * texture(rng, length, shape)
        for line in ((shape[0], 1), (1, shape[1])):  # rows and columns differ a little in gain
            if rng.random() < 0.2:
                noise += rng.uniform(0, 0.3) * rng.standard_normal(line, np.float32)
        return noise * self.noise

    def _spoil_pixels(self, rng: Generator, picture: FloatArray) -> None:
        """Add hot and dead pixels, alone or in specks too small and sharp to be pores."""
        specks = np.zeros_like(picture)
        for _ in range(round(log_uniform(rng, 1, 30))):
            (y, x), (height, width) = rng.integers(picture.shape), rng.choice([1, 1, 2, 2, 3], 2)
            error = self.noise * log_uniform(rng, 5, 60) * rng.choice([-1, 1])
            specks[y : y + min(height, 2), x : x + width] = error
        if rng.random() < 0.3:  # the outermost lines often differ from the rest
            np.rot90(specks, int(rng.integers(4)))[: rng.integers(1, 4)] = error
        picture *= 1 + blur(specks, rng.uniform(0.3, 0.95))
