"""The handshake as the PLC's programmer needs it, for one cell."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

from adapters.plc.settings import AnyPlc
from adapters.plc.signals import ID_WORDS, WORDS, Command, FromPlc, ToPlc, VerdictCode
from agent.values.verdicts import Cause

_TIME_LIMIT = 1.1  # of the deadline

_FROM_PLC = {
    "heartbeat": "change it at least once a second",
    "enable": "1 allows ready",
    "fault_reset": "a rising edge clears the fault code",
    "recipe": "the number wanted",
    "result_ack": "the result number that was read",
    "boot_id": "Flawgate's, copied at the trigger",
    "command": "what the trigger asks for",
    "view": "its number in the recipe",
    "part_id": "up to 32 bytes, padded with zeros",
    "trigger": "set last; 1 to 32767, then 1 again",
}
_TO_PLC = {
    "heartbeat": "advances every 100 ms while the pipeline moves",
    "boot_id": "new at each start",
    "ready": "1 if a part may be sent in",
    "fault_code": "why it is not ready, or the last interruption until reset",
    "mode": "0 shadow, in which no result is valid; 1 automatic; 2 assisted",
    "recipe": "the number in force for new parts",
    "trigger_ack": "the trigger that was read; the camera is armed",
    "exposed": "the latest trigger whose frames have arrived",
    "result": "counts the results",
    "result_trigger": "the part's first trigger; 0 for a section",
    "verdict": "see the codes",
    "reason": "see the codes",
    "section": "the number of a weld's section; 0 for a whole part",
    "part_id": "as it was triggered",
    "valid": "1 while the result's words hold",
}
_DIAGRAM = """\
PLC    command, view, part_id  =X=========================================
PLC    trigger                 ===X=n=====================================
agent  trigger_ack             ======X=n==================================   pulse a camera now
agent  exposed                 ==============X=n==========================   the part may move
agent  result_trigger, verdict ======================X=n==================   committed to SQL before
agent  valid                   _________________________/-------\\_________
PLC    result_ack              =============================X=result======
                                  |<- at most {deadline} ->|
                                  |<- the PLC diverts the part after {limit} ->|"""


@dataclass(frozen=True)
class Manual:
    """Addresses come from the settings, and views from the recipes."""

    plc: AnyPlc
    recipes: Mapping[tuple[int, str], Sequence[str]]
    """The views of each, by its number and name."""
    deadline_ms: float

    @property
    def time_limit_ms(self) -> int:
        """After which the PLC should divert a part that has no result."""
        return round(_TIME_LIMIT * self.deadline_ms)

    def function_block(self) -> str:
        """Give the Structured Text, with this cell's time limit and first recipe as defaults."""
        text = Path(__file__).with_name("flawgate.st").read_text(encoding="ascii").rstrip()
        text = text.replace("TIME := T#1000ms", f"TIME := T#{self.time_limit_ms}ms")
        return text.replace("Recipe : INT := 1;", f"Recipe : INT := {next(iter(self.recipes))[0]};")

    def as_json(self) -> dict[str, Any]:
        """Give the map and the codes."""
        codes: dict[str, type[IntEnum]] = {
            "command": Command,
            "verdict": VerdictCode,
            "reason": Cause,
        }
        return {
            "protocol": self.plc.type,
            "signals": list(self._signals()),
            "recipes": [
                {"number": n, "name": name, "views": v} for (n, name), v in self.recipes.items()
            ],
            "codes": {name: {m.name.lower(): int(m) for m in kind} for name, kind in codes.items()},
            "deadline_ms": self.deadline_ms,
            "time_limit_ms": self.time_limit_ms,
        }

    def as_text(self) -> str:
        """Give the same for people, with the timing diagram."""
        told, plc = self.as_json(), self.plc
        width = max(len(one["address"]) for one in told["signals"])
        lines = [
            f"{plc.type} at {plc.host}:{plc.port}. A signal is a 16-bit word; spare ones are 0.",
            f"Bytes {plc.byte_order}, words {plc.word_order}, characters {plc.string_order}.",
        ]
        for writer in ("PLC", "Flawgate"):
            lines += ["", f"Written by {writer}"]
            rows = (one for one in told["signals"] if one["writer"] == writer)
            lines += [f"  {r['address']:{width}}  {r['signal']:14}  {r['meaning']}" for r in rows]
        lines += ["", "Recipes and their views"]
        for (number, name), views in self.recipes.items():
            numbered = ", ".join(f"{n} {view}" for n, view in enumerate(views, start=1))
            lines.append(f'  {number} "{name}": {numbered}')
        for name, codes in told["codes"].items():
            listed = ", ".join(f"{number}~{word}" for word, number in codes.items())
            lines += ["", f"{name.capitalize()} codes", *_wrapped(listed)]
        times = {
            "deadline": f"{self.deadline_ms:g} ms".ljust(8),
            "limit": f"{self.time_limit_ms} ms",
        }
        return "\n".join([*lines, "", "Timing", _DIAGRAM.format_map(times)])

    def _signals(self) -> Iterator[dict[str, Any]]:
        blocks = (
            ("PLC", FromPlc._fields, _FROM_PLC, self.plc.read_from),
            ("Flawgate", ToPlc._fields, _TO_PLC, self.plc.write_to),
        )
        for writer, names, meanings, block in blocks:
            for name, word in zip(
                names, [*range(len(names) - 2), ID_WORDS[0], WORDS - 1], strict=True
            ):
                swapped = self.plc.word_order == "swapped"
                words = ID_WORDS if name == "part_id" else [word]
                places = [self.plc.address(block, one ^ swapped) for one in words]  # type: ignore[arg-type]
                if swapped and places[1:]:  # the id's words are then no run
                    address = f"{places[0]}, {places[2]} to {places[-3]}, {places[-1]}"
                else:
                    address = " to ".join(dict.fromkeys((places[0], places[-1])))
                yield {
                    "writer": writer,
                    "signal": name,
                    "word": word,
                    "address": address,
                    "meaning": meanings[name],
                }


def _wrapped(text: str) -> list[str]:
    lines = textwrap.wrap(text, 96, initial_indent="  ", subsequent_indent="  ")
    return [line.replace("~", " ") for line in lines]
