"""Running the examples that a recipe carries."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from agent.rules.judge import Judge
from agent.rules.quantities import Scale
from agent.rules.recipe import Example, Sample
from agent.values.scenes import Scene
from agent.values.verdicts import Outcome, Reason, outcome_of, worst_first
from detector.errors import InputError
from detector.indications import Indications
from detector.outlines import Outline

_CIRCLE = np.exp(2j * np.pi * np.arange(256) / 256)


@dataclass(frozen=True)
class JudgedExample:
    """What became of an example."""

    example: Example
    reasons: tuple[Reason, ...]

    @property
    def outcome(self) -> Outcome:
        """The verdict that it got."""
        return outcome_of(self.reasons)

    @property
    def passed(self) -> bool:
        """Whether that is the expected one, for the expected rule."""
        rules = {None, *(reason.breach.rule for reason in self.reasons if reason.breach)}
        return self.outcome == self.example.verdict and self.example.rule in rules


def run_examples(judge: Judge) -> Iterator[JudgedExample]:
    """Judge each one."""
    for number, example in enumerate(judge.recipe.examples, start=1):
        try:
            yield run_example(judge, example)
        except InputError as error:
            raise InputError(f'example {number} "{example.name}": {error}') from error


def run_example(judge: Judge, example: Example) -> JudgedExample:
    """Put the indications through the same zones and rules as a real part's."""
    first = next(iter(judge.settings))
    if unknown := {one.view or first for one in example.indications} - judge.settings.keys():
        raise InputError(f'there is no view "{min(unknown)}"')
    own = {key: value for key in ("wall", "weld_length") if (value := getattr(example, key))}
    settings = {
        name: replace(setting, view=setting.view.replace(**own))
        for name, setting in judge.settings.items()
    }
    scenes = []
    for name, setting in settings.items():
        samples = [one for one in example.indications if (one.view or first) == name]
        if strange := {one.name for one in samples}.difference(setting.card.classes):
            raise InputError(f'the model has no class "{min(strange)}"')
        rows = [(s, o) for s in samples for o in _outlines(s, Scale(setting.pixel_mm))]
        found = Indications.of_outlines(
            [s.name for s, _ in rows], [s.score for s, _ in rows], [outline for _, outline in rows]
        )
        scenes.append(setting.layout.place(Scene(name, found)))
    return JudgedExample(example, worst_first(Judge(judge.recipe, settings)(scenes)))


def _outlines(sample: Sample, scale: Scale) -> Iterator[Outline]:
    length, width = (scale.bound(one).px for one in (sample.length, sample.width or sample.length))
    centre = complex(*(scale.bound(one).px for one in sample.at or ()))
    pitch = scale.bound(sample.pitch).px if sample.pitch else 0
    turn = np.exp(-1j * math.radians(sample.angle_deg))
    ring = (_CIRCLE.real * length + 1j * _CIRCLE.imag * width) / 2 * turn + centre
    for number in range(sample.count):
        yield Outline(np.stack([ring.real + number * pitch, ring.imag], axis=1).astype(np.float32))
