"""The benchmark scene as archives store it, and the least time in which its chunks can be inflated."""

import ctypes
import itertools
import multiprocessing
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import tifffile
from harness import cores

SCALE = 10000
Array = np.ndarray[Any, Any]


class Libdeflate:
    """The fastest inflater that we know: ISA-L's igzip is 10 to 35% slower on these files."""

    def __init__(self, program: Path) -> None:
        linked = re.search(r"=> (\S+/libdeflate\S+)", subprocess.check_output(["ldd", program], text=True))
        self.library = ctypes.CDLL(linked[1] if linked else "libdeflate.so.0")
        pointer, size = ctypes.c_void_p, ctypes.c_size_t
        self.library.libdeflate_alloc_compressor.restype = pointer
        self.library.libdeflate_alloc_decompressor.restype = pointer
        self.library.libdeflate_free_compressor.argtypes = [pointer]
        self.library.libdeflate_zlib_compress.argtypes = [pointer, pointer, size, pointer, size]
        self.library.libdeflate_zlib_compress.restype = size
        self.library.libdeflate_zlib_decompress.argtypes = [pointer, pointer, size, pointer, size, pointer]

    def deflate(self, values: Array, level: int) -> bytes:
        values = np.ascontiguousarray(values)
        stream = np.empty(values.nbytes + values.nbytes // 100 + 100, np.uint8)
        compressor = self.library.libdeflate_alloc_compressor(level)
        size = self.library.libdeflate_zlib_compress(
            compressor, values.ctypes.data, values.nbytes, stream.ctypes.data, stream.size
        )
        self.library.libdeflate_free_compressor(compressor)
        return stream[:size].tobytes()

    def seconds_to_inflate(self, streams: list[bytes], chunk_bytes: int) -> float:
        """From memory into one warm buffer on each core, with the longest streams dealt first. Processes do it, since
        Python's threads would wait for one another between small chunks."""
        if not streams:
            return 0.0
        longest_first = sorted(streams, key=len, reverse=True)
        shares = [longest_first[core :: cores()] for core in range(min(cores(), len(streams)))]
        forking = multiprocessing.get_context("fork")
        ready, seconds = forking.Barrier(len(shares)), forking.Array("d", len(shares))

        def inflate(number: int) -> None:
            os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[number]])
            plain = np.ones(chunk_bytes, np.uint8)
            call = partial(self.library.libdeflate_zlib_decompress, self.library.libdeflate_alloc_decompressor())
            address = plain.ctypes.data
            ready.wait()
            start = time.perf_counter()
            failures = sum(call(stream, len(stream), address, chunk_bytes, None) for stream in shares[number])
            seconds[number] = time.perf_counter() - start
            assert failures == 0

        workers = [forking.Process(target=inflate, args=[number]) for number in range(len(shares))]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
        assert all(worker.exitcode == 0 for worker in workers)
        return float(max(seconds[:]))


def corners(shape: Iterable[int], chunk: Iterable[int]) -> list[tuple[int, ...]]:
    return list(itertools.product(*(range(0, length, step) for length, step in zip(shape, chunk, strict=True))))


def padded_chunk(values: Array, corner: tuple[int, ...], shape: tuple[int, ...]) -> Array:
    part = values[tuple(slice(first, first + length) for first, length in zip(corner, shape, strict=True))]
    chunk = np.zeros(shape, values.dtype)
    chunk[tuple(map(slice, part.shape))] = part
    return chunk


def on_all_cores(pack: Callable[[tuple[int, ...]], bytes], places: list[tuple[int, ...]]) -> list[bytes]:
    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(pack, places))


