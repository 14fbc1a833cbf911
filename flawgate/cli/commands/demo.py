"""`flawgate demo`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from detector.choices import Device, Polarity
from flawgate.cli import options

_DATA, _IDLE_PACE_S = Path("flawgate-demo"), 0.5


def demo(
    parts: Annotated[
        int | None, Option(min=1, help="Stop after so many. Otherwise stop with Ctrl-C.")
    ] = None,
    images: Annotated[
        Path | None, Option(help="Send these images, one part each, in place of simulated ones.")
    ] = None,
    data_dir: Annotated[Path, Option(help="Where the log and the evidence go.")] = _DATA,
    port: Annotated[
        int | None, Option(min=0, max=65535, help="The station's. By default 8080, or a free one.")
    ] = None,
    model: options.Model = "weld",
    recipe: options.Recipe = None,
    polarity: options.Polarity = Polarity.VOIDS_BRIGHT,
    pixel_mm: options.PixelMm = None,
    device: options.Device = Device.AUTO,
    seed: Annotated[int, Option(min=0, help="Chooses the simulated parts.")] = 0,
    pause_ms: Annotated[
        float | None,
        Option(min=0, help="After each part. By default 500 if there is no end, or 0."),
    ] = None,
    record: options.Record = None,
    as_json: options.Json = False,
) -> None:
    """Run a whole cell on this machine: a simulated panel and PLC, and the station.

    Example: flawgate demo --parts 60
    """
    import asyncio
    import itertools
    import json

    from adapters.sim.conveyor import parts_from_files, simulated_parts
    from agent.values.verdicts import Verdict
    from detector.images.folders import require_images
    from detector.synthesis.simulator import SIMULATORS
    from flawgate.cli.printing import as_line
    from flawgate.commissioning.demo import Demo

    simulator = SIMULATORS.get(model, SIMULATORS["weld"])
    if not (images or pixel_mm) and model in SIMULATORS:
        pixel_mm = simulator.pixel_mm
    supply = (
        parts_from_files(require_images(images), polarity)
        if images
        else simulated_parts(simulator, seed, polarity)
    )

    def show(verdict: Verdict) -> None:
        if not as_json:
            print(as_line(verdict), flush=True)

    cell = Demo(data_dir, model, recipe, polarity, pixel_mm, device, record, port, show)
    pace_s = (0 if parts or images else _IDLE_PACE_S) if pause_ms is None else pause_ms / 1000
    told = asyncio.run(cell.run(itertools.islice(supply, parts), pace_s)).as_json()
    print(json.dumps(told) if as_json else _summary(told))


def _summary(told: dict[str, Any]) -> str:
    from flawgate.cli.printing import as_table

    tallies = [(f"{truth} parts", tally) for truth, tally in told["truth"].items()]
    spreads = [(key.replace("_", " "), ms) for key, ms in told["latency_ms"].items() if ms]
    verdicts = as_table("Verdicts", [*tallies, ("all parts", told["verdicts"])])
    latencies = "\n" + as_table("Latency, ms", spreads) if spreads else ""
    agreement = "agrees with" if told["gate_agrees"] else "DIFFERS FROM"
    return (
        f"\n{verdicts}\n{latencies}\n\nThe gate passed {told['gate']['pass']} of {told['parts']} "
        f"parts and diverted {told['gate']['divert']}. It {agreement} the log, part by part.\n"
        f"The PLC acknowledged {told['acknowledged']} verdicts. The log is {told['database']}."
    )
