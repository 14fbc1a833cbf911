"""`flawgate bench`."""

from typing import Annotated

from typer import Option

from detector.choices import Device
from flawgate.cli import options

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

The line, with its panel and PLC simulated on this PC
  Parts                                   {line[parts]:7}
  Frames a part                           {line[frames_a_part]:7}
  Flawed parts, one in                    {line[flawed_one_in]:7}
  Frames lost                             {line[frames_lost]:7}
  Parts unanswered                        {line[unanswered]:7}

Last frame to PLC write, at half the rate      ms
  Median                                  {line[half_load_p50_ms]:7.1f}
  99 parts in 100                         {line[half_load_p99_ms]:7.1f}"""


def bench(
    width: _Side = 640,
    height: _Side = 640,
    model: options.Model = "weld",
    pixel_mm: options.PixelMm = None,
    flawed_one_in: Annotated[
        int, Option(min=1, max=1000, help="Of the line's parts. Keeping their pictures takes time.")
    ] = 10,
    seconds: Annotated[
        float, Option(min=0.1, max=600, help="At full load. The whole takes six times as long.")
    ] = 5,
    device: options.Device = Device.AUTO,
    as_json: options.Json = False,
) -> None:
    """Measure what this PC sustains, stage by stage, on simulated frames.

    Example: flawgate bench --width 2048 --height 2048
    """
    import json
    import tempfile
    from pathlib import Path

    from adapters.system.stop_signals import stop_is_an_error
    from flawgate.app.assembly.cell import LoadedCell
    from flawgate.commissioning.bench import Bench

    with tempfile.TemporaryDirectory() as folder, stop_is_an_error(lambda: "stopped early"):
        cell = LoadedCell.of_options(model, pixel_mm=pixel_mm)
        trial = Bench(cell, (height, width), device, Path(folder), seconds)
        figures = {
            "width": width,
            "height": height,
            "stages_ms": trial.stages_ms(),
            "engine": (engine := trial.engine()),
            "files_per_s": trial.files_per_s(engine["frames_per_s"]),
            "line": trial.line(flawed_one_in),
        }
    print(json.dumps(figures) if as_json else _REPORT.format(**figures))
