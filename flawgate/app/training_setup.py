"""From the folders that `train` is given to its data, and to the model that it starts from."""

import logging
from pathlib import Path

from detector.choices import Device, Polarity
from detector.data.dataset import load_good, load_items
from detector.errors import InputError
from detector.models.model import Model
from detector.runtime.detector import Detector
from detector.runtime.engines.select import open_engine
from detector.synthesis.likeness import likest_simulator
from detector.synthesis.simulator import SIMULATORS, Simulator
from detector.training.aliases import find_aliases
from detector.training.preset import Preset
from detector.training.suspects import without_suspects
from detector.training.training_data import TrainingData

logger = logging.getLogger(__name__)

_SIMULATED = "simulated:"


class TrainingSetup:
    """The user's images, read once, and the sort of part that they show."""

    def __init__(
        self,
        data: str | None,
        good: Path | None,
        start: Model | None,
        polarity: Polarity,
        *,
        unlabelled_are_sound: bool,
    ) -> None:
        if not data and not good:
            raise InputError("give a folder of labelled images, or --good and one of good parts")
        self._folder = Path(data) if data and not data.startswith(_SIMULATED) else None
        self._good_folder = good
        self._labelled = (
            load_items(self._folder, polarity, unlabelled_are_sound=unlabelled_are_sound)
            if self._folder
            else []
        )
        self._good = load_good(good, polarity) if good else []
        self._simulator = self._choose_simulator(data, start)

    def usual_start(self) -> Model | None:
        """Pick the bundled model for this sort of part. The simulator alone starts from nothing."""
        if not (self._labelled or self._good):
            return None
        name = self._simulator.name
        logger.info('starting from the bundled model "%s"; --from chooses another', name)
        return Model.load(name)

    def data(
        self, preset: Preset, hold_out: float, device: Device, seed: int, *, rehearse: bool
    ) -> TrainingData:
        """Split and mix the images. With `rehearse`, simulated parts go with labelled ones."""
        good = self._good_folder and self._of_good(self._good_folder, preset, device, seed)
        if not self._folder:
            return good or TrainingData.simulated(self._simulator, preset, seed)
        name = self._folder.resolve().name
        labelled = TrainingData.labelled(name, self._labelled, preset, hold_out, seed)
        if good:
            return labelled.mixed_with(good)
        if not rehearse:
            return labelled
        aliases = find_aliases(self._bundled(device), labelled.sample)
        return labelled.rehearsing(self._simulator, aliases)

    def _bundled(self, device: Device) -> Detector:
        model = Model.load(self._simulator.name)
        return Detector(open_engine(model, device), model.card, floor=model.card.review_score)

    def _of_good(self, folder: Path, preset: Preset, device: Device, seed: int) -> TrainingData:
        images = without_suspects(self._good, self._bundled(device))
        return TrainingData.good(
            folder.resolve().name, self._good, images, self._simulator, preset, seed
        )

    def _choose_simulator(self, data: str | None, start: Model | None) -> Simulator:
        if data and not self._folder:
            if simulator := SIMULATORS.get(data.removeprefix(_SIMULATED)):
                return simulator
            raise InputError(
                f"{data}: the simulators are {', '.join(_SIMULATED + n for n in SIMULATORS)}"
            )
        for simulator in SIMULATORS.values():
            if start and set(simulator.classes) <= set(start.card.classes):
                return simulator
        return likest_simulator([item.example.pixels for item in [*self._labelled, *self._good]])
