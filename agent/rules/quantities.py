"""Amounts as a code gives them: "3 mm", "0.2 t", the least of several, or steps by wall."""

import math
import re
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, Self

from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

from detector.errors import InputError

_MM = {"mm": 1.0, "in": 25.4}
_PER_SECOND = {"mm/s": ("mm", 1), "m/min": ("mm", 1000 / 60), "in/s": ("in", 1), "px/s": ("px", 1)}
_NUMBER = r"(\d+\.?\d*|\.\d+)(?:/(\d+))?"
_AMOUNT = re.compile(rf"\s*{_NUMBER}\s*(\S+)\s*", re.ASCII)

ABSOLUTE = "mm", "in", "px"
RELATIVE = "smaller", "larger", "longest"


class Amount(NamedTuple):
    """A number with its unit, and the words that it was written in."""

    value: float
    unit: str
    text: str

    @classmethod
    def parse(cls, text: object, units: tuple[str, ...], *, zero: bool = False) -> Self:
        """Read "3 mm" or "1/3 t"."""
        found = _AMOUNT.fullmatch(text.replace("²", "2")) if isinstance(text, str) else None
        if not found or found[3] not in units:
            choice = ", ".join(units)
            raise ValueError(
                f'{text!r} is not a number with one of the units {choice}, as "2.5 {units[0]}"'
            )
        over = float(found[2] or 1)
        if not over or not (zero or float(found[1])) or (value := float(found[1]) / over) > 1e12:
            raise ValueError(f"{text!r} must be above zero, and not huge")
        return cls(value, found[3], " ".join(str(text).split()))

    def __str__(self) -> str:
        return self.text


class Step(NamedTuple):
    """The limit for walls up to some thickness: the least of its amounts."""

    wall_up_to: Amount | None
    amounts: tuple[Amount, ...]

    def __str__(self) -> str:
        texts = list(map(str, self.amounts))
        least = texts[0] if len(texts) == 1 else f"the least of {' and '.join(texts)}"
        return f"{least} for t up to {self.wall_up_to}" if self.wall_up_to else least


@dataclass(frozen=True)
class Limit:
    """An amount that may depend on the wall thickness."""

    steps: tuple[Step, ...]

    @classmethod
    def parse(cls, value: object, units: tuple[str, ...], *, zero: bool = False) -> Self:
        """Read an amount, a list of amounts, or a list of tables with `wall_up_to` and `limit`."""
        listed = value if isinstance(value, list) and value else [value]
        steps = []
        for table in listed if isinstance(listed[0], dict) else [{"limit": listed}]:
            if not isinstance(table, dict) or table.keys() - {"wall_up_to"} != {"limit"}:
                raise ValueError('each step is like { wall_up_to = "19 mm", limit = "6 mm" }')
            texts = table["limit"] if isinstance(table["limit"], list) else [table["limit"]]
            amounts = tuple(Amount.parse(text, units, zero=zero) for text in texts or [None])
            if len(amounts) > 1 and any(one.unit in ("%", *RELATIVE) for one in amounts):
                raise ValueError("a share cannot stand in a list; give it a rule of its own")
            wall = Amount.parse(table["wall_up_to"], tuple(_MM)) if "wall_up_to" in table else None
            steps.append(Step(wall, amounts))
        walls = [_mm(step.wall_up_to) if step.wall_up_to else math.inf for step in steps]
        if walls != sorted(set(walls)):
            raise ValueError(
                "wall_up_to must rise from step to step, and only the last may lack it"
            )
        return cls(tuple(steps))

    @property
    def units(self) -> set[str]:
        """All that it uses."""
        return {amount.unit for step in self.steps for amount in step.amounts}

    def __str__(self) -> str:
        return ", else ".join(map(str, self.steps))


class Bound(NamedTuple):
    """A limit in pixels or square pixels, or else a factor, and how to tell it to people."""

    px: float
    unit: str
    per_px: float = 1


