"""The inference thread: it makes every call to the engine, and keeps both slots busy."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

from agent.batching import FrameQueue, Job
from agent.fitness.gates import unfitness
from agent.fitness.polarity import wrong_polarity
from agent.parts import Ticket
from agent.rules.judge import Judge
from agent.verdicts import Cause, FrameResult, Reason
from detector.errors import InputError, InspectionError
from detector.indications import Detection, Indications
from detector.runtime.detector import Detector

_IDLE_S = 0.1
_FAILURES_IN_A_ROW = 5  # an error on a GPU often lasts until the process ends

Results = list[tuple[Ticket, FrameResult]]


class Inference:
    """Turns queued frames into view results. Any failure gives a result with a fault."""

    def __init__(self, detector: Detector, judge: Judge, min_score: float = 1.0) -> None:
        self.detector, self.judge, self._min_score = detector, judge, min_score
        self.moved_at = time.monotonic()
        """When the thread last showed that it is not stuck."""

    def run(self, queue: FrameQueue, deliver: Callable[[Results], None]) -> None:
        """Work until the queue is finished."""
        in_flight: deque[tuple[list[Job], float]] = deque()
        failures = 0
        while in_flight or not queue.finished:
            self.moved_at = time.monotonic()
            jobs = self._next_batch(queue, 0 if in_flight else _IDLE_S)
            started_at = time.monotonic()
            try:
                if jobs:
                    self.detector.submit([job.frame.pixels for job in jobs])
                    in_flight.append((jobs, started_at))
                elif in_flight:
                    jobs, started_at = in_flight.popleft()
                    deliver(self._results(jobs, self.detector.collect(), started_at))
                    failures = 0
            except InspectionError as error:  # the frames are at fault, and not the engine
                deliver(self._results(jobs, [error] * len(jobs), started_at))
            except Exception as error:
                deliver(self._results(jobs, [error] * len(jobs), started_at))
                if (failures := failures + 1) == _FAILURES_IN_A_ROW:
                    name = self.detector.engine.name
                    raise InputError(f"{name} failed {failures} times in a row: {error}") from error

    def _next_batch(self, queue: FrameQueue, timeout_s: float) -> list[Job]:
        if not self.detector.has_free_slot:
            return []
        jobs = queue.take(self.detector.batch_limit, timeout_s)
        # Such parts fault in any case, and work on them would make the next ones late as well.
        return [job for job in jobs if job.ticket.part.deadline > time.monotonic()]

    def _results(
        self, jobs: list[Job], outputs: Sequence[Detection | Exception], started_at: float
    ) -> Results:
        inference_ms = 1000 * (time.monotonic() - started_at)
        results = []
        for job, output in zip(jobs, outputs, strict=True):
            frame = job.frame
            reason, indications = self._findings(job, output)
            result = replace(
                frame.address.result(job.ticket.view, *filter(None, [reason])),
                indications=indications,
                shape=frame.pixels.shape,
                queue_ms=1000 * (started_at - frame.received_at),
                inference_ms=inference_ms,
            )
            results.append((job.ticket, result))
        return results

    def _findings(
        self, job: Job, output: Detection | Exception
    ) -> tuple[Reason | None, Indications]:
        if isinstance(output, Exception):
            return Reason(Cause.INFERENCE_FAILED, f"inference failed: {output}"), Indications()
        found = output.indications
        if output.cut_at >= self.judge.lowest_score:
            message = f"the model's list of indications is full, and ends at {output.cut_at:.2f}"
            return Reason(Cause.INFERENCE_FAILED, message), found
        # Other models are held to the recipe at the start, when no frame's size is known.
        least_px = self.detector.resolves_px(job.frame.pixels.shape)
        if self.detector.card.fit == "resize" and self.judge.finest_limit_px < least_px:
            message = (
                f"the model shrinks this frame, and resolves only {least_px:.1f} px of it, "
                f"but a rule limits size to {self.judge.finest_limit_px:.1f} px; tile the frame"
            )
            return Reason(Cause.FRAME_SIZE, message), found
        notable = self.judge.notable(found)
        condemned = bool(self.judge(found))
        fault = unfitness(job.frame, condemned=condemned) or wrong_polarity(
            job.frame.pixels,
            output,
            lambda negative: self.detector.detect(negative).indications,
            float(found.scores.max()) if condemned else 0,
        )
        return fault, found[notable | (found.scores >= self._min_score)]
