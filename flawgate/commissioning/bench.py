"""What this PC sustains: each stage alone, then files to verdicts, then the whole line."""

import asyncio
import itertools
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from adapters.plc.signals import FromPlc, ToPlc, VerdictCode
from adapters.plc.trace import Trace
from adapters.sim import load_generator
from adapters.system.children import start_child
from adapters.system.stop_signals import run_until_signal
from adapters.web.settings import WebSettings
from agent.inspection.conditioning import Radiograph
from agent.line.threads import on_thread
from agent.values.frames import FrameId
from agent.values.scenes import Pose
from agent.values.verdicts import FrameResult, Mode, Verdict
from detector.arrays import Pixels, Shape
from detector.choices import Device, Polarity
from detector.errors import InputError
from detector.images.reader import read_image
from detector.indications import Detection
from detector.runtime.timing import frames_per_second, median_ms
from detector.synthesis.simulator import SIMULATORS
from flawgate.app.assembly.cell import LoadedCell
from flawgate.app.assembly.programs import Engines
from flawgate.app.inspect_files import FileInspection
from flawgate.app.run_line import open_line
from flawgate.app.settings import CellSettings

_FRAMES_A_PART, _BYTES_A_PART = 10, 48 * 2**20
_PIXELS_OF_A_KIND, _TRIES = 8 * 640 * 640, 20


class _Outputs(Trace):
    """What the line gave, and when the PLC confirmed each write that made a verdict valid."""

    def __init__(self) -> None:
        self.inspected, self.written_at = 0, dict[str, float]()

    def __call__(self, block: FromPlc | ToPlc) -> None:
        if isinstance(block, ToPlc) and block.valid:
            self.written_at.setdefault(block.part_id.decode(), time.monotonic())

    def count(self, verdict: Verdict) -> None:
        self.inspected += sum(frame.scene is not None for frame in verdict.frames)