@dataclass(frozen=True)
class Hdf5:
    """With `dimensions`, it is laid out as netCDF-4. With no `chunk`, it is neither chunked nor compressed."""

    name: str
    kind: str
    chunk: tuple[int, int, int] | None = None
    shuffle: bool = False
    dimensions: tuple[str, ...] = ()

    def write(self, path: Path, counts: Array, deflate: Libdeflate) -> None:
        values = counts if self.kind == "int16" else counts.astype(np.float32) / SCALE
        values = values.transpose(2, 0, 1) if self.dimensions[:1] == ("band",) else values
        with h5py.File(path, "w") as file:
            if (chunk := self.chunk) is None:
                cube = file.create_dataset("reflectance", data=values)
            else:
                filters = {"compression": "gzip", "shuffle": self.shuffle}
                cube = file.create_dataset("reflectance", values.shape, values.dtype, chunks=chunk, **filters)

                def pack(corner: tuple[int, ...]) -> bytes:
                    planes = padded_chunk(values, corner, chunk).view(np.uint8).reshape(-1, values.itemsize)
                    return deflate.deflate(planes.T if self.shuffle else planes, 4)

                places = corners(values.shape, chunk)
                for corner, stream in zip(places, on_all_cores(pack, places), strict=True):
                    cube.id.write_direct_chunk(corner, stream)
            cube.attrs.update(
                {"Scale_Factor": float(SCALE)} if self.kind == "int16" else {"_FillValue": np.float32(-9999)}
            )
            for axis, name in enumerate(self.dimensions):
                scale = file.create_dataset(name, [values.shape[axis]], np.float32)
                scale.make_scale("This is a netCDF dimension but not a netCDF variable.")
                cube.dims[axis].attach_scale(scale)

    def streams(self, path: Path) -> tuple[list[bytes], int]:
        """The compressed chunks, and the bytes that each inflates to."""
        if self.chunk is None:
            return [], 0
        with h5py.File(path) as file:
            cube = file["reflectance"]
            streams = [cube.id.read_direct_chunk(corner)[1] for corner in corners(cube.shape, self.chunk)]
            return streams, int(np.prod(self.chunk)) * cube.dtype.itemsize


@dataclass(frozen=True)
class Cog:
    """The tiles and tags that GDAL's COG driver writes with COMPRESS=DEFLATE and PREDICTOR=YES, without overviews."""

    name: str
    tile: int
    by_pixel: bool

    def write(self, path: Path, counts: Array, deflate: Libdeflate) -> None:
        bands = counts.shape[2]
        values = counts if self.by_pixel else counts.transpose(2, 0, 1)
        tile = (self.tile, self.tile, bands) if self.by_pixel else (1, self.tile, self.tile)

        def pack(corner: tuple[int, ...]) -> bytes:
            pixels = padded_chunk(values, corner, tile).reshape(self.tile, self.tile, -1)
            return deflate.deflate(np.diff(pixels, axis=1, prepend=np.int16(0)), 6)

        items = "".join(f'<Item name="SCALE" sample="{band}" role="scale">{1 / SCALE}</Item>' for band in range(bands))
        utm_11_north = [1, 1, 0, 3, 1024, 0, 1, 1, 1025, 0, 1, 1, 3072, 0, 1, 32611]
        tifffile.imwrite(
            path,
            iter(on_all_cores(pack, corners(values.shape, tile))),
            shape=values.shape,
            dtype=values.dtype,
            tile=(self.tile, self.tile),
            compression="zlib",
            predictor=2,
            photometric="minisblack",
            planarconfig="contig" if self.by_pixel else "separate",
            metadata=None,
            extratags=[
                (33550, "d", 3, (20.0, 20.0, 0.0), True),
                (33922, "d", 6, (0.0, 0.0, 0.0, 400000.0, 3800000.0, 0.0), True),
                (34735, "H", len(utm_11_north), utm_11_north, True),
                (42112, "s", 0, f"<GDALMetadata>{items}</GDALMetadata>", True),
            ],
        )

    def streams(self, path: Path) -> tuple[list[bytes], int]:
        contents = path.read_bytes()
        with tifffile.TiffFile(path) as file:
            page = file.pages.first
            places = zip(page.dataoffsets, page.databytecounts, strict=True)
            return [contents[first : first + size] for first, size in places], 2 * int(np.prod(page.chunks))
