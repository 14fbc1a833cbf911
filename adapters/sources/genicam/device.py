"""One camera, as harvesters shows it."""

import ctypes
import logging
import math
from collections.abc import Callable
from typing import Any

from genicam import genapi, gentl
from harvesters.core import Callback, Harvester, ImageAcquirer, ParameterKey, ParameterSet

from adapters.sources.genicam.messages import CameraError, Taken
from adapters.sources.genicam.unpacking import FORMATS, unpack
from adapters.sources.settings import Feature, GenICamSettings
from detector.errors import InputError, InspectionError
from detector.images.limits import check_size

FAILURES = gentl.GenericException, genapi.GenericException

_NAMES = {"id": "id_", "serial": "serial_number", "name": "user_defined_name"}
_DETAILS = {"vendor": "vendor", "model": "model", "transport": "tl_type"}
_BUFFER_BYTES, _LEAST_BUFFERS, _MOST_BUFFERS = 128 * 2**20, 4, 16
_NONE = "the producer finds no device"
_WAIT_S = 0.002
_ROUNDING = 0.02  # a camera rounds a number such as the exposure time to its own steps


def discover(settings: GenICamSettings) -> tuple[Harvester, list[dict[str, str]]]:
    """Load the producer and list its devices."""
    quiet = logging.getLogger("harvesters")
    quiet.disabled = True
    producer = str(settings.producer.absolute())
    try:
        ctypes.CDLL(producer).GCInitLib  # noqa: B018 - harvesters would only list no device
    except (OSError, AttributeError) as error:
        problem = str(error).removeprefix(f"{producer}: ")
        raise InputError(f"{settings.producer}: is not a GenTL producer: {problem}") from error
    harvester = Harvester(config=ParameterSet({ParameterKey.LOGGER: quiet}))
    harvester.add_file(producer)
    harvester.update()
    return harvester, [
        {key: info.property_dict.get(name) or "" for key, name in (_NAMES | _DETAILS).items()}
        for info in harvester.device_info_list
    ]


def choose(devices: list[dict[str, str]], wanted: str | None) -> int:
    """Find the one device that is meant."""
    fitting = [n for n, one in enumerate(devices) if not wanted or wanted in map(one.get, _NAMES)]
    listed = ", ".join(f'"{device["id"]}"' for device in devices) or "none"
    if len(fitting) > 1:
        raise InputError(f"source.device: name one of {listed}")
    if not fitting:
        raise CameraError(f'"{wanted}" is not among its devices: {listed}' if wanted else _NONE)
    return fitting[0]


class _Flag(Callback):  # type: ignore[misc]
    raised = False

    def emit(self, context: object = None) -> None:
        self.raised = True