class Bench:
    """Times simulated 16-bit frames. It writes only into `folder`."""

    def __init__(
        self, cell: LoadedCell, shape: Shape, device: Device, folder: Path, seconds: float
    ) -> None:
        self._cell, self._shape, self._device = cell, shape, device
        self._folder, self._seconds = folder, seconds
        self._engines = Engines(device)
        [self._program] = self._engines.open_programs(self._cell)
        [self._inspector] = self._program.inspectors.values()
        [self._detector] = self._inspector.methods
        self._detector.warm_up(shape)
        self._flawed = self._simulate(flawed=True)
        self._files = [folder / f"{number}.tif" for number in range(len(self._flawed))]
        for path, pixels in zip(self._files, self._flawed, strict=True):
            tifffile.imwrite(path, pixels, metadata=None)

    def engine(self) -> dict[str, Any]:
        """Name the engine, and time it with all its slots full."""
        engine, slots = self._detector.engine, self._detector.depth(self._shape)
        rate = frames_per_second(self._detector, self._flawed, self._seconds / 4, slots)
        named = {"name": engine.name, "precision": engine.precision, "hardware": engine.hardware}
        return named | {"frames_per_s": round(rate, 1)}

    def stages_ms(self) -> dict[str, float]:
        """Time one flawed frame at a time."""
        seen = [(one, self._detector.detect(one)) for one in self._flawed]
        seconds = self._seconds / 8
        scenes = [[scene] for pair in seen if (scene := self._inspect(*pair).scene)]
        stages = {
            "read": median_ms(read_image, self._files, seconds),
            "detect": median_ms(self._detector.detect, self._flawed, 2 * seconds),
            "gates": median_ms(lambda pair: self._inspect(*pair), seen, seconds),
            "rules": median_ms(self._program.judge, scenes, seconds),
        }
        return {name: round(ms, 2) for name, ms in stages.items()}

    def files_per_s(self, guess: float) -> float:
        """Judge as many files as would take the time at the rate `guess`."""
        files = itertools.islice(itertools.cycle(self._files), 2 + round(guess * self._seconds / 3))
        work = FileInspection(list(files), self._cell, self._engines)
        began_at, count = time.monotonic(), sum(1 for _ in work.verdicts())
        return round(count / (time.monotonic() - began_at), 1)

    def line(self, flawed_one_in: int) -> dict[str, float]:
        """Run a cell between a simulated panel and PLC. A flawed part's pictures are kept."""
        count = min(_FRAMES_A_PART, max(1, _BYTES_A_PART // self._flawed[0].nbytes))
        sound = itertools.cycle(self._simulate(flawed=False))
        parts = [
            list(itertools.islice(sound, count)) for _ in range(flawed_one_in * len(self._flawed))
        ]
        for part, flawed in zip(parts[::flawed_one_in], self._flawed, strict=True):
            part[-1] = flawed
        load = asyncio.run(self._under_load(parts, outputs := _Outputs()))
        waits_s = [
            outputs.written_at.get(part, load_generator.DEADLINE_S + at) - at
            for part, at in load.sent_at.items()
        ]
        p50, p99 = (1000 * np.percentile(waits_s, [50, 99])).round(1).tolist()
        return {
            "frames_per_s": round(load.frames_per_s, 1),
            "frames_a_part": count,
            "flawed_one_in": flawed_one_in,
            "parts": len(load.passages),
            "unanswered": sum(one.verdict is VerdictCode.NONE for one in load.passages),
            "frames_lost": load.frames_sent - outputs.inspected,
            "half_load_p50_ms": p50,
            "half_load_p99_ms": p99,
        }

    async def _under_load(
        self, parts: Sequence[Sequence[Pixels]], outputs: _Outputs
    ) -> load_generator.LoadResult:
        rig, pipe = start_child("rig", partial(load_generator.generate_load, parts, self._seconds))
        try:
            settings = self._settings(*pipe.recv())
            with open_line(settings, Path(), outputs.count, outputs, simulated=True) as cell:
                report = asyncio.create_task(on_thread("rig", pipe.recv))
                report.add_done_callback(lambda _: cell.stop())
                await run_until_signal(cell)
            if not report.done():
                raise InputError("stopped before the line was timed")
            load: load_generator.LoadResult = report.result()
        finally:
            rig.kill()
            rig.join()
            pipe.close()
        return load

    def _settings(self, source: Any, plc: Any) -> CellSettings:
        # Not read from the environment, whose variables may point at a real PLC or database.
        return CellSettings.model_construct(
            mode=Mode.AUTOMATIC,
            polarity=Polarity.VOIDS_BRIGHT,
            pixel_mm=self._cell.setup.sources[0].pixel_mm,
            model=str(self._cell.setup.model),
            device=self._device,
            deadline_ms=1000 * load_generator.DEADLINE_S,
            frame_shape=self._shape,
            data_dir=self._folder / "data",
            source=(source.replace(allow_repeats=False),),
            plc=plc,
            web=WebSettings(port=0),
        )

    def _inspect(self, pixels: Pixels, detection: Detection) -> FrameResult:
        frame = Radiograph(FrameId("", None, 0), pixels, 0)
        return self._inspector.conclude(frame, Pose(), [detection])

    def _simulate(self, *, flawed: bool) -> list[Pixels]:
        """Leave out a frame that a gate refuses, which would cut its part's work short."""
        shape, classes = self._shape, self._detector.card.classes
        simulator = next(
            (s for s in SIMULATORS.values() if s.classes == classes), SIMULATORS["weld"]
        )
        rng = np.random.default_rng(flawed)
        wanted = min(8, max(2, _PIXELS_OF_A_KIND // np.prod(shape)))
        frames, problem = list[Pixels](), ""
        for _ in range(_TRIES):
            pixels = simulator.part(rng, shape, flawed=flawed).pixels
            if reasons := self._inspect(pixels, self._detector.detect(pixels)).reasons:
                problem = reasons[0].message
            elif len(frames := [*frames, pixels]) == wanted:
                return frames
        raise InputError(f"simulated frames of this size are refused: {problem}")
