"""From images or vectors as users give them to the samples that a method works on."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from fewatoms._arrays import Array, Bools, Floats
from fewatoms._runtime.cache import Cache
from fewatoms.data import (
    SKETCH_LENGTH,
    Failures,
    ImageFormat,
    PhotoFormat,
    Samples,
    VectorFormat,
    content_hash,
    fingerprints,
    held_in_memory,
    read_each,
    sketch,
)
from fewatoms.encoders import NetworkEncoder
from fewatoms.encoders.pretrained import EncoderSpec, PretrainedEncoder
from fewatoms.errors import InputError

Format = ImageFormat | PhotoFormat | VectorFormat
Known = Mapping[int, tuple[Floats, Array]]  # by fingerprint: a sample, and its sketch if it has one

_VECTORS = Cache("vectors", max_bytes=2**30, n_folders=256)
# Raise this with any change to how a photo is decoded or sketched.
_READING = 3


class Loaded(NamedTuple):
    """A row that failed is all zeros."""

    samples: Floats
    failures: Failures
    fingerprints: Array
    sketches: Array  # with no columns, for vectors

    @property
    def readable(self) -> Bools:
        return ~np.isin(np.arange(len(self.samples)), list(self.failures))

    @classmethod
    def joined(cls, parts: Iterable["Loaded"]) -> "Loaded":
        samples, failures, prints, sketches = zip(*parts, strict=True)
        starts = accumulate(map(len, samples), initial=0)
        failed = {
            start + row: cause
            for start, own in zip(starts, failures, strict=False)
            for row, cause in own.items()
        }
        return cls(np.concatenate(samples), failed, *map(np.concatenate, (prints, sketches)))


@dataclass(frozen=True, eq=False)
class PlainReader:
    """Images at one working size, or vectors."""

    format: ImageFormat | VectorFormat
    reads_photos: bool
    learned: NetworkEncoder | None = None  # an autoencoder that the samples then pass through

    @property
    def sample_shape(self) -> tuple[int, ...]:
        return (self.learned.n_features(self.format.shape),) if self.learned else self.format.shape

    def __str__(self) -> str:
        return f"{self.format}, by an autoencoder" if self.learned else str(self.format)

    def on(self, device: str) -> "PlainReader":
        return replace(self, learned=self.learned and self.learned.on(device))

    def load(self, samples: Samples, progress: bool | None, known: Known | None = None) -> Loaded:
        loaded = self.identify(*self.format.load(samples, progress))
        return (
            loaded._replace(samples=self.learned.encode(loaded.samples)) if self.learned else loaded
        )

    def fingerprint(self, sample: Any) -> int | None:
        """None if it cannot be read."""
        loaded, failures = self.format.load([sample])
        return None if failures else int(fingerprints(loaded)[0])

    def identify(self, samples: Floats, failures: Failures) -> Loaded:
        sketches = np.empty((len(samples), 0), np.uint8)
        if samples.ndim == 4:
            sketches = sketch(samples, self.reads_photos)
        return Loaded(samples, failures, fingerprints(samples), sketches)


@dataclass(frozen=True, eq=False)
class PhotoReader:
    """Photos as a pretrained encoder's vectors. Each thread holds one photo at a time."""

    format: PhotoFormat
    pretrained: PretrainedEncoder
    keeps_views: bool  # and colour; otherwise a sample is the mean of the views
    reads_photos = True

    @property
    def sample_shape(self) -> tuple[int, ...]:
        return (self.pretrained.n_features if self.keeps_views else self.pretrained.width,)

    def __str__(self) -> str:
        averaged = ", averaged" if self.pretrained.spec.n_vectors > 1 else ""
        return f"{self.pretrained}{' and colour' if self.keeps_views else averaged}"

    def on(self, device: str, source: EncoderSpec | None = None) -> "PhotoReader":
        return replace(self, pretrained=self.pretrained.on(device, source))

    def fingerprint(self, sample: Any) -> int | None:
        with suppress(InputError):
            return _shortened(content_hash(sample))
        return None

    def load(self, samples: Samples, progress: bool | None, known: Known | None = None) -> Loaded:
        """Encodes only the photos that are neither ``known`` nor in the cache."""
        vectors = np.zeros((len(samples), *self.sample_shape), np.float32)
        prints = np.zeros(len(samples), "<u8")
        sketches = np.zeros((len(samples), SKETCH_LENGTH), np.uint8)
        preprocessing = self.pretrained.identity + repr((_READING, self.format)).encode()

        waiting: list[tuple[int, bytes | None, Floats]] = []  # for an accelerator

        def load(row: int) -> None:
            is_file = isinstance(samples[row], str | os.PathLike)
            source = held_in_memory(samples[row]) if is_file else samples[row]
            content = content_hash(source)
            prints[row] = fingerprint = _shortened(content)
            # An image that was passed in memory, as an upload is, must leave no trace on disk.
            key = preprocessing + content if is_file else None
            if found := (known or {}).get(fingerprint):
                vectors[row], own = found
                if len(own) != SKETCH_LENGTH:
                    own = sketch(self.format.read(source)[None], is_photo=True)
                sketches[row] = own
                return
            if key and (entry := _VECTORS.get(key)):
                sketches[row] = np.frombuffer(entry[:SKETCH_LENGTH], np.uint8)
                take(row, np.frombuffer(entry[SKETCH_LENGTH:], "<f4"))
                return
            image = self.format.read(source)
            if isinstance(source, str | os.PathLike) and content_hash(source) != content:
                raise InputError("it changed while it was being read")
            sketches[row] = sketch(image[None], is_photo=True)
            if self.pretrained.run_batch:
                waiting.append((row, key, image))
            else:
                keep(row, key, self.pretrained.run(image))

        def encode_waiting() -> None:
            if waiting and (run_batch := self.pretrained.run_batch):
                found = run_batch([image for *_, image in waiting])
                for (row, key, _), vector in zip(waiting, found, strict=True):
                    keep(row, key, vector)
                waiting.clear()

        def keep(row: int, key: bytes | None, vector: Floats) -> None:
            if key:
                _VECTORS.put(key, sketches[row].tobytes() + vector.astype("<f4").tobytes())
            take(row, vector)

        def take(row: int, vector: Floats) -> None:
            vectors[row] = vector if self.keeps_views else self.pretrained.mean_of_views(vector)

        _, failures = read_each(load, len(samples), "Encoding photos", progress, encode_waiting)
        return Loaded(vectors, failures, prints, sketches)


def _shortened(content: bytes) -> int:
    return int.from_bytes(content[:8], "little")


Reader = PlainReader | PhotoReader
