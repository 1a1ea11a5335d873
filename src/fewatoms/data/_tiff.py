"""TIFF files as tifffile reads them: any bit depth, several channels, and stacks of planes."""

import io
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags

from fewatoms._arrays import Array
from fewatoms.data._channels import Choice, Layout
from fewatoms.data._high_bit_depth import declared_bits
from fewatoms.data._image_files import ImageFile
from fewatoms.data._pixel_limit import require_pixel_limit
from fewatoms.data._strips import strips

_READ_BYTES = 2**24  # of a compressed TIFF at a time
_MAX_PAGES, _MAX_STACK_PIXELS = 10**5, 2**33
_MAX_BANDS_LAST = 16
_IMAGE_DEPTH = 32997  # the tag of a page that is a volume


def may_hold_more(image: Any) -> bool:
    """Whether a TIFF may have pages, bands or signs that Pillow, which opened it, leaves out."""
    tags, names = image.tag_v2, ExifTags.Base
    description = str(tags.get(names.ImageDescription, ""))
    return bool(
        image.is_animated
        or _IMAGE_DEPTH in tags
        or tags.get(names.SamplesPerPixel, 1) > len(image.getbands())
        or np.max(tags.get(names.SampleFormat, 1)) > 1
        or "\nimages=" in description  # These two may list only their first page.
        or '"truncated": true' in description
    )


class Tiff:
    """A TIFF's main image, without thumbnails and pyramid levels. Only ``read`` decodes it."""

    def __init__(self, file: ImageFile, as_format_1: bool = False) -> None:
        """``as_format_1`` takes the first page alone, and no band beside red, green and blue."""
        self._file, self._as_format_1 = file, as_format_1
        with _opened(file) as tiff:
            pages = _Pages(tiff, as_format_1)
            page, (n_planes, n_channel_pages) = pages.first, pages.grid.shape
            self.size, n_bands = pages.shape[:2], pages.shape[2]
            require_pixel_limit(math.prod(self.size))
            if pages.grid.size * math.prod(self.size) > _MAX_STACK_PIXELS:
                raise ValueError("this stack has over 8 gigapixels; reduce it first")
            self._starts_the_file = page.offset == tiff.pages.first.offset
            self.orientation = int(page.tags.valueof("Orientation", 1))
            self._kind = _kind(page, is_measured=tiff.is_imagej or n_channel_pages > 1)
            extras = [getattr(each, "name", "") for each in page.extrasamples]
            self._depth, self._dtype = int(np.max(page.bitspersample)), np.dtype(page.dtype)
            # A stored strip or tile is unpacked whole before it is copied in, and may be the page.
            n_values = math.prod(pages.shape) + math.prod(page.chunks)
            self._may_hold_nan = "nan" in str(page.tags.valueof("GDAL_NODATA")).lower()
            in_ome = re.search(r' SignificantBits="(1[0-5])"', tiff.ome_metadata or "")

        opacity = None
        if n_channel_pages == 1:
            alphas = [at for at, name in enumerate(extras) if name.endswith("ALPHA")]
            opacity = n_bands - len(extras) + alphas[0] if alphas else None
        self._multiplier = opacity if "ASSOCALPHA" in extras else None
        if self._kind == "PALETTE":
            n_bands, opacity = 3, None
        elif as_format_1 and self._kind == "RGB":
            n_bands, opacity = (4, 3) if opacity == 3 else (3, None)
        self._n_bands = n_bands
        self.layout = Layout(n_channel_pages * n_bands, opacity, n_planes)
        self.is_8_bit = self._dtype in (np.uint8, np.bool_) or self._kind == "PALETTE"
        depth = int(in_ome[1]) if in_ome and self._depth == 16 else self._depth
        self.bits = declared_bits(depth) if self._dtype.kind == "u" else 0
        self.n_bytes = n_values * self._dtype.itemsize
        if n_planes > 1 or n_channel_pages > 1 or n_bands > 4 or self._kind == "PALETTE":
            self.n_bytes += 3 * math.prod(self.size) * (2 * self._dtype.itemsize + 4)

    @classmethod
    def open(cls, file: ImageFile, as_format_1: bool = False) -> "Tiff | None":
        """None if this is no TIFF."""
        import tifffile

        try:
            return cls(file, as_format_1)
        except tifffile.TiffFileError:
            return None

    def holds_more_than(self, image: Any) -> bool:
        """Whether Pillow's ``image`` of the same file would leave something out, or misread it."""
        has_more_bands = self.layout.n_channels > len(image.getbands()) and self._kind != "PALETTE"
        is_other_image = self.layout.n_planes > 1 or not self._starts_the_file
        return has_more_bands or is_other_image or self._dtype.kind == "i"

    def read(self, choice: Choice) -> Array:
        """The chosen channels and planes, which may not be upright."""
        if self._kind not in ("MINISBLACK", "MINISWHITE", "RGB", "PALETTE"):
            raise ValueError("this TIFF is not plain grey or RGB; convert it to one")
        layout = self.layout.seen_by(choice)
        channels, planes = layout.channels(choice), layout.planes(choice)
        with _opened(self._file) as tiff:
            pages = _Pages(tiff, self._as_format_1)
            grid = pages.grid.reshape(layout.n_planes, -1)
            total = self._plane(pages, grid[planes[0]], channels)
            dtype = total.dtype
            if choice.plane == "mean" and len(planes) > 1:
                total = total.astype(np.result_type(dtype, np.float32))
            combine = np.add if choice.plane == "mean" else np.maximum
            for plane in planes[1:]:
                combine(total, self._plane(pages, grid[plane], channels), out=total)
        if choice.plane == "mean" and len(planes) > 1:
            total /= len(planes)
            total = total if dtype.kind == "f" else np.rint(total, out=total).astype(dtype)
        if self.bits and int(total.max()) >= 2**self.bits:  # The camera shifted its bits up.
            self.bits = 0
        if self._may_hold_nan and dtype.kind == "f" and not self._as_format_1:
            for rows in strips(total.shape):  # NaN becomes a no-data value like any other.
                total[rows][np.isnan(total[rows])] = max(np.finfo(dtype).min.item(), -1e38)
        return total

    def _plane(self, pages: "_Pages", row: Array, channels: list[int]) -> Array:
        """These channels of the plane whose pages are ``row``."""
        if len(row) == 1:
            values = self._page(pages, row[0])
            is_prefix = channels == list(range(len(channels)))
            return values[..., : len(channels)] if is_prefix else values[..., channels]
        places = [divmod(channel, self._n_bands) for channel in channels]
        return np.dstack([self._page(pages, row[page])[..., band] for page, band in places])

    def _page(self, pages: "_Pages", number: int) -> Array:
        values = pages.read(number)
        if self._kind == "PALETTE":
            return np.asarray((pages.first.colormap.T >> 8).astype(np.uint8)[values[..., 0]])
        full = 1 if values.dtype.kind == "f" else 2**self._depth - 1
        if self._depth == 1 or (self._depth < 8 and not self._as_format_1):
            levels = np.linspace(0, 255, full + 1).round().astype(np.uint8)
            values, full = levels[values.view(np.uint8)], 255
        for rows in strips(values.shape):
            colours = values[rows, :, : self._multiplier or self.layout.opacity]
            if self._kind == "MINISWHITE":
                colours[...] = full - colours
            if self._multiplier:
                opacity = values[rows, :, self._multiplier, None] / np.float32(full)
                colours[...] = np.minimum(colours / np.where(opacity > 0, opacity, 1), full)
        return values


