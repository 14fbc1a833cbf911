"""What a replay came to."""

import json
import time
from pathlib import Path

from agent.validation.comparison import RecordedVerdict
from agent.values.fingerprint import tell
from agent.values.verdicts import Verdict
from flawgate.app.validation.flips import Flip, draw_flips
from flawgate.app.validation.rerun import Rerun
from flawgate.cli.printing import printable, progress_bar


class ReplayReport:
    """It remembers only the parts that it must name."""

    def __init__(self, pictures: Path) -> None:
        self._pictures = pictures
        self.parts = self._frames = self._unfinished = 0
        self.flips: list[Flip] = []
        self._carried, self._incomplete = list[RecordedVerdict](), list[RecordedVerdict]()
        self._changes, self._cut, self._seconds = dict[str, None](), list[str](), 0.0

    def add(self, rerun: Rerun, *, paced: bool) -> None:
        """Replay some recordings, and draw their flips."""
        flips, began_at, bar = list[Flip](), time.perf_counter(), progress_bar()

        def compare(before: RecordedVerdict, after: Verdict) -> None:
            self.parts += not before.section
            bar.update(task, description=f"replayed {self.parts} parts")
            if before.outcome is not after.outcome:
                flips.append(Flip(before, after))

        with bar:
            task = bar.add_task("replaying", total=None)
            pairs, frames = rerun.run(compare, paced=paced)
            self._seconds += time.perf_counter() - began_at
            if flips:
                draw_flips(rerun, flips, self._pictures)
        self.flips += flips
        self.parts += len(pairs.carried)
        self._frames, self._unfinished = self._frames + frames, self._unfinished + pairs.unfinished
        self._carried += pairs.carried
        self._incomplete += pairs.incomplete
        self._changes |= dict.fromkeys(rerun.changes())
        self._cut += [str(one.path) for one in rerun.recordings if one.is_cut]

    def as_json(self) -> str:
        """Give all of it."""
        carried = ((one.label, reason) for one in self._carried if (reason := one.carried))
        return json.dumps(
            {
                "parts": self.parts,
                "flipped": [flip.as_json() for flip in self.flips],
                "carried": [
                    {"part_id": label, "cause": why.cause.name.lower(), "reason": why.message}
                    for label, why in carried
                ],
                "incomplete": [one.label for one in self._incomplete],
                "unfinished": self._unfinished,
                "cut": self._cut,
                "changes": list(self._changes),
                "frames": self._frames,
                "seconds": round(self._seconds, 3),
            }
        )

    def __str__(self) -> str:
        lines = list(map(str, self.flips))
        if self._carried:
            lines.append("Faults that are carried over from the recording:")
        for one in self._carried:
            why = one.carried and one.carried.message
            lines.append(printable(f"  {one.label or '(unknown part)'}  {why}"))
        if left_out := len(self._incomplete) + self._unfinished:
            lines.append(
                f"Left out: {left_out} parts whose frames or verdict are not all recorded."
            )
        changes = tell(list(self._changes))
        lines.append(printable(f"Changed: {changes}." if changes else "The set-up is as recorded."))
        drawn = f" See {self._pictures}." * any(flip.pictures for flip in self.flips)
        rate = f"{self._frames / self._seconds:.0f} frames a second"
        total = f"{self.parts} parts at {rate}: {len(self.flips)} flipped"
        return "\n".join([*lines, f"{total}, {len(self._carried)} faults carried over.{drawn}"])
