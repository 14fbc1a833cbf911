"""What a soak run came to."""

from collections import Counter

import numpy as np

from adapters.sim.pictures import Truth
from adapters.sim.plc import Gate
from adapters.store.audit import Audit
from adapters.store.database import read_log

WARM_UP = 0.2
DUE = {Truth.SOUND: "accept", Truth.BORDERLINE: "review", Truth.FLAWED: "reject"}


def latencies(cell, parts):
    """Describe the time from trigger to gate of those parts that no fault came near."""
    times = [one.passage.result().latency_ms for one in parts if one.id in cell.calm]
    p50_ms, p99_ms = np.percentile(times or [0], [50, 99]).round(1).tolist()
    return {"parts": len(times), "p50_ms": p50_ms, "p99_ms": p99_ms}


def tenth(cell, samples, parts, first):
    """Describe a tenth of the run after its warm-up."""
    start, end = (round(parts * (WARM_UP + (1 - WARM_UP) * n / 10)) for n in (first, first + 1))
    if not len(usage := samples[(start <= samples[:, 0]) & (samples[:, 0] < end), 1:]):
        return None
    names, medians = ("resident_mb", "open_files", "threads"), np.median(usage, axis=0).round(1)
    return latencies(cell, cell.sent[start:end]) | dict(zip(names, medians.tolist(), strict=True))


def story(cell, sent):
    """Tell what is known of a part that should not have passed."""
    rows = cell.query("SELECT verdict, reason, delivery FROM verdicts WHERE part_id = ?", sent.id)
    return {"id": sent.id, "truth": cell.truths[sent.id], "may_pass": sent.may_pass, "log": rows}


def account(cell, parts, struck, samples, in_turns):
    """Hold the gate, the PLC's triggers and the log against each other."""
    rows = cell.query("SELECT part_id, verdict FROM verdicts WHERE part_id IS NOT NULL")
    accepted = {part for part, verdict in rows if verdict == "accept"}
    answers = Counter(
        part for (part,) in cell.query("SELECT part_id FROM inspections WHERE plc_trigger")
    )
    passed = [sent for sent in cell.sent if sent.passage.result().gate is Gate.PASS]
    wrong = [sent for sent in passed if not (sent.may_pass and sent.id in accepted)]
    with read_log(cell.database.parent) as engine, engine.connect() as connection:
        problems = list(Audit(connection, cell.database.parent).problems())
    [(abandoned,)] = cell.query("SELECT count(*) FROM reasons WHERE message LIKE '%abruptly%'")
    said = cell.database.parents[1].joinpath("agent.log").read_text(errors="replace")
    days = cell.query("SELECT julianday(decided_at) FROM inspections ORDER BY rowid")
    steps = int(np.count_nonzero(abs(np.diff(np.ravel(days))) > 1 / 1440))
    return {
        "parts": len(cell.sent),
        "faults": dict(struck),
        "passed": len(passed),
        "wrong_accepts": len(wrong),
        "their_stories": [story(cell, sent) for sent in wrong[:5]],
        "misjudged": sum(one not in ("fault", DUE.get(cell.truths[part])) for part, one in rows),
        "triggers_acknowledged": len(cell.acknowledged),
        "of_those_with_one_verdict": sum(answers[part] == 1 for part in cell.acknowledged),
        "answered_twice": sum(count > 1 for count in answers.values()),
        "closed_after_a_crash": abandoned,
        "clock_steps_in_the_log": steps,
        "met_a_full_disk": "disk is full" in said or "No space left" in said,
        "rows_lost": len(cell.rows - {one for (one,) in cell.query("SELECT digest FROM chain")}),
        "log_bytes_a_part": cell.database.stat().st_size // len(cell.sent),
        "audit_problems": problems[:5],
        "tenths": [tenth(cell, samples, parts, number) for number in range(10)],
        "in_turns": in_turns,
    }
