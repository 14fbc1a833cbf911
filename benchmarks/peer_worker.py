"""The peer's side of `benchmarks.peer`. It runs in the peer's own environment, never in ours.

It exports YOLO26n to OpenVINO INT8, then times `predict` for each number of seconds that it reads.
"""

import json
import sys
import time
from pathlib import Path

answers, sys.stdout = sys.stdout, sys.stderr

import cv2  # noqa: E402
import ultralytics  # noqa: E402

frames = [cv2.imread(path) for path in sorted(Path("images").iterdir())]
data = {"path": str(Path.cwd()), "train": "images", "val": "images", "names": list("abcde")}
Path("data.yaml").write_text(json.dumps(data))
# Random weights cost the same time as trained ones, and need no download.
exported = ultralytics.YOLO("yolo26n.yaml").export(format="openvino", int8=True, data="data.yaml")
model = ultralytics.YOLO(exported, task="detect")
for frame in frames:
    model.predict(frame, verbose=False)
print(f"Ultralytics {ultralytics.__version__} YOLO26n, OpenVINO INT8", file=answers, flush=True)

for line in sys.stdin:
    times, end = [], time.perf_counter() + float(line)
    while (start := time.perf_counter()) < end:
        model.predict(frames[len(times) % len(frames)], verbose=False)
        times.append(1000 * (time.perf_counter() - start))
    print(json.dumps(times), file=answers, flush=True)
