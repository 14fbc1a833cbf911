"""Examples turned into batches of tensors, in worker processes."""

import signal
from collections.abc import Generator, Iterator

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from detector.labels import Example, Examples
from detector.training.targets import encode

_POOL, _SHOWINGS = 600, 4
_INVERTED = 0.12  # share shown as negatives, from which the network learns to notice polarity


def batches(
    examples: Examples, *, side: int, size: int, workers: int, seed: int, pinned: bool
) -> Generator[list[Tensor], None, None]:
    """Yield counts, the three `Targets` and the inversion flags, without end."""
    crops = _Crops(examples, side, seed)
    yield from DataLoader(
        crops, size, num_workers=workers, pin_memory=pinned, worker_init_fn=_start_worker
    )


def _start_worker(_: int) -> None:
    cv2.setNumThreads(0)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the loop decides what Ctrl-C means


class _Crops(IterableDataset[tuple[Tensor, ...]]):
    def __init__(self, examples: Examples, side: int, seed: int) -> None:
        self._examples, self._side, self._seed = examples, side, seed

    def __iter__(self) -> Iterator[tuple[Tensor, ...]]:
        worker = get_worker_info()
        rng = np.random.default_rng([self._seed, 1 + (worker.id if worker else 0)])
        for example in self._reused(rng):
            inverted = rng.random() < _INVERTED
            counts = (~example.pixels if inverted else example.pixels)[None].astype(np.float32, "C")
            targets = encode(example, self._examples.classes)
            yield tuple(map(torch.as_tensor, (counts, *targets, inverted)))

    def _reused(self, rng: np.random.Generator) -> Iterator[Example]:
        """Show each example a few times, mirrored and far apart: drawing one is the slow step."""
        pool: list[Example] = []
        while True:
            pool.append(self._examples.draw(rng, (self._side, self._side)))
            yield pool[-1]
            if len(pool) > _POOL:
                del pool[0]
                for age in range(1, _SHOWINGS):
                    yield pool[-age * _POOL // (_SHOWINGS - 1)].mirrored(age - 1)
