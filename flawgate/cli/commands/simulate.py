"""`flawgate simulate`."""

from typing import Annotated

from typer import Option, Typer

from flawgate.cli import options

simulate = Typer(
    help="Stand in for a cell's PLC, or for its panel.\n\nExample: flawgate simulate plc cell.toml",
    no_args_is_help=True,
)

_Parts = Annotated[
    int | None, Option(min=1, help="Stop after so many. Otherwise stop with Ctrl-C.")
]
_Rate = Annotated[float, Option(min=0.001, max=1000, help="Parts a second, at most.")]


@simulate.command()
def plc(
    config: options.Config,
    parts: _Parts = None,
    rate: _Rate = 1,
    recipe: Annotated[
        int | None, Option(help="The number to ask for; by default the first.")
    ] = None,
    trace: options.Trace = None,
) -> None:
    """Serve the PLC of a cell's settings on this machine, trigger parts, and print the gate.

    Example: FLAWGATE_PLC__HOST=127.0.0.1 flawgate simulate plc cell.toml
    """
    from adapters.sim.plc import Passage
    from adapters.system.stop_signals import run_until_stopped
    from agent.values.verdicts import Cause
    from flawgate.app.assembly.links import tracing
    from flawgate.commissioning.simulators import Simulators

    def show(part_id: str, passage: Passage) -> None:
        gate, verdict, reason, latency_ms = vars(passage).values()
        took = f"{latency_ms:.0f} ms"
        cause = f" ({Cause(reason).name.lower()})" if reason in Cause else ""
        print(part_id, f"{gate:6}", verdict.name.lower() + cause, took, sep="  ", flush=True)

    with tracing(trace) as traced:
        run_until_stopped(Simulators(config, parts, rate).plc(recipe, traced, show))


@simulate.command()
def source(
    config: options.Config,
    parts: _Parts = None,
    rate: _Rate = 1,
    line_is_empty: Annotated[
        bool, Option("--line-is-empty", help="No real part can reach the gate meanwhile.")
    ] = False,
    trace: options.Trace = None,
) -> None:
    """Be the ZeroMQ panel of a cell's settings. Every third part has a pore.

    With a PLC it reads the triggers, writes nothing, and answers each with a frame.

    Example: flawgate simulate source cell.toml --line-is-empty
    """
    from adapters.system.stop_signals import run_until_stopped
    from flawgate.app.assembly.links import tracing
    from flawgate.commissioning.simulators import Simulators

    def show(part_id: str, view: str, truth: str) -> None:
        print(f"{part_id!a}  {view}  {truth}", flush=True)

    with tracing(trace) as traced:
        simulators = Simulators(config, parts, rate)
        run_until_stopped(simulators.source(traced, show, line_is_empty=line_is_empty))
