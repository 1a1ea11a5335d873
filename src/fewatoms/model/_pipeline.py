"""Loading samples and scoring them, a chunk at a time, here or on a cluster."""

import errno
import os
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from fewatoms._arrays import Array
from fewatoms._runtime.cache import PicklesFields
from fewatoms._runtime.cluster import spread
from fewatoms._runtime.progress import track
from fewatoms._runtime.threads import blocks
from fewatoms.encoders import Encoder
from fewatoms.encoders.pretrained import EncoderSpec
from fewatoms.errors import InputError
from fewatoms.model._reader import Loaded, PhotoReader, Reader
from fewatoms.scoring import Head, ResidualHead


@dataclass(frozen=True, eq=False)
class Pipeline(PicklesFields):
    """A reader and, if there is a head, the way on to scores. Each machine finds its own device."""

    reader: Reader
    device: str
    source: EncoderSpec | None = None  # of the original weights, while training
    encoder: Encoder | None = None
    head: Head | None = None

    @property
    def chunk_size(self) -> int:
        """Enough to keep the threads busy, and little enough to answer soon."""
        if isinstance(self.reader, PhotoReader):
            return 64
        return int(np.clip(2**22 // np.prod(self.reader.format.shape), 16, 1024))

    @cached_property
    def _placed(self) -> tuple[Reader, Encoder | None, Head | None]:
        reader, head, device = self.reader, self.head, self.device
        return (
            reader.on(device, self.source)
            if isinstance(reader, PhotoReader)
            else reader.on(device),
            self.encoder and self.encoder.on(device),
            head.on(device) if isinstance(head, ResidualHead) else head,
        )

    def _run_chunk(self, samples: Array | None) -> Loaded | None:
        if samples is None:
            return None
        reader, encoder, head = self._placed
        loaded = reader.load(samples, False)
        if encoder and head:
            return loaded._replace(samples=head.scores(encoder.encode(loaded.samples)))
        return loaded

    def run_chunks(
        self, chunks: Iterable[Array | None], scheduler: str | None
    ) -> Iterator[Loaded | None]:
        """In order. None passes through, to keep its place."""
        sent: deque[Array | None] = deque()

        def send(samples: Array | None) -> Array | None:
            sent.append(_with_absolute_paths(samples) if scheduler else samples)
            return sent[-1]

        for result in spread(Pipeline._run_chunk, self, map(send, chunks), scheduler):
            samples = sent.popleft()
            if scheduler and result and samples is not None:
                _require_shared_files(samples, result)
            yield result

    def run(self, samples: Array, scheduler: str | None, progress: bool | None) -> Loaded:
        chunks = [samples[rows] for rows in blocks(len(samples), self.chunk_size)]
        stage = "Classifying" if self.head else "Encoding photos"
        results = track(self.run_chunks(chunks, scheduler), len(chunks), stage, progress)
        return Loaded.joined(filter(None, results))


def _with_absolute_paths(samples: Array | None) -> Array | None:
    if samples is None or samples.dtype != object:
        return samples
    whole = (Path(s).absolute() if isinstance(s, str | os.PathLike) else s for s in samples)
    return np.fromiter(whole, object, len(samples))


def _require_shared_files(samples: Array, result: Loaded) -> None:
    """A file that only a worker cannot open is the cluster's fault, and no reason to skip it."""
    for row, cause in result.failures.items():
        is_unreached = cause in map(os.strerror, (errno.ENOENT, errno.EACCES))
        if is_unreached and os.access(samples[row], os.R_OK):
            raise InputError(
                f"A worker cannot read {samples[row]}: {cause}. Each must see the images under "
                "the same path as this machine does."
            )
