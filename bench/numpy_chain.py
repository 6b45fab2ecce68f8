"""The peer: the unmixing chain as a careful user of NumPy and SciPy would write it, for an int16 BIL cube."""

import time
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas
from scipy.optimize import nnls
from scipy.stats import norm

Floats = NDArray[np.float64]
Stored = NDArray[np.int16]

LINES_AT_A_TIME = 8
SUM_TO_ONE_WEIGHT = 1e3


@dataclass(frozen=True)
class Scene:
    data: Path
    lines: int
    samples: int
    bands: int
    scale: float


def block_of(cube: Stored, first: int) -> Floats:
    """A few lines as (band, pixel), small enough to stay in cache."""
    lines = cube[first : first + LINES_AT_A_TIME]
    return np.ascontiguousarray(lines.transpose(1, 0, 2), dtype=np.float64).reshape(cube.shape[1], -1)


def moments(cube: Stored, scale: float) -> tuple[Floats, Floats]:
    lines, bands, samples = cube.shape
    gram = np.zeros((bands, bands), order="F")
    sums = np.zeros(bands)
    for first in range(0, lines, LINES_AT_A_TIME):
        block = block_of(cube, first)
        gram = blas.dsyrk(1.0, block.T, beta=1.0, c=gram, trans=1, overwrite_c=True)
        sums += block.sum(axis=1)
    pixels = lines * samples
    return sums / pixels / scale, (gram + np.triu(gram, 1).T) / pixels / scale**2


def hfc(covariance: Floats, correlation: Floats, pixels: int) -> list[int]:
    centred, with_mean = np.linalg.eigvalsh(covariance), np.linalg.eigvalsh(correlation)
    deviation = np.sqrt(2 * (centred**2 + with_mean**2) / pixels)
    return [int(np.sum(with_mean - centred > norm.isf(rate) * deviation)) for rate in (1e-3, 1e-4, 1e-5)]


def vca(coordinates: Floats) -> list[int]:
    """One run of the projective branch, which the scene's SNR calls for."""
    count = len(coordinates)
    projected = coordinates / (coordinates.mean(axis=1) @ coordinates)
    random = np.random.default_rng(0)
    found = np.zeros((count, count))
    found[-1, 0] = 1
    chosen = []
    for step in range(count):
        direction = random.standard_normal(count)
        direction -= found @ (np.linalg.pinv(found) @ direction)
        chosen.append(int(np.abs(direction @ projected).argmax()))
        found[:, step] = projected[:, chosen[-1]]
    return chosen


def fcls(endmembers: Floats, coordinates: Floats) -> NDArray[np.float32]:
    count, pixels = coordinates.shape
    system = np.vstack([endmembers, np.full(count, SUM_TO_ONE_WEIGHT)])
    targets = np.column_stack([coordinates.T, np.full(pixels, SUM_TO_ONE_WEIGHT)])
    abundances = np.empty((pixels, count), np.float32)
    for pixel, target in enumerate(targets):
        abundances[pixel] = nnls(system, target, maxiter=30 * count)[0]
    return abundances.T


def unmix(scene: Scene, count: int, result: Path) -> dict[str, float]:
    """Returns the seconds of each stage. The interpreter's start and its imports are not counted."""
    start = time.perf_counter()
    cube = np.fromfile(scene.data, np.int16).reshape(scene.lines, scene.bands, scene.samples)
    pixels = scene.lines * scene.samples
    mean, correlation = moments(cube, scene.scale)
    covariance = (correlation - np.outer(mean, mean)) * pixels / (pixels - 1)
    dimensionality = hfc(covariance, correlation, pixels)
    ranking = np.argsort(-np.diag(covariance) * np.diag(np.linalg.inv(covariance)), kind="stable")
    after_statistics = time.perf_counter()

    axes = np.linalg.eigh(correlation)[1][:, : -count - 1 : -1]
    projection = np.ascontiguousarray(axes.T) / scene.scale
    coordinates = np.hstack([projection @ block_of(cube, first) for first in range(0, scene.lines, LINES_AT_A_TIME)])
    endmembers = coordinates[:, vca(coordinates)]
    after_endmembers = time.perf_counter()

    abundances = fcls(endmembers, coordinates)
    with h5py.File(result, "w") as file:
        file["covariance"] = covariance
        file["virtual_dimensionality"] = dimensionality
        file["selected_bands"] = ranking
        file["endmembers"] = (axes @ endmembers).T
        file["abundances"] = abundances.reshape(count, scene.lines, scene.samples)
    end = time.perf_counter()
    return {
        "statistics": after_statistics - start,
        "endmembers": after_endmembers - after_statistics,
        "abundances": end - after_endmembers,
        "total": end - start,
    }
