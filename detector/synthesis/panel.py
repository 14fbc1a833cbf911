"""From attenuation to counts: unsharpness, scatter, noise of every grain, clipping and storage."""

import math
from dataclasses import dataclass
from typing import Self, cast

import cv2
import numpy as np
from numpy.random import Generator

from detector.arrays import FloatArray, Pixels, Shape
from detector.synthesis.fields import blur, log_uniform, texture
from detector.synthesis.implant import Picture

_MOTTLE_LENGTHS_PX = (3, 6, 12, 24)


@dataclass(frozen=True)
class Panel:
    """One imaging chain, from a raw 16-bit panel to compressed 8-bit video."""

    bits: int
    noise: float
    """Size of the finest noise, as a share of the signal that the exposure is set for."""
    grain_px: float
    mottle: tuple[float, ...]
    """Size of the noise at each of the longer lengths, relative to the finest."""
    unsharpness_px: float
    scatter: float
    """Share of the signal that comes from elsewhere in the part."""
    interlaced: bool
    """Analogue video: noise runs along the rows, and a moving edge is combed."""

    @classmethod
    def random(cls, rng: Generator, bits: int | None = None) -> Self:
        """Draw a chain whose noise is anything from white to nearly as strong at every length."""
        bits = bits or int(rng.choice([8, 12, 16], p=[0.6, 0.08, 0.32]))
        noise = log_uniform(rng, 0.003, 0.04) if bits == 8 else log_uniform(rng, 0.0005, 0.02)
        first, decay = rng.uniform(0, 0.85) * (rng.random() < 0.8), rng.uniform(0.35, 0.85)
        interlaced = bits == 8 and rng.random() < 0.3
        first *= 0.4 if interlaced else 1
        mottle = tuple(first * decay**octave for octave in range(len(_MOTTLE_LENGTHS_PX)))
        grain = rng.uniform(0.3, 1.3 if rng.random() < 0.9 else 2.2)  # the most, once enlarged
        unsharpness = max(log_uniform(rng, 0.5, 1.8), 0.7 * grain)
        return cls(bits, noise, grain, mottle, unsharpness, rng.uniform(0, 0.35), interlaced)

    def expose(
        self,
        rng: Generator,
        attenuation: FloatArray,
        contrast: float,
        burn_out: float | None = None,
        black_out: float | None = None,
    ) -> Picture:
        """Take the picture. Attenuation under `burn_out` is white, and over `black_out` black."""
        usual = float(np.percentile(attenuation[::8, ::8], 60))
        primary = blur(np.exp((usual - attenuation).clip(max=4)), self.unsharpness_px)
        coarse = blur(primary[::16, ::16], 4)
        stray = cv2.resize(coarse, primary.shape[::-1], interpolation=cv2.INTER_CUBIC)
        signal = (1 - self.scatter) * primary + self.scatter * stray.clip(0)
        if self.interlaced and rng.random() < 0.5:
            shift = np.array([[1, 0, rng.normal(0, 1.5)], [0, 1, rng.normal(0, 0.3)]])
            field = signal[1::2]
            field[:] = cv2.warpAffine(
                field, shift, field.shape[::-1], None, 1, cv2.BORDER_REPLICATE
            )
        brightest = float(signal.max())
        signal += self._noise(rng, attenuation.shape) * np.sqrt(signal + 0.03)
        if rng.random() < 0.4:
            self._spoil_pixels(rng, signal)

        def level(limit: float) -> float:
            return (1 - self.scatter) * math.exp(usual - limit) + self.scatter * float(
                coarse.mean()
            )

        white = brightest * log_uniform(rng, 1.02, 1.7) if burn_out is None else level(burn_out)
        black = 1e-3 if black_out is None else min(level(black_out), 0.75 * white)
        gamma = log_uniform(rng, 0.6, 1.5) if self.bits == 8 else 1.0
        values = (signal / white).clip(1e-4) ** gamma
        black = (black / white) ** gamma
        step = (1 - black) / (2**self.bits - 1)
        return Picture(values, black, 1, step, contrast * gamma * (1 - self.scatter))

    def store(self, rng: Generator, picture: Picture) -> Pixels:
        """Clip the picture, round it to counts, and often compress it."""
        shown = picture.values.clip(picture.black, 1) - picture.black
        counts: FloatArray = np.rint(shown / picture.step)
        if self.bits > 8:
            return counts.astype(np.uint16)
        if rng.random() < 0.45:
            return counts.astype(np.uint8)
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(72, 98))]
        _, jpeg = cv2.imencode(".jpg", counts.astype(np.uint8), quality)
        return cast("Pixels", cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))

    def _noise(self, rng: Generator, shape: Shape) -> FloatArray:
        tall, stretch = self.grain_px, rng.uniform(0.7, 1.5)
        if self.interlaced:
            tall, stretch = 0.3, rng.uniform(2, 5)
        noise = blur(rng.standard_normal(shape, np.float32), tall, stretch)
        noise /= noise[::4, ::4].std()
        for size, length in zip(self.mottle, _MOTTLE_LENGTHS_PX, strict=True):
            if size > 0.02:
                noise += size * texture(rng, length, shape)
        for line in ((shape[0], 1), (1, shape[1])):  # rows and columns differ a little in gain
            if rng.random() < 0.2:
                noise += rng.uniform(0, 0.3) * rng.standard_normal(line, np.float32)
        return noise * self.noise

    def _spoil_pixels(self, rng: Generator, signal: FloatArray) -> None:
        """Add hot and dead pixels, alone or in specks too small and sharp to be pores."""
        specks = np.zeros_like(signal)
        for _ in range(round(log_uniform(rng, 1, 30))):
            (y, x), (height, width) = rng.integers(signal.shape), rng.choice([1, 1, 2, 2, 3], 2)
            if self.interlaced and rng.random() < 0.3:  # a dropout in one line
                height, width = 1, rng.integers(3, 20)
            error = min(0.9, self.noise * log_uniform(rng, 5, 60)) * rng.choice([-1, 1])
            specks[y : y + (height if error < 0 else min(height, 2)), x : x + width] = error
        if rng.random() < 0.3:  # the outermost lines often differ from the rest
            np.rot90(specks, int(rng.integers(4)))[: rng.integers(1, 4)] = error
        if rng.random() < 0.05:  # a dead line
            np.rot90(specks, int(rng.integers(2)))[rng.integers(min(signal.shape))] = error
        signal *= 1 + blur(specks, min(rng.uniform(0.3, 0.95), 0.7 * self.unsharpness_px))
