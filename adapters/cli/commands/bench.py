"""`flawgate bench`."""

from typing import Annotated

from typer import Option

from adapters.cli.options import DeviceOption, JsonOption, ModelOption, PixelOption
from detector.choices import Device

_Side = Annotated[int, Option(min=128, max=8192, help="Of a frame, in pixels.")]

_REPORT = """\
{width}x{height} frames of 16 bits on {engine[name]} {engine[precision]} ({engine[hardware]})

One flawed frame at a time                     ms
  Reading a TIFF file                     {stages_ms[read]:7.2f}
  Network, decoding and outlines          {stages_ms[detect]:7.2f}
  Fitness gates                           {stages_ms[gates]:7.2f}
  Rules                                   {stages_ms[rules]:7.2f}

Sustained                                frames/s
  Network, decoding and outlines          {engine[frames_per_s]:7.1f}
  Files to verdicts                       {files_per_s:7.1f}
  ZeroMQ to SQL and the PLC               {line[frames_per_s]:7.1f}

The line took {line[parts]} parts of {line[frames_a_part]} frames, with the panel and the PLC \
simulated on this PC.
It lost {line[frames_lost]} frames and left {line[unanswered]} parts unanswered. At half its rate, \
the PLC had a verdict
{line[half_load_p50_ms]} ms after a part's last frame, and 99% within \
{line[half_load_p99_ms]} ms."""


def bench(
    width: _Side = 640,
    height: _Side = 640,
    model: ModelOption = "weld",
    pixel_mm: PixelOption = None,
    seconds: Annotated[
        float, Option(min=0.1, max=600, help="At full load. The whole takes five times as long.")
    ] = 5,
    device: DeviceOption = Device.AUTO,
    as_json: JsonOption = False,
) -> None:
    """Measure what this PC sustains, stage by stage, on simulated frames.

    Example: flawgate bench --width 2048 --height 2048
    """
    import json
    import tempfile
    from pathlib import Path

    from adapters.cli.bench import Bench, Setup

    with tempfile.TemporaryDirectory() as folder:
        trial = Bench(Setup(model, (height, width), pixel_mm, device), Path(folder), seconds)
        figures = {
            "width": width,
            "height": height,
            "stages_ms": trial.stages_ms(),
            "engine": (engine := trial.engine()),
            "files_per_s": trial.files_per_s(engine["frames_per_s"]),
            "line": trial.line(),
        }
    print(json.dumps(figures) if as_json else _REPORT.format(**figures))
