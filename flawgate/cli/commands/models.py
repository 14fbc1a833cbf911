"""`flawgate models`."""

from typing import Annotated

from typer import Argument, Option

from detector.errors import InputError
from flawgate.cli import options


def models(
    files: Annotated[list[str] | None, Argument(help="Model files to list as well.")] = None,
    classes: Annotated[
        int, Option(min=1, max=1000, help="Classes to count the untrained networks with.")
    ] = 5,
    as_json: options.Json = False,
) -> None:
    """List the networks and the bundled models, with their parameters and GFLOPs at 640x640.

    Example: flawgate models my.flawgate
    """
    import json

    from detector.models import families
    from detector.models.architecture import Architecture
    from detector.models.model import Model, bundled_models
    from detector.models.size import Size
    from flawgate.cli.printing import as_table

    def row(architecture: Architecture, count: int) -> dict[str, object]:
        return {"architecture": str(architecture), **vars(Size.of(architecture, count))}

    networks = {name: row(Architecture.named(name), classes) for name in families.networks()}
    cards = {name: Model.load(name).card for name in [*bundled_models(), *(files or [])]}
    trained = {}
    for name, card in cards.items():
        if card.architecture is None:
            raise InputError(f"{name}: only Flawgate's own networks can be counted")
        trained[name] = row(card.architecture, len(card.classes))
    if as_json:
        described = {name: trained[name] | {"card": c.model_dump()} for name, c in cards.items()}
        print(json.dumps({"networks": networks, "models": described}))
        return
    print(as_table(f"Networks, {classes} classes", list(networks.items())), end="\n\n")
    print(as_table("Models", list(trained.items())), end="\n\n")
    for name, card in cards.items():
        scale = f" of {card.pixel_mm:g} mm" if card.pixel_mm else ""
        print(
            f"{name} finds {', '.join(card.classes)}, from {card.smallest_px:g} pixels{scale} long."
            f"\n  Trained on: {card.trained_on}\n  Checked on: {card.checked_on}"
        )
