"""`flawgate drill`."""

from typing import Annotated, Literal

from typer import Exit, Option

from flawgate.cli import options

_Protocol = Literal["modbus", "opcua", "s7", "ethernet-ip"]


def drill(
    simulate: Annotated[_Protocol, Option(help="The simulated PLC's protocol.")] = "modbus",
    sequence_check: Annotated[
        bool, Option(help="Take it out of the simulated PLC, to see the drill fail.")
    ] = True,
    as_json: options.Json = False,
) -> None:
    """Run the agent through twelve faults, and count wrong accepts at a simulated gate.

    All of it runs on this machine's loopback, in about a minute. Exits with 1 if a scenario fails.

    Example: flawgate drill --simulate opcua
    """
    import sys

    from adapters.system.stop_signals import run_until_stopped
    from detector.errors import InputError
    from flawgate.cli.printing import show
    from flawgate.commissioning.drill.run import Finding, run_drill
    from flawgate.commissioning.drill.scenarios import SCENARIOS

    findings: list[Finding] = []

    async def run() -> None:
        async for one in run_drill(simulate, sequence_check=sequence_check):
            findings.append(one)
            print(one, file=sys.stderr if as_json else sys.stdout, flush=True)

    run_until_stopped(run())
    if len(findings) < len(SCENARIOS):
        raise InputError("the drill was stopped before its end")
    wrong, passed = sum(one.wrong_accepts for one in findings), sum(one.passed for one in findings)
    scenarios = [vars(one) | {"passed": one.passed} for one in findings]
    line = f"{passed} of {len(findings)} scenarios pass on {simulate}. Wrong accepts: {wrong}."
    show({"protocol": simulate, "scenarios": scenarios, "wrong_accepts": wrong}, [line], as_json)
    raise Exit(passed < len(findings))
