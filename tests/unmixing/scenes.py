"""Scenes for the tests of unmixing's defaults. Arrays are (line, sample, band)."""

import json
import os
import subprocess

import h5py
import numpy as np
import scipy.io
from runs import DATA, MPIRUN, InFolder

HSI = DATA / "hsi"
JASPER, JASPER_TRUTH = HSI / "jasperRidge2_R198.mat", HSI / "Jasper_GT.mat"
SAMSON, SAMSON_TRUTH = HSI / "Samson.mat", HSI / "Samson_GT.mat"
ENVI_TYPES = {"uint8": 1, "int16": 2, "float32": 4, "float64": 5, "uint16": 12}
AXES = {"bil": (0, 2, 1), "bip": (0, 1, 2), "bsq": (2, 0, 1)}


def jasper():
    return scipy.io.loadmat(JASPER)["Y"].T.reshape(100, 100, -1).transpose(1, 0, 2).astype(np.int16)


def jasper_spectra():
    return scipy.io.loadmat(JASPER_TRUTH)["M"].T


def smooth_spectra(count, bands, random):
    position = np.linspace(0, 1, bands)
    middle, width, height = random.uniform([0, 0.01, -1.5], [1, 0.11, 1.5], (count, 8, 1, 3)).transpose(3, 0, 1, 2)
    curves = random.uniform(-1.3, 0.7, (count, 1)) + (height * np.exp(-(((position - middle) / width) ** 2) / 2)).sum(1)
    return 0.02 + 0.96 / (1 + np.exp(-curves))


def mixtures(spectra, random, shape=(40, 50), noise=0.002, concentration=None):
    fractions = random.dirichlet([concentration or 1 / len(spectra)] * len(spectra), shape)
    return fractions @ spectra + noise * random.standard_normal((*shape, spectra.shape[1]), np.float32)


def angles(some, others):
    """From each of some to the nearest of others."""
    unit = [rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (some, others)]
    return np.arccos(np.clip(unit[0] @ unit[1].T, -1, 1)).min(axis=1)


class Unmixing(InFolder):
    def setUp(self):
        super().setUp()
        self.random = np.random.default_rng(1)

    def write(self, cube, name="scene", interleave="bil", **keys):
        cube.transpose(AXES[interleave]).tofile(self.folder / f"{name}.img")
        fields = dict(zip(("lines", "samples", "bands"), cube.shape, strict=True))
        fields |= {"data_type": ENVI_TYPES[cube.dtype.name], "interleave": interleave, "byte_order": 0} | keys
        text = "ENVI\n"
        for key, value in fields.items():
            written = "{" + ", ".join(map(str, value)) + "}" if np.ndim(value) else value
            text += f"{key.replace('_', ' ')} = {written}\n"
        (self.folder / f"{name}.hdr").write_text(text)
        return f"{name}.hdr"

    def write_spectra(self, spectra, names, wavelengths, name="spectra.csv"):
        table = np.column_stack([wavelengths, *spectra])
        np.savetxt(self.folder / name, table, delimiter=",", header=",".join(["wavelength", *names]), comments="")
        return name

    def result(self, *arguments, job="unmix", output="result.h5", ranks=1):
        """The summary, and the datasets."""
        if ranks == 1:
            self.succeed(job, *arguments, "-o", output, "--overwrite")
        else:
            command = [os.environ["TESSERA_PROGRAM"], job, *map(str, arguments), "-o", output, "--overwrite"]
            subprocess.run([*MPIRUN, "-n", str(ranks), *command], cwd=self.folder, check=True, capture_output=True)
        with h5py.File(self.folder / output) as file:
            datasets = {name: item[()] for name, item in file.items() if isinstance(item, h5py.Dataset)}
            return json.loads(file.attrs["summary"]), datasets