class OpenCamera:
    """An open camera, with its features set."""

    def __init__(self, harvester: Harvester, index: int, settings: GenICamSettings) -> None:
        plain = ParameterSet({ParameterKey.ENABLE_AUTO_CHUNK_DATA_UPDATE: False})
        self._acquirer = harvester.create(index, config=plain)
        self._nodes = self._acquirer.remote_device.node_map
        # A fetch gives None for a broken frame as for no frame. Only this tells them apart.
        self._incomplete = _Flag()
        self._acquirer.add_callback(ImageAcquirer.Events.INCOMPLETE_BUFFER, self._incomplete)
        for features in settings.features:
            for name, value in features.items():
                self._set(name, value)
        self.pixel_format = self._set_grey(any("PixelFormat" in some for some in settings.features))
        self._set_trigger(settings)
        pixels = self._nodes.Width.value * self._nodes.Height.value
        buffers = min(max(_BUFFER_BYTES // (2 * pixels), _LEAST_BUFFERS), _MOST_BUFFERS)
        self._acquirer.num_buffers = max(buffers, self._acquirer.min_num_buffers)

    def start(self) -> None:
        """Acquire into new, empty buffers."""
        self._acquirer.start()

    def stop(self) -> None:
        """End the acquisition, and throw away whatever it has not handed over."""
        self._acquirer.stop()

    def fire(self) -> None:
        """Send a software trigger."""
        self._nodes.TriggerSoftware.execute()

    def probe(self) -> None:
        """Read a register from the device itself, since a lost camera looks like an idle one."""
        self._nodes.Width.node.invalidate_node()
        self._nodes.Width.get_value(False, True)

    def fetch(self, order: int) -> Taken | None:
        """Wait a moment for a frame."""
        self._incomplete.raised = False
        if (buffer := self._acquirer.try_fetch(timeout=_WAIT_S, is_raw=True)) is None:
            return Taken(order, None, None, "came incomplete") if self._incomplete.raised else None
        # The buffer is overwritten once it is queued, and reading it after a stop is a crash.
        frame_id = _optional(lambda: buffer.frame_id, None)
        try:
            return Taken(order, frame_id, self._pixels(buffer))
        except InspectionError as error:
            return Taken(order, frame_id, None, f"is unusable: {error}")
        finally:
            buffer.parent.queue_buffer(buffer)

    def _pixels(self, buffer: Any) -> Any:
        if buffer.payload_type == gentl.PAYLOADTYPE_INFO_IDS.PAYLOAD_TYPE_MULTI_PART:
            image = buffer.parts[0]
            code, start, size = image.data_format, image.data_offset, image.data_size
            padding = _optional(lambda: image.x_padding, 0)
        else:
            image, start = buffer, _optional(lambda: buffer.image_offset, 0)
            code = _optional(lambda: buffer.pixel_format, self._nodes.PixelFormat.get_int_value())
            size = (_optional(lambda: buffer.size_filled, 0) or len(buffer.raw_buffer)) - start
            padding = _optional(lambda: buffer.padding_x, 0)
        # Some producers take any PixelFormat and deliver eight bits, which would lose faint flaws.
        if (form := FORMATS.get(code)) is None or form.name != self.pixel_format:
            came = form.name if form else f"format {code:#x}"
            raise InputError(f"source.features: {self.pixel_format} is set, but {came} comes")
        height = _optional(lambda: image.height, 0) or self._nodes.Height.value
        width = _optional(lambda: image.width, 0) or self._nodes.Width.value
        check_size(height, width)
        if 0 < (rows := _optional(lambda: image.delivered_image_height, 0)) < height:
            raise InspectionError(f"it has {rows} of its {height} rows")
        order = _optional(lambda: buffer.pixel_endianness, None)
        data = memoryview(buffer.raw_buffer)[start : start + size]
        big_endian = order == gentl.PIXELENDIANNESS_IDS.PIXELENDIANNESS_BIG
        return unpack(data, form, (height, width), padding, big_endian=big_endian)

    def _set_grey(self, stated: bool) -> str:
        """Unless a format is stated, take the deepest, whatever the last user left."""
        node, known = self._nodes.PixelFormat, [form.name for form in FORMATS.values()]
        offered = [name for name in known if name in node.symbolics]
        if offered and not stated and genapi.is_writable(node):
            self._set("PixelFormat", offered[0])
        if node.value not in known:
            raise InputError(f"source.features: PixelFormat must be one of {', '.join(known)}")
        return str(node.value)

    def _set_trigger(self, settings: GenICamSettings) -> None:
        for name, value in (("AcquisitionMode", "Continuous"), ("TriggerSelector", "FrameStart")):
            if self._has(name) and value in getattr(self._nodes, name).symbolics:
                self._set(name, value)
        if settings.trigger != "free-run":
            self._set("TriggerMode", "On")
            self._set("TriggerSource", settings.line or "Software")
        elif self._has("TriggerMode"):
            self._set("TriggerMode", "Off")

    def _has(self, name: str) -> bool:
        return bool(self._nodes.has_node(name) and genapi.is_available(getattr(self._nodes, name)))

    def _set(self, name: str, value: Feature) -> None:
        """Set a feature and read it back, since a camera may quietly take another value."""
        if not self._has(name):
            raise InputError(f"source: the camera has no feature {name}")
        node = getattr(self._nodes, name)
        try:
            if isinstance(node, genapi.ICommand):
                if value is not True:
                    raise InputError(f"source.features: {name} is a command; write {name} = true")
                node.execute()
                return
            if not (genapi.is_readable(node) and node.value == value):
                node.value = float(value) if isinstance(node, genapi.IFloat) else value
        except (genapi.GenericException, TypeError, ValueError) as error:
            self.probe()  # it may have failed only because the camera is gone
            raise InputError(f"source: {name} = {value!r} is refused: {_allowed(node)}") from error
        taken = node.value if genapi.is_readable(node) else value
        rounded = isinstance(taken, float) and math.isclose(taken, float(value), rel_tol=_ROUNDING)
        if taken != value and not rounded:
            raise InputError(f"source: {name} was set to {value!r}, but the camera took {taken!r}")


def _allowed(node: Any) -> str:
    if not genapi.is_writable(node):
        return "it cannot be written at this point"
    if isinstance(node, genapi.IEnumeration):
        return f"it takes {', '.join(node.symbolics)}"
    if isinstance(node, genapi.IInteger):
        return f"it takes whole numbers from {node.min} to {node.max}, in steps of {node.inc}"
    if isinstance(node, genapi.IFloat):
        return f"it takes {node.min:g} to {node.max:g}"
    return "it takes another type of value"


def _optional[T](read: Callable[[], T], otherwise: T) -> T:
    """Ask for a detail of a buffer that a producer need not supply."""
    try:
        return read()
    except gentl.GenericException:
        return otherwise
