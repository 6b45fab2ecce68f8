"""What the tests of the Python package share."""

import contextlib
import subprocess
import sys
import textwrap

import h5py
import numpy as np
from runs import InFolder


def mixtures(lines=20, samples=24, bands=40, seed=0):
    """An int16 cube (y, x, band) of reflectance times 10,000, its three spectra, and their true fractions."""
    random = np.random.default_rng(seed)
    axis = np.linspace(0, 1, bands)
    spectra = np.stack([0.2 + 0.5 * axis, 0.6 - 0.4 * axis**2, 0.4 + 0.2 * np.sin(9 * axis)])
    fractions = random.dirichlet([0.3] * 3, (lines, samples))
    cube = 10000 * fractions @ spectra + random.normal(0, 10, (lines, samples, bands))
    return cube.round().astype(np.int16), spectra, fractions.transpose(2, 0, 1)


def datasets_of(path):
    """As h5py reads them, which owes nothing to the package."""
    found = {}

    def add(name, item):
        if isinstance(item, h5py.Dataset):
            found[name] = (item.asstr() if item.dtype.kind == "O" else item)[()], item.attrs.get("units")

    with h5py.File(path) as file:
        file.visititems(add)
    return found


class InPython(InFolder):
    def setUp(self):
        super().setUp()
        self.enterContext(contextlib.chdir(self.folder))

    def assert_same(self, result, path, but=()):
        """The result has the file's datasets and no others, to the bit and with their units."""
        stored = datasets_of(path)
        self.assertEqual(set(result.variables), {name.replace("/", "_") for name in stored})
        for name, (values, units) in stored.items():
            variable = result[name.replace("/", "_")]
            if name in but or f"{name}_name" in stored:
                continue
            np.testing.assert_array_equal(variable.values, values, err_msg=name)
            self.assertEqual(variable.attrs.get("units"), units, name)
            if values.dtype.kind != "O":
                self.assertEqual(variable.dtype, values.dtype, name)

    def script(self, text, *arguments, before=(), code=0):
        """What another interpreter prints."""
        command = [*before, sys.executable, "-B", "-c", textwrap.dedent(text), *map(str, arguments)]
        finished = subprocess.run(command, capture_output=True, text=True, timeout=300)
        self.assertEqual(finished.returncode, code, finished.stderr)
        return finished.stdout
