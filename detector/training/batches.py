"""Examples turned into batches of tensors."""

import signal
from collections.abc import Generator, Iterator, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from detector.arrays import FloatArray
from detector.labels import Example, Examples
from detector.training.objectives.objective import Objective

_POOL, _SHOWINGS = 600, 4


class Batches(IterableDataset[Sequence[FloatArray]]):
    """An endless, seeded stream of encoded examples."""

    def __init__(
        self, examples: Examples, objective: Objective, side: int, seed: Sequence[int]
    ) -> None:
        self._examples, self._objective, self._side, self._seed = examples, objective, side, seed

    def of(self, size: int, *, workers: int, pinned: bool) -> Generator[list[Tensor], None, None]:
        """Yield the counts and the objective's targets. Closing it stops the workers."""
        yield from DataLoader(
            self,
            size,
            num_workers=workers,
            collate_fn=_collate,
            pin_memory=pinned,
            worker_init_fn=_start_worker,
        )

    def __iter__(self) -> Iterator[Sequence[FloatArray]]:
        worker = get_worker_info()
        rng = np.random.default_rng([*self._seed, worker.id if worker else 0])
        for example in self._draw(rng):
            yield self._objective.encode(rng, example)

    def _draw(self, rng: np.random.Generator) -> Iterator[Example]:
        """Show a simulated example a few times, mirrored and far apart, since making it is slow."""
        pool: list[Example] = []
        while True:
            yield (example := self._examples.draw(rng, (self._side, self._side)))
            pool += [example] if self._examples.simulated else []
            if len(pool) > _POOL:
                del pool[0]
                for age in range(1, _SHOWINGS):
                    yield pool[-age * _POOL // (_SHOWINGS - 1)].mirrored(age - 1)


def _collate(encoded: list[Sequence[FloatArray]]) -> list[Tensor]:
    columns = zip(*encoded, strict=True)
    return [pad_sequence(list(map(torch.from_numpy, one)), batch_first=True) for one in columns]


def _start_worker(_: int) -> None:
    cv2.setNumThreads(0)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the loop decides what Ctrl-C means
