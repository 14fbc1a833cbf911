"""Sound castings: walls and rims, with ribs, bosses, pockets and holes, seen at a slant."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from detector.arrays import FloatArray, Shape
from detector.synthesis.fields import axes, centres, log_uniform, look_up, texture, wave


def thickness(rng: Generator, shape: Shape) -> FloatArray:
    """Map the path through the metal, in walls. It is 0 where the beam passes by."""
    size_px = log_uniform(rng, 28, 150)
    metal: FloatArray = np.exp(
        rng.uniform(0, 0.3) * texture(rng, size_px * rng.uniform(2, 6), shape)
    )
    for _ in range(rng.choice(3, p=[0.4, 0.5, 0.1])):
        metal *= _rim(rng, size_px, shape)
    crowding = (math.sqrt(shape[0] * shape[1]) / size_px) ** 1.3 * rng.uniform(0.3, 1.2)
    holes = []
    for _ in range(rng.poisson(crowding)):
        add = (_rib, _boss, _pocket, _window)[rng.choice(4, p=[0.27, 0.2, 0.31, 0.22])]
        form = _Form.random(rng, shape, size_px)
        holes += add(rng, metal, form)
    for hole in holes:
        window, inside = hole.cover(shape)
        metal[window] *= 1 - inside
    if rng.random() < 0.3:  # another wall of the part, in front or behind
        window, inside = replace(_Form.random(rng, shape, 3 * size_px), taper=0).cover(shape)
        metal[window] += rng.uniform(0.1, 1) * inside
    if rng.random() < 0.4:  # the skin
        metal *= 1 + rng.uniform(0, 0.008) * texture(rng, rng.uniform(15, 50), shape)
    return metal


@dataclass(frozen=True)
class _Form:
    """A rounded, tapered and bent rectangle, which takes in circles, slots and wedges."""

    centre_xy: tuple[float, float]
    angle: float
    half_length_px: float
    half_width_px: float
    roundness: float
    taper: float
    bend: float
    """Curvature, for each pixel."""
    squash: float
    """Seen at a slant, a circle is an ellipse."""
    ramp_px: float
    """Over how many pixels its wall is seen: draft, slant and fillet together."""
    slant_xy: tuple[float, float]
    """How much wider the ramp is on one side than on the other."""
    profile: str

    @classmethod
    def random(cls, rng: Generator, shape: Shape, size_px: float) -> "_Form":
        x, y = rng.uniform(-0.1, 1.1, 2) * shape[::-1]
        half_width = max(10, size_px * log_uniform(rng, 0.25, 1.3))
        half_length = half_width * log_uniform(rng, 1, 5)
        slant_x, slant_y = rng.uniform(-0.6, 0.6, 2).tolist()
        return cls(
            (x, y),
            rng.uniform(0, 2 * math.pi),
            half_length,
            half_width,
            roundness=min(1, rng.uniform(0.2, 1.3)),
            taper=rng.uniform(0, 0.8) * (rng.random() < 0.5),
            bend=rng.normal(0, 0.35) / half_length * (rng.random() < 0.5),
            squash=rng.uniform(0.65, 1),
            ramp_px=_ramp(rng, half_width),
            slant_xy=(slant_x, slant_y),
            profile=str(rng.choice(["draft", "round", "fillet"], p=[0.15, 0.2, 0.65])),
        )

    def resized(self, rng: Generator, share: float) -> "_Form":
        """Make the form of a bore or a step inside this one, a little displaced by parallax."""
        inset = self.half_width_px * (1 - share)
        x, y = self.centre_xy + rng.uniform(-0.5, 0.5, 2) * inset
        half_width = max(9, self.half_width_px - inset)
        return replace(
            self,
            centre_xy=(x, y),
            half_length_px=max(half_width, self.half_length_px - inset),
            half_width_px=half_width,
            ramp_px=_ramp(rng, half_width * 0.8),
        )

    def repeated(self, rng: Generator) -> list["_Form"]:
        """Sometimes set copies beside it, in a row or a fan."""
        forms, turn = [self], rng.uniform(-0.4, 0.4) * (rng.random() < 0.6)
        pitch = self.half_width_px * rng.uniform(2.3, 4.5)
        for _ in range(rng.integers(1, 4) if rng.random() < 0.3 else 0):
            (x, y), angle = forms[-1].centre_xy, forms[-1].angle + turn / 2
            centre = x - pitch * math.sin(angle), y + pitch * math.cos(angle)
            forms.append(replace(self, centre_xy=centre, angle=angle + turn / 2))
        return forms

    def cover(self, shape: Shape) -> tuple[tuple[slice, slice], FloatArray]:
        """Return a window of the image, and in it a map that rises from 0 outside to 1 inside."""
        length, width = self.half_length_px, self.half_width_px
        side = width * (1 + self.taper) + abs(self.bend) * length**2
        turn = np.abs([math.cos(self.angle), math.sin(self.angle)])
        reach = turn * length + turn[::-1] * side + 2 * self.ramp_px + 2
        corners = np.clip([self.centre_xy - reach, self.centre_xy + reach], 0, shape[::-1])
        (left, top), (right, bottom) = corners.astype(int).tolist()
        along, across = axes(centres(left, right), centres(top, bottom), self.centre_xy, self.angle)
        across = (across - self.bend / 2 * along * along) / self.squash
        radius = width * self.roundness * (1 - self.taper)
        end = np.abs(along) - (length - radius)
        flank = np.abs(across) - (width - radius) - along * (width * self.taper / length)
        past_end, past_flank = end.clip(0), flank.clip(0)
        distance = np.sqrt(past_end * past_end + past_flank * past_flank) - radius
        distance += np.maximum(end, flank).clip(max=0)
        slant = (along * (self.slant_xy[0] / length)) + across * (self.slant_xy[1] / width)
        rise = (0.5 - distance / (self.ramp_px * (1 + slant.clip(-0.7, 0.7)))).clip(0, 1)
        return np.s_[top:bottom, left:right], _profile(rise, self.profile)


def _ramp(rng: Generator, half_width_px: float) -> float:
    """Draw the width of a wall: a cast one is a fillet, and a machined one may be sharp."""
    machined = rng.random() < 0.25
    return log_uniform(rng, 1, 6) if machined else half_width_px * log_uniform(rng, 0.15, 1.3)


def _profile(rise: FloatArray, name: str) -> FloatArray:
    if name == "round":  # the chord of a cylinder, with its foot eased so that it does not alias
        chord: FloatArray = np.sqrt(rise * (2 - rise) * (rise * 6).clip(0, 1))
        return chord
    return rise if name == "draft" else rise * rise * (3 - 2 * rise)


def _rib(rng: Generator, metal: FloatArray, form: _Form) -> list[_Form]:
    narrow, height = log_uniform(rng, 0.15, 1), log_uniform(rng, 0.1, 2)
    rib = replace(
        form,
        half_length_px=form.half_length_px * rng.uniform(1, 3),
        half_width_px=max(2, form.half_width_px * narrow),
        ramp_px=max(1.5, form.ramp_px * narrow * 1.5),
        bend=form.bend / 3,
    )
    joined = rng.random() < 0.5  # cast onto its neighbours, and not passing in front of them
    for one in rib.repeated(rng):
        window, inside = one.cover(metal.shape)
        room = (1 + height - metal[window]).clip(0.1 * height) if joined else height
        metal[window] += inside * room
    if rng.random() < 0.3 and rib.half_width_px > 12:  # a spoke with a hollow back
        _sink(metal, rib.resized(rng, rng.uniform(0.4, 0.8)), rng.uniform(0.15, 0.7))
    return []


def _boss(rng: Generator, metal: FloatArray, form: _Form) -> list[_Form]:
    boss = replace(form, half_length_px=form.half_width_px, roundness=1, taper=0, bend=0)
    height, bores = log_uniform(rng, 0.1, 2) * (rng.random() < 0.7), []
    seat, sunk, bore = rng.uniform(0.55, 0.9), rng.uniform(0.2, 0.8), rng.uniform(0.2, 0.55)
    has_seat, has_bore = rng.random(2) < (0.5, 0.8)
    for one in boss.repeated(rng):
        window, inside = one.cover(metal.shape)
        metal[window] += height * inside
        if has_seat and one.half_width_px > 14:
            _sink(metal, one.resized(rng, seat), sunk)
        bores += [one.resized(rng, bore)] if has_bore else []
    return bores


def _pocket(rng: Generator, metal: FloatArray, form: _Form) -> list[_Form]:
    share = log_uniform(rng, 0.06, 0.85)
    # The smallest pockets would look just like large gas holes.
    width, length = form.half_width_px + 5, form.half_length_px + 8
    for one in replace(form, half_width_px=width, half_length_px=length).repeated(rng):
        _sink(metal, one, share, fade=rng.uniform(0, 0.9) * (rng.random() < 0.5))
    return []


def _window(rng: Generator, metal: FloatArray, form: _Form) -> list[_Form]:
    if rng.random() < 0.5:  # a flange around it
        window, inside = form.cover(metal.shape)
        metal[window] += log_uniform(rng, 0.15, 1.5) * inside
        return [form.resized(rng, rng.uniform(0.5, 0.85))]
    return form.repeated(rng)


def _sink(metal: FloatArray, form: _Form, share: float, fade: float = 0) -> None:
    """Thin the metal, and with `fade` less so towards one end."""
    window, inside = form.cover(metal.shape)
    if fade:
        rows, columns = (centres(side.start, side.stop) for side in window)
        along, _ = axes(columns, rows, form.centre_xy, form.angle)
        inside *= 1 - fade * (0.5 + along / (2 * form.half_length_px)).clip(0, 1)
    metal[window] *= 1 - share * inside


def _rim(rng: Generator, size_px: float, shape: Shape) -> FloatArray:
    """Turn a section with steps, beads and grooves about an axis, which may be far away."""
    radius, angle = log_uniform(rng, size_px, 40 * size_px), rng.uniform(0, 2 * math.pi)
    x, y = rng.random(2) * shape[::-1] - radius * np.array([math.cos(angle), math.sin(angle)])
    along, across = axes(centres(0, shape[1]), centres(0, shape[0]), (x, y), angle)
    across *= log_uniform(rng, 0.6, 1.5)
    distance = np.sqrt(along * along + across * across) - radius
    at = np.arange(distance.min() - 1, distance.max() + 2, 0.5, dtype=np.float32)
    section = rng.uniform(0, 0.2) * wave(rng, size_px * rng.uniform(0.3, 1.5), at[None])[0]
    for _ in range(rng.integers(1, 8)):
        near = (at - rng.normal(0, size_px)) / log_uniform(rng, 1.2, size_px / 3)
        step, bead = np.tanh(near) / 2, np.exp(-near * near / 2)
        section += rng.normal(0, 0.4) * (step if rng.random() < 0.55 else bead)
    section = np.exp((section - np.median(section)).clip(-1.5, 1.5))
    if rng.random() < 0.35:  # the outer edge of the part
        rise = (size_px * rng.uniform(0, 2) - at) / log_uniform(rng, 2, size_px / 2)
        section *= _profile(rise.clip(0, 1), "round")
    return look_up(section, (distance - at[0]) * 2)
