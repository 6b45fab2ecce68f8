"""The peer: the unmixing chain as a careful user of NumPy and SPAMS would write it, for an int16 BIL cube."""

import importlib
import time
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from harness import cores
from numpy.typing import NDArray
from scipy.linalg import blas
from scipy.stats import norm

Floats = NDArray[np.float64]
Stored = NDArray[np.int16]

LINES_AT_A_TIME = 8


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
    """SPAMS's active-set solver, in the signal subspace and on all cores."""
    spams = importlib.import_module("spams")
    pixels, corners = np.asfortranarray(coordinates), np.asfortranarray(endmembers)
    sparse = spams.decompSimplex(pixels, corners, computeXtX=True, numThreads=cores())
    return np.asarray(sparse.astype(np.float32).toarray(order="C"))


def unmix(scene: Scene, count: int, result: Path) -> float:
    """Returns its seconds. The interpreter's start is not counted, and the result is not synced."""
    start = time.perf_counter()
    cube = np.fromfile(scene.data, np.int16).reshape(scene.lines, scene.bands, scene.samples)
    pixels = scene.lines * scene.samples
    mean, correlation = moments(cube, scene.scale)
    covariance = (correlation - np.outer(mean, mean)) * pixels / (pixels - 1)
    dimensionality = hfc(covariance, correlation, pixels)
    ranking = np.argsort(-np.diag(covariance) * np.diag(np.linalg.inv(covariance)), kind="stable")

    axes = np.linalg.eigh(correlation)[1][:, : -count - 1 : -1]
    projection = axes / scene.scale
    # Pixel by pixel, as SPAMS wants them.
    blocks = [block_of(cube, first).T @ projection for first in range(0, scene.lines, LINES_AT_A_TIME)]
    coordinates = np.vstack(blocks).T
    endmembers = coordinates[:, vca(coordinates)]

    abundances = fcls(endmembers, coordinates)
    with h5py.File(result, "w") as file:
        file["covariance"] = covariance
        file["virtual_dimensionality"] = dimensionality
        file["selected_bands"] = ranking
        file["endmembers"] = (axes @ endmembers).T
        file["abundances"] = abundances.reshape(count, scene.lines, scene.samples)
    return time.perf_counter() - start