def _kind(page: Any, is_measured: bool) -> str:
    """How to take the decoded values, by the TIFF's name for it."""
    kind = str(getattr(page.photometric, "name", ""))
    if kind == "YCBCR" and "JPEG" in getattr(page.compression, "name", ""):
        return "RGB"
    if kind == "PALETTE" and is_measured:  # A microscope's palette only tints a channel.
        return "MINISBLACK"
    return "" if kind == "MINISWHITE" and page.dtype.kind not in "ub" else kind


class _Pages:
    """The pages of an open TIFF's main image, numbered in a ``grid`` of (planes, channels)."""

    def __init__(self, tiff: Any, first_only: bool) -> None:
        self._series = [] if first_only else _main_series(tiff)
        self.first = self._series[0].keyframe if self._series else tiff.pages.first
        page = self.first
        self.shape = (page.imagelength, page.imagewidth, page.samplesperpixel)
        self.grid = np.zeros((1, 1), int)
        self._has_bands_last = bool(self._series) and _has_bands_last(self._series[0])
        if self._has_bands_last:
            self.shape = self._series[0].shape
        elif self._series:
            counts = [each.size // each.keyframe.size * page.imagedepth for each in self._series]
            if sum(counts) > _MAX_PAGES:
                raise ValueError(f"this stack has over {_MAX_PAGES:,} pages; reduce it first")
            self._starts = np.cumsum([0, *counts])
            self.grid = _grid(self._series[0], counts[0])
            if len(counts) > 1:
                n_channels = self.grid.shape[1] if len(set(counts)) == 1 else 1
                grids = [self.grid + start for start in self._starts[:-1]]
                self.grid = np.vstack(grids) if n_channels > 1 else np.arange(sum(counts))[:, None]

    def read(self, number: int) -> Array:
        """(height, width, bands)."""
        if self._has_bands_last:
            return np.asarray(self._series[0].asarray(maxworkers=1))
        page, depth = self.first, 0
        if self.grid.size == 1:
            values = _page_values(page)
        else:
            which = int(np.searchsorted(self._starts, number, "right")) - 1
            index, depth = divmod(int(number - self._starts[which]), page.imagedepth)
            values = _read_page(self._series[which], index)
        if values.size != page.size or (values.ndim == page.ndim and values.shape != page.shape):
            raise ValueError("its pages differ in size; give --channels plane=1 for the first")
        planar = values.reshape(page.shaped)[:, depth]  # (bands or 1, height, width, 1 or bands)
        return np.asarray(planar[0] if len(planar) == 1 else np.moveaxis(planar[..., 0], 0, 2))


def _main_series(tiff: Any) -> list[Any]:
    """The first run of full pages, and any others that are too large to be its previews."""
    _require_all_pages(tiff)
    full = [
        each for each in tiff.series if not (each.keyframe.is_reduced or each.keyframe.is_mask)
    ] or tiff.series[:1]
    areas = [each.keyframe.imagelength * each.keyframe.imagewidth for each in full]
    return [each for each, area in zip(full, areas, strict=True) if 2 * area > areas[0]]


def _require_all_pages(tiff: Any) -> None:
    """tifffile reads the pages that are left of a cut file, and only logs the loss."""
    stream, kind = tiff.filehandle, tiff.tiff
    stream.seek(tiff.pages.next_page_offset)
    is_last = stream.read(kind.offsetsize) == bytes(kind.offsetsize)
    # Some writers of single pages leave any number where the next page's place would be.
    is_series = len(tiff.pages) > 1 or tiff.is_imagej or "tifffile" in tiff.pages.first.software
    n_promised = tiff.imagej_metadata.get("images", 1) if tiff.is_imagej else 1
    n_found = sum(each.size // each.keyframe.size for each in tiff.series)
    if (is_series and not is_last) or n_found < n_promised:
        raise ValueError("the file is truncated: some of its pages are missing")


def _has_bands_last(series: Any) -> bool:
    """Whether tifffile saved an array of (height, width, bands), which it does as a page a row."""
    if series.kind != "shaped" or series.ndim != 3 or series.keyframe.samplesperpixel > 1:
        return False
    height, width, n_bands = series.shape
    is_thin = n_bands <= _MAX_BANDS_LAST and n_bands < min(height, width)
    is_square = height == width != n_bands and height > _MAX_BANDS_LAST
    return bool(series.axes in ("YXC", "YXS") or (series.axes == "QYX" and (is_thin or is_square)))


def _grid(series: Any, count: int) -> Array:
    """A series' page numbers. Every axis but that of the channels counts as planes."""
    sizes = np.cumprod([1, *series.shape]).tolist()
    n_axes = sizes.index(count) if count in sizes else 0
    if "C" not in series.axes[:n_axes]:
        return np.arange(count)[:, None]
    axis = series.axes.index("C")
    numbers = np.arange(count).reshape(series.shape[:n_axes])
    return np.moveaxis(numbers, axis, -1).reshape(-1, series.shape[axis])


def _read_page(series: Any, index: int) -> Array:
    first = series.keyframe
    if series.is_truncated:  # The pages follow the first, and are not listed.
        stream = series.parent.filehandle
        stream.seek(series.dataoffset + index * first.nbytes)
        return np.asarray(stream.read_array(series.parent.byteorder + first.dtype.char, first.size))
    if (page := series[index]) is None:
        raise ValueError("some of its pages are missing")
    return _page_values(page)


def _page_values(page: Any) -> Array:
    ends = np.add(page.dataoffsets, page.databytecounts[: len(page.dataoffsets)])
    if page.keyframe.compression != 1 and ends.max() > page.parent.filehandle.size:
        raise ValueError("the file is truncated")  # Some codecs would fill in the rest.
    return np.asarray(page.asarray(maxworkers=1, buffersize=_READ_BYTES))


@contextmanager
def _opened(file: ImageFile) -> Iterator[Any]:
    import tifffile

    # Its objects last until a garbage collection. Closing the stream lets go of the content now.
    stream = io.BytesIO(file) if isinstance(file, bytes) else Path(file).open("rb")  # noqa: SIM115
    # These kinds name further files, which an upload must not make us open.
    alone: dict[str, Any] = {"_multifile": False, "is_mmstack": False, "is_ndtiff": False}
    with stream, tifffile.TiffFile(stream, **alone) as opened:
        yield opened
