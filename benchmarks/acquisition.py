"""Receiving, correcting and gating 3072x3072 frames of 16 bits, with no network in the way."""

import itertools
import json
import multiprocessing
import threading
import time
from pathlib import Path

import numpy as np
import zmq

from adapters.sources.genicam.unpacking import FORMATS, unpack
from adapters.sources.settings import ZeroMqSettings
from agent.inspection.conditioning import Conditioner
from agent.values.frames import Frame, FrameId
from benchmarks.engine import frames_of
from detector.choices import Polarity
from detector.correction.bad_pixels import BadPixels
from detector.correction.calibration import UNIT_GAIN, Calibration, Maps, Technique
from detector.runtime.timing import times_ms
from flawgate.app.assembly.sources import open_source

SHAPE, FRAMES = (3072, 3072), 600


def send(pipe):
    """Be a panel's sender, in a process of its own."""
    frames = np.random.default_rng(0).integers(2**16, size=(4, *SHAPE), dtype=np.uint16)
    with zmq.Context() as context, context.socket(zmq.PUSH) as socket:
        socket.sndhwm = 4
        pipe.send(socket.bind_to_random_port("tcp://127.0.0.1"))
        for number in range(FRAMES + 1):
            header = {"sequence": number, "part": str(number), "shape": SHAPE, "dtype": "uint16"}
            socket.send_multipart([json.dumps(header).encode(), frames[number % 4]], copy=False)


def received_per_second(conditioner):
    """Count the frames that come out of the conditioner, and fail on any loss."""
    ours, theirs = multiprocessing.Pipe()
    (sender := multiprocessing.get_context("spawn").Process(target=send, args=[theirs])).start()
    settings = ZeroMqSettings(type="zeromq", address=f"tcp://127.0.0.1:{ours.recv()}")
    items = open_source(settings, Path()).stream(threading.Event())
    next(items)
    start = time.perf_counter()
    assert all(conditioner(item).pixels.shape == SHAPE for item in itertools.islice(items, FRAMES))
    rate = FRAMES / (time.perf_counter() - start)
    items.close()
    sender.join()
    return rate


def main():
    """Print the figures."""
    rng = np.random.default_rng(1)
    bad = rng.random(SHAPE) < 0.001
    bad[1000], bad[:, 2000] = True, True
    dark, gain = rng.normal(900, 50, SHAPE), rng.normal(UNIT_GAIN, 300, SHAPE)
    calibration = Calibration(Technique(), Maps(np.uint16(dark), np.uint16(gain), BadPixels(bad)))
    plain, correcting = (
        Conditioner(Polarity.VOIDS_BRIGHT, c, can_freeze=True) for c in (None, calibration)
    )
    print(f"received over ZeroMQ: {received_per_second(plain):.0f} a second")
    print(f"received and corrected: {received_per_second(correcting):.0f} a second")

    def report(name, run, inputs):
        median, p99 = np.percentile(times_ms(run, inputs, 2)[1:], [50, 99])
        print(f"{name}: {median:.2f} ms, p99 {p99:.2f} ms")

    welds = frames_of(SHAPE[0])
    burnt = [np.minimum(weld, np.uint16(np.median(weld))) for weld in welds]
    for name, some in (("corrected", welds), ("corrected, half burnt out", burnt)):
        report(name, correcting, [Frame(FrameId("A", None, 0), pixels, 0) for pixels in some])
    for form in FORMATS.values():
        data = memoryview(welds[0].tobytes())
        report(f"unpacked from {form.name}", lambda d, f=form: unpack(d, f, SHAPE, 0), [data])


if __name__ == "__main__":
    main()
