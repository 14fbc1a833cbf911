"""Writing a commented cell and recipe, with a few simulated images."""

from pathlib import Path

import cv2
import numpy as np

from detector.errors import InputError
from detector.synthesis.simulator import WeldSimulator

_SAMPLES = {"sound-1": False, "sound-2": False, "flawed-1": True, "flawed-2": True}


def write_new_cell(folder: Path) -> Path:
    """Give the folder that the cell takes its images from."""
    templates = sorted(Path(__file__).with_name("templates").glob("*.toml"))
    if taken := [folder / t.name for t in templates if (folder / t.name).exists()]:
        raise InputError(f"{taken[0]}: exists already; choose another folder")
    (images := folder / "images").mkdir(parents=True, exist_ok=True)
    for template in templates:
        template.copy_into(folder)
    if not any(images.iterdir()):
        rng, simulator = np.random.default_rng(1), WeldSimulator()
        for name, flawed in _SAMPLES.items():
            pixels = simulator.part(rng, (640, 640), flawed=flawed).pixels
            cv2.imencode(".png", pixels)[1].tofile(images / f"simulated-{name}.png")
    return images