@dataclass(frozen=True)
class Scale:
    """What turns amounts into pixels."""

    pixel_mm: float | None
    wall: Amount | None = None

    def resolve(self, limit: Limit) -> Bound:
        """Pick the step for the wall, and the least of its amounts."""
        for step in limit.steps:
            if not step.wall_up_to or _mm(self._wall()) <= _mm(step.wall_up_to) * (1 + 1e-9):
                return min(map(self.bound, step.amounts))
        raise InputError(f"has no step for a wall of {self.wall}")

    def bound(self, amount: Amount) -> Bound:
        """Convert one amount."""
        value, unit, _ = amount
        if unit == "%":
            return Bound(value / 100, unit, 100)
        if unit in RELATIVE:
            return Bound(value, unit)
        if unit == "t":
            wall = self.bound(self._wall())
            return wall._replace(px=value * wall.px)
        base, factor = _PER_SECOND.get(unit, (unit.removesuffix("2"), 1))
        if base != "px" and not self.pixel_mm:
            raise InputError(
                f"is in {base}, but the size of a pixel is not known; give --pixel-mm, a "
                "calibration, or pixel_mm in the cell's file"
            )
        per_px = self.pixel_mm / _MM[base] if self.pixel_mm and base != "px" else 1
        per_px **= 2 if unit.endswith("2") else 1
        return Bound(factor * value / per_px, unit, per_px)

    def _wall(self) -> Amount:
        if not self.wall:
            raise InputError('depends on the wall thickness t; state it, as wall = "12 mm"')
        return self.wall


def _mm(amount: Amount) -> float:
    return amount.value * _MM[amount.unit]


def _text_schema(units: tuple[str, ...]) -> dict[str, Any]:
    return {"type": "string", "pattern": rf"^\s*{_NUMBER}\s*({'|'.join(units)})\s*$"}


def _amount_in(*units: str, zero: bool = False) -> Any:
    def check(value: object) -> Amount:
        return value if isinstance(value, Amount) else Amount.parse(value, units, zero=zero)

    return PlainValidator(check), PlainSerializer(str), WithJsonSchema(_text_schema(units))


def _limit_in(*units: str, zero: bool = False) -> Any:
    text = _text_schema(units)
    least = {"anyOf": [text, {"type": "array", "items": text, "minItems": 1}]}
    keys = {"wall_up_to": _text_schema(tuple(_MM)), "limit": least}
    step = {
        "type": "object",
        "properties": keys,
        "required": ["limit"],
        "additionalProperties": False,
    }
    schema = {"anyOf": [*least["anyOf"], {"type": "array", "items": step, "minItems": 1}]}
    check = PlainValidator(lambda value: Limit.parse(value, units, zero=zero))
    return check, PlainSerializer(str), WithJsonSchema(schema)


type Wall = Annotated[Amount, *_amount_in(*_MM)]
type Length = Annotated[Amount, *_amount_in(*ABSOLUTE)]
type Place = Annotated[Amount, *_amount_in(*ABSOLUTE, zero=True)]
type Share = Annotated[Amount, *_amount_in("%")]
type Margin = Annotated[Amount, *_amount_in("%", *ABSOLUTE)]
type Speed = Annotated[Amount, *_amount_in(*_PER_SECOND)]
type LengthLimit = Annotated[Limit, *_limit_in(*ABSOLUTE, "t")]
type TotalLengthLimit = Annotated[Limit, *_limit_in(*ABSOLUTE, "t", "%")]
type AreaLimit = Annotated[Limit, *_limit_in("mm2", "in2", "px2")]
type TotalAreaLimit = Annotated[Limit, *_limit_in("mm2", "in2", "px2", "%")]
type SpacingLimit = Annotated[Limit, *_limit_in(*ABSOLUTE, "t", "smaller", "larger")]
type GapLimit = Annotated[Limit, *_limit_in(*ABSOLUTE, "t", *RELATIVE, zero=True)]
