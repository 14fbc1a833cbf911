"""The peer's side of `benchmarks.peer`. It runs in the peer's own environment, never in ours.

It reads the name and arguments of a function from each line, and answers with its result.
Random weights cost the same time as trained ones, and need no download.
"""

import functools
import itertools
import json
import math
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

answers, sys.stdout = sys.stdout, sys.stderr

import cv2  # noqa: E402
import ultralytics  # noqa: E402

EXPORTS = Path(sys.prefix, "exports")
TILE, OVERLAP = 640, 0.2


def export(network, side, precision, images):
    """Give the folder of an OpenVINO model, which is kept for the next run."""
    if not (kept := EXPORTS / f"{network}-{side}-{precision}_openvino_model").exists():
        how = {"int8": True, "data": _data_file(images)} if precision == "int8" else {}
        made = ultralytics.YOLO(f"{network}.yaml").export(format="openvino", imgsz=side, **how)
        EXPORTS.mkdir(exist_ok=True)
        shutil.move(made, kept)
    return str(kept)


def predict_ms(network, side, precision, images, seconds):
    """Time `predict` on whole frames in memory."""
    return _median_ms(_predictor(network, side, precision, images), images, seconds)


def tiled_ms(images, tiles, seconds):
    """Time `predict` on overlapping tiles. Joining their boxes is left out."""
    predict = _predictor("yolo26n", TILE, "int8", tiles)

    def run(frame):
        count = 1 + math.ceil((len(frame) - TILE) / (TILE * (1 - OVERLAP)))
        starts = [n * (len(frame) - TILE) // (count - 1) for n in range(count)]
        for top, left in itertools.product(starts, starts):
            predict(frame[top : top + TILE, left : left + TILE])

    return _median_ms(run, images, seconds)


def sahi_ms(images, tiles, seconds):
    """Time SAHI on the same tiles, without its further pass over the whole frame."""
    from sahi import AutoDetectionModel
    from sahi.predict import get_sliced_prediction

    path = export("yolo26n", TILE, "int8", tiles)
    model = AutoDetectionModel.from_pretrained("ultralytics", path, device="cpu")
    how = {"slice_height": TILE, "slice_width": TILE, "perform_standard_pred": False, "verbose": 0}
    return _median_ms(lambda frame: get_sliced_prediction(frame, model, **how), images, seconds)


def files_a_second(folder, images):
    """Let `predict` work through a folder."""
    predict = _predictor("yolo26n", TILE, "int8", images)
    times = [time.perf_counter() for _ in predict(folder, stream=True)]
    return (len(times) - 1) / (times[-1] - times[0])


def gpu_frames_a_second(images, seconds):
    """Try half precision at several batches, and give the best rate."""
    model, frames = ultralytics.YOLO("yolo26n.yaml"), _frames(images)

    def rate(size):
        batch = list(itertools.islice(itertools.cycle(frames), size))
        how = {"device": 0, "half": True, "verbose": False}
        return 1000 * size / _median_ms(lambda _: model.predict(batch, **how), images, seconds)

    return max(map(rate, (1, 4, 16, 64)))


def trained_a_second(images, side, batch):
    """Train for two epochs, and time the second."""
    model, times = ultralytics.YOLO("yolo26n.yaml"), []
    for event in ("on_train_epoch_start", "on_train_epoch_end"):
        model.add_callback(event, lambda _: times.append(time.perf_counter()))
    how = {"imgsz": side, "batch": batch, "device": "cpu", "cache": "ram", "plots": False}
    model.train(
        data=_data_file(images), epochs=2, val=False, project=tempfile.mkdtemp(dir="."), **how
    )
    return len(_frames(images)) / (times[3] - times[2])


@functools.cache
def _predictor(network, side, precision, images):
    import openvino

    path = export(network, side, "int8" if precision == "int8" else "float", images)
    predict = ultralytics.YOLO(path, task="detect").predict
    predict = functools.partial(predict, imgsz=side, device="cpu", verbose=False)
    compile_model = openvino.Core.compile_model

    def compile_as_asked(core, *arguments, **options):
        if precision == "f32":  # `predict` leaves it to OpenVINO, which would choose bfloat16
            core.set_property("CPU", {"INFERENCE_PRECISION_HINT": "f32"})
        return compile_model(core, *arguments, **options)

    with mock.patch.object(openvino.Core, "compile_model", compile_as_asked):
        predict(_frames(images)[0])
    return predict


@functools.cache
def _frames(images):
    return [cv2.imread(path) for path in sorted(Path(images).glob("*.png"))]


def _data_file(images):
    data = {"path": images, "train": ".", "val": ".", "names": list("abcde")}
    Path("data.yaml").write_text(json.dumps(data))
    return "data.yaml"


def _median_ms(run, images, seconds):
    run((frames := _frames(images))[0])
    times, end = [], time.perf_counter() + seconds
    while (start := time.perf_counter()) < end:
        run(frames[len(times) % len(frames)])
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


for line in sys.stdin:
    name, *arguments = json.loads(line)
    print(json.dumps(globals()[name](*arguments)), file=answers, flush=True)
