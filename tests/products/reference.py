"""The products of a covariance, written from their definitions. Cubes are (line, sample, band), NaN where left out."""

import sys
from pathlib import Path

import numpy as np
import scipy.linalg
from scipy.ndimage import gaussian_filter

sys.path.append(str(Path(__file__).parent.parent / "unmixing"))
from scenes import Unmixing, smooth_spectra


def moments(cube):
    pixels = cube[~np.isnan(cube).any(-1)]
    return pixels.mean(0), np.cov(pixels.T)


def whitened(values, background):
    mean, covariance = background
    return (values - mean) @ np.linalg.inv(np.linalg.cholesky(covariance)).T


def rx(cube, background=None):
    return (whitened(cube, background or moments(cube)) ** 2).sum(-1)


def target_scores(cube, targets, method, background=None):
    """(target, line, sample)"""
    if method != "sam":
        background = background or moments(cube)
        cube, targets = whitened(cube, background), whitened(targets, background)
    products = np.einsum("tb,lsb->tls", targets, cube)
    lengths = np.linalg.norm(targets, axis=1)[:, None, None]
    cosines = products / lengths / np.linalg.norm(cube, axis=2)
    return {"mf": products / lengths**2, "ace": cosines**2, "sam": np.arccos(cosines.clip(-1, 1))}[method]


def window(middle, size, extent):
    start = min(max(middle - size // 2, 0), extent - size)
    return slice(start, start + size)


def local_rx_at(cube, line, sample, inner, outer, scene_covariance):
    lines, samples, bands = cube.shape
    is_ring = np.zeros((lines, samples), bool)
    is_ring[window(line, outer, lines), window(sample, outer, samples)] = True
    is_ring[window(line, inner, lines), window(sample, inner, samples)] = False
    weight = is_ring.sum() if is_ring.sum() >= 1.5 * bands else 2 * bands
    ring = cube[is_ring & ~np.isnan(cube[..., 0])]
    offsets = ring - ring.mean(0)
    covariance = (offsets.T @ offsets + (weight - len(ring)) * scene_covariance) / (weight - 1)
    offset = cube[line, sample] - ring.mean(0)
    return offset @ np.linalg.solve(covariance, offset)


def local_rx(cube, inner, outer):
    covariance = moments(cube)[1]
    scores = [local_rx_at(cube, *pixel, inner, outer, covariance) for pixel in np.ndindex(cube.shape[:2])]
    return np.reshape(scores, cube.shape[:2])


def neighbour_noise(cube):
    return moments(np.diff(cube, axis=1))[1] / 2


def eigensystem(covariance, noise=None):
    """Falling eigenvalues, and their vectors as rows, each with its largest entry positive."""
    values, vectors = scipy.linalg.eigh(covariance, noise)
    basis = vectors.T[::-1]
    return values[::-1], basis * np.sign(basis[np.arange(len(basis)), np.abs(basis).argmax(1)])[:, None]


class Products(Unmixing):
    def landscape(self, shape=(40, 50), bands=24, noise=0.003):
        """Four materials that vary smoothly, and `self.clean` without the noise."""
        self.spectra = smooth_spectra(6, bands, self.random)
        fields = gaussian_filter(self.random.standard_normal((*shape, 4)), (3, 3, 0))
        fractions = np.exp(fields / fields.std())
        self.clean = fractions / fractions.sum(2, keepdims=True) @ self.spectra[:4]
        return self.clean + noise * self.random.standard_normal(self.clean.shape)

    def save(self, values, name):
        np.save(self.folder / name, values)
        return name

    def assert_close(self, found, expected, share=1e-5):
        """To that share of the largest value; maps are stored in single precision."""
        np.testing.assert_allclose(found, expected, rtol=0, atol=share * np.nanmax(np.abs(expected)))
