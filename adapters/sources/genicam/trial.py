"""A first look at a producer and its first device."""

from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from adapters.sources.genicam.messages import CameraError, DeviceList, Opened, Order, Purpose, Taken
from adapters.sources.genicam.process import CameraProcess, check_installation
from adapters.sources.genicam.source import lost_between
from adapters.sources.settings import GenICamSettings
from detector.arrays import Shape
from detector.errors import InputError

_MOST_BROKEN = 50


@dataclass
class Attempt:
    """How far it got."""

    devices: list[dict[str, str]] = field(default_factory=list)
    frames: int = 0
    lost: int = 0
    shape: Shape | None = None
    pixel_format: str | None = None
    problem: str | None = None


def find_device(settings: GenICamSettings) -> str:
    """Give the id of the device that the settings name, without opening it."""
    check_installation(settings)
    with closing(CameraProcess(settings, Purpose.NONE)) as camera:
        try:
            while not isinstance(report := camera.receive(0.1), Opened):
                pass
        except CameraError as error:
            raise InputError(f"{error}; check its power and cable, and source.device") from error
    return report.device_id


def try_producer(producer: Path, frames: int) -> Attempt:
    """Take some whole frames in a free run."""
    check_installation(settings := GenICamSettings(type="genicam", producer=producer))
    trial, expected = Attempt(), None
    with closing(CameraProcess(settings, Purpose.FIRST)) as camera:
        while trial.frames < frames and not trial.problem:
            try:
                report = camera.receive(0.1)
            except CameraError as error:
                trial.problem = f"{error}; check the power, the cable and that nothing else uses it"
                break
            match report:
                case DeviceList(devices):
                    trial.devices = devices
                case Opened():
                    trial.pixel_format = report.pixel_format
                    camera.order(Order(1, frames=None))
                case Taken(pixels=None):
                    trial.lost, expected = trial.lost + 1, None
                    if trial.lost > _MOST_BROKEN:
                        trial.problem = f"frame after frame {report.problem}; check the link"
                case Taken(_, frame_id, pixels) if pixels is not None:
                    trial.frames, trial.shape = trial.frames + 1, pixels.shape
                    trial.lost += lost_between(expected, frame_id)
                    expected = None if frame_id is None else frame_id + 1
    return trial
