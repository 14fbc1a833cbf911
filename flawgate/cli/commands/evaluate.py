"""`flawgate evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from detector.choices import Device, Polarity, Split
from flawgate.cli import options


def evaluate(
    model: options.ModelArgument,
    data: Annotated[Path, Argument(help="A folder of labelled images.")],
    split: Annotated[Split, Option(help="Which split to use, where DATA has several.")] = Split.VAL,
    report: Annotated[
        Path | None,
        Option(help="Write an HTML report with curves, heat maps and the worst misses."),
    ] = None,
    unlabelled_are_sound: options.Unlabelled = False,
    polarity: options.Polarity = Polarity.VOIDS_BRIGHT,
    pixel_mm: options.PixelMm = None,
    device: options.Device = Device.AUTO,
    as_json: options.Json = False,
) -> None:
    """Measure a model against labelled images.

    Example: flawgate evaluate my.flawgate labelled/ --report report.html
    """
    import json
    import logging

    from detector.data.dataset import load_items
    from detector.evaluation.trial import choose_items, try_model
    from detector.models.model import Model
    from detector.runtime.engines.select import open_engine
    from flawgate.cli.printing import as_table, tracked

    loaded = Model.load(model)
    items = load_items(data, polarity, unlabelled_are_sound=unlabelled_are_sound, only=split)
    items, notes = choose_items(loaded, items, split)
    for note in notes:
        logging.getLogger(__name__).warning("%s", note)
    engine = open_engine(loaded, device)
    scores = try_model(loaded, engine, tracked(items, len(items), "judging"), pixel_mm)
    figures = scores.as_json()
    title = f"{len(items)} images, from score {scores.threshold:g}"
    rows = [*figures["classes"].items(), ("all", figures["all"])]
    rounded = [
        (name, {k: v if k == "flaws" else f"{v:.3f}" for k, v in row.items()}) for name, row in rows
    ]
    print(json.dumps(figures | {"notes": notes}) if as_json else as_table(title, rounded))
    if report:
        from detector.evaluation.report import render

        page = render(loaded, data.resolve().name, items, scores, notes, pixel_mm)
        report.parent.mkdir(parents=True, exist_ok=True)
        report.write_text(page, encoding="utf-8", errors="backslashreplace")
