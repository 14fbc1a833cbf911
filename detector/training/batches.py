"""Examples turned into batches of tensors."""

import signal
import sys
from collections.abc import Generator, Iterator, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, IterableDataset, default_collate, get_worker_info

from detector.labels import Examples
from detector.models.objectives.objective import Encoded, Objective


class Batches(IterableDataset[Encoded]):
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
            # Any other start loads torch again in each worker, and copies every image to it.
            multiprocessing_context="fork" if workers and sys.platform == "linux" else None,
        )

    def __iter__(self) -> Iterator[Encoded]:
        worker = get_worker_info()
        rng = np.random.default_rng([*self._seed, worker.id if worker else 0])
        while True:
            yield self._objective.encode(rng, self._examples.draw(rng, (self._side, self._side)))


def _collate(encoded: list[Encoded]) -> list[Tensor]:
    columns = zip(*encoded, strict=True)
    return [_stack(list(map(torch.from_numpy, one))) for one in columns]


def _stack(tensors: list[Tensor]) -> Tensor:
    if all(len(one) == len(tensors[0]) for one in tensors):
        stacked: Tensor = default_collate(tensors)  # straight into memory that the trainer shares
        return stacked
    return pad_sequence(tensors, batch_first=True)


def _start_worker(_: int) -> None:
    cv2.setNumThreads(0)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the loop decides what Ctrl-C means
