"""Choosing an engine, without loading the library of the other."""

import ctypes
import logging
import sys

from detector.choices import Device
from detector.errors import InputError
from detector.models.model import Model
from detector.runtime.engines.engine import Engine

logger = logging.getLogger(__name__)


def resolve(device: Device, model: Model | None = None) -> Device:
    """Turn `auto` into a real device and say why; refuse `cuda` where there is none."""
    if device is Device.CPU:
        return device
    obstacle = "an ONNX file runs on the CPU" if model and not model.weights else _cuda_obstacle()
    if obstacle and device is Device.CUDA:
        raise InputError(f'device is "cuda", but {obstacle}; mend that, or choose "cpu" or "auto"')
    chosen = Device.CPU if obstacle else Device.CUDA
    if device is Device.AUTO:
        logger.info('device "auto" chose %s: %s', chosen, obstacle or "a GPU is present")
    return chosen


def open_engine(model: Model, device: Device) -> Engine:
    """Load a model onto a device."""
    if resolve(device, model) is Device.CUDA:
        from detector.runtime.engines.cuda import CudaEngine

        return CudaEngine(model)
    from detector.runtime.engines.cpu import OpenVinoEngine

    return OpenVinoEngine(model)


def _cuda_obstacle() -> str | None:
    # Asking the driver first spares a PC with no GPU the seconds that torch takes to load.
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return "no NVIDIA driver is installed"
    import torch

    return None if torch.cuda.is_available() else f"torch {torch.__version__} sees no GPU"
