"""The column-wise matched filter with its uncertainty, in careful NumPy: CUBE.hdr TESSERA.h5 NOISE.txt OUT.h5 THREADS.

The cube is float32 and band-interleaved by pixel. The bands and their absorption are taken from Tessera's result.
Each of THREADS takes a block of columns at a time. Set OPENBLAS_NUM_THREADS=1, or NumPy's and SciPy's pools of
threads fight for the cores.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
from scipy.linalg import cho_factor, cho_solve

BLOCK = 8


def main(header: str, result: str, noise: str, output: str, threads: str) -> None:
    with h5py.File(result) as file:
        bands, nm, absorption = (file[name][()] for name in ("band", "wavelength", "unit_absorption"))
        lines, samples = file["enhancement"].shape
    table = np.loadtxt(noise)
    a, b, c = (np.interp(nm, table[:, 0], table[:, column]).astype(np.float32) for column in (1, 2, 3))
    cube = np.memmap(Path(header).with_suffix(".img"), np.float32, "r").reshape(lines, samples, -1)
    maps = np.empty((3, samples, lines), np.float32)

    def filter_block(first: int) -> None:
        block = np.take(cube[:, first : first + BLOCK].transpose(1, 0, 2), bands, axis=2)
        for column, x in enumerate(block, first):
            mean = x.mean(0, dtype=np.float64)
            centred = x - mean
            covariance = centred.T @ centred
            covariance.flat[:: len(bands) + 1] /= 1 - 1e-9
            weights = cho_solve(cho_factor(covariance.T, overwrite_a=True, check_finite=False), absorption * mean)
            weights /= weights @ (absorption * mean)
            sensitivity = x @ (absorption * weights).astype(np.float32)
            variances = np.square(a * np.sqrt(np.maximum(x + b, 0)) + c)
            uncertainty = np.sqrt(variances @ (weights**2).astype(np.float32)) / abs(sensitivity)
            maps[:, column] = centred @ weights, sensitivity * (1 - len(bands) / lines), uncertainty

    with ThreadPoolExecutor(int(threads)) as pool:
        list(pool.map(filter_block, range(0, samples, BLOCK)))
    with h5py.File(output, "w") as file:
        for name, values in zip(("enhancement", "sensitivity", "uncertainty"), maps, strict=True):
            file[name] = values.T


if __name__ == "__main__":
    main(*sys.argv[1:])
