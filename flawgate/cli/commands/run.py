"""`flawgate run`."""

from flawgate.cli import options


def run(config: options.Config, record: options.Record = None, trace: options.Trace = None) -> None:
    """Run the line until its source ends, or until SIGINT or SIGTERM.

    Example: flawgate run my-cell/cell.toml
    """
    import asyncio
    import logging
    from collections import Counter

    from adapters.system.console_log import start_logging
    from adapters.system.stop_signals import run_until_signal
    from agent.values.verdicts import Outcome, Verdict
    from flawgate.app.assembly.links import tracing
    from flawgate.app.run_line import open_line
    from flawgate.app.settings import load_settings
    from flawgate.cli.printing import as_line, as_tally

    logger = logging.getLogger(__name__)
    outcomes = Counter[Outcome]()

    def note(verdict: Verdict) -> None:
        outcomes[verdict.outcome] += not verdict.section
        facts = {"inspection": verdict.id, "part_id": verdict.label, "verdict": verdict.outcome}
        causes = [reason.cause.name.lower() for reason in verdict.reasons]
        told = facts | {"causes": causes, "latency_ms": verdict.latency_ms}
        logger.info("%s", as_line(verdict), extra={"facts": told})

    settings = load_settings(config)
    start_logging(as_json=settings.log_format == "json")
    with tracing(trace) as traced, open_line(settings, config.parent, note, traced, record) as line:
        logger.info('cell "%s" starts in %s mode', settings.name, settings.mode)
        asyncio.run(run_until_signal(line))
    logger.info("stopped after %s", as_tally(outcomes))
