"""What a filmed view's recipe asks, in pixels."""

from dataclasses import dataclass

from agent.rules.judge import Judge
from agent.rules.layout import Layout
from agent.rules.quantities import RELATIVE, Bound
from agent.rules.rule import Measure

_LONG_FLAW_PX = 250  # on which a gap is reckoned that is relative to a flaw's length


@dataclass(frozen=True)
class FilmPlan:
    """With neither rate of travel, the images show it."""

    view: str
    layout: Layout
    pixel: Bound
    """One pixel, in the unit that places are told in."""
    moves_deg: float | None
    px_a_frame: float | None
    px_a_count: float | None
    weld_px: float | None
    section_px: float | None
    reach_px: float
    """The longest window or gap of any rule. A section waits until so much more has passed."""


def plan_film(name: str, judge: Judge, average: int = 1) -> FilmPlan | None:
    """Give None for a view of still frames."""
    setting, checks = judge.settings[name], judge.checks_in(name)
    if not (travel := (view := setting.view).travel):
        return None
    speed_px = setting.px("travel.speed", travel.speed)
    reaches = [
        bound.px * (_LONG_FLAW_PX if bound.unit in RELATIVE else 1)
        for check in checks
        for bound in (
            *(check.within, check.square, check.group_gap),
            *map(check.limits.get, (Measure.SPACING, Measure.SPAN)),
        )
        if bound
    ]
    return FilmPlan(
        name,
        setting.layout,
        checks[0].pixel,
        view.along_deg,
        speed_px * average / travel.frame_rate if speed_px and travel.frame_rate else None,
        setting.px("travel.encoder_step", travel.encoder_step),
        setting.px("weld_length", view.weld_length),
        setting.px("travel.section", travel.section),
        max(reaches, default=0),
    )
