"""The commands of docs/archives.md, on twenty scenes of three sensors."""

import csv
import os
import re
import subprocess
import unittest
from pathlib import Path

import h5py
import numpy as np
from osgeo import gdal
from osgeo_utils.samples.validate_cloud_optimized_geotiff import validate
from runs import ROOT
from scenes import Unmixing, angles, smooth_spectra

FINE = np.arange(350.0, 2600)
SENSORS = [np.linspace(400, 2500, 211), np.linspace(381.4, 2493, 285), np.linspace(420.4, 2440, 120)]
LINES, SAMPLES, COLUMNS, MATERIALS = 30, 40, 5, 8
EAST, NORTH, STEP = 400000, 5800000, 30


class Archive(Unmixing):
    def write_scenes(self, spectra):
        """Returns the true (material, line, sample) abundances of the whole area."""
        truth = np.zeros((MATERIALS, 4 * LINES, COLUMNS * SAMPLES))
        for number in range(20):
            row, column = divmod(number, COLUMNS)
            present = (number + np.arange(5)) % MATERIALS
            fractions = self.random.dirichlet([0.15] * 5, (LINES, SAMPLES))
            window = present, slice(row * LINES, (row + 1) * LINES), slice(column * SAMPLES, (column + 1) * SAMPLES)
            truth[window] = fractions.transpose(2, 0, 1)
            wavelengths = SENSORS[number % 3]
            cube = fractions @ [np.interp(wavelengths, FINE, spectrum) for spectrum in spectra[present]]
            cube += self.random.normal(0, 0.002, cube.shape)
            corner = EAST + column * SAMPLES * STEP, NORTH - row * LINES * STEP
            keys = {"wavelength": wavelengths, "wavelength_units": "nm"}
            keys["map_info"] = ["UTM", 1, 1, *corner, STEP, STEP, 33, "North", "WGS-84", "units=Meters"]
            if number % 3 == 1:
                cube, keys["reflectance_scale_factor"] = (1e4 * cube).round().astype(np.int16), 10000
            (self.folder / f"archive/sensor{number % 3}").mkdir(parents=True, exist_ok=True)
            self.write(cube, f"archive/sensor{number % 3}/scene{number}", **keys)
        return truth

    def follow_the_page(self):
        blocks = re.findall(r"```(toml|sh)\n(.*?)```", (ROOT / "docs/archives.md").read_text(), re.DOTALL)
        environment = os.environ | {"PATH": f"{Path(os.environ['TESSERA_PROGRAM']).parent}:{os.environ['PATH']}"}
        for language, text in blocks:
            if language == "toml":
                (self.folder / text.split()[1]).write_text(text)
                continue
            run = subprocess.run(
                ["bash", "-ec", text], cwd=self.folder, env=environment, capture_output=True, text=True
            )
            self.assertEqual(run.returncode, 0, run.stdout + run.stderr)

    def test_twenty_scenes_on_three_grids_become_one_mosaic(self):
        spectra = smooth_spectra(MATERIALS, len(FINE), self.random)
        truth = self.write_scenes(spectra)
        self.follow_the_page()

        with h5py.File(self.folder / "pool.h5") as pool:
            self.assertEqual(len(pool["scenes"]), 20)
            found = pool["endmembers"][()]
            true_spectra = np.array([np.interp(pool["wavelength"][()], FINE, spectrum) for spectrum in spectra])
        self.assertLess(angles(true_spectra, found).max(), 0.01)
        order = [np.linalg.norm(true_spectra - spectrum, axis=1).argmin() for spectrum in found]

        mosaic = gdal.Open(str(self.folder / "mosaic.vrt"))
        self.assertEqual(mosaic.GetGeoTransform(), (EAST, STEP, 0, NORTH, 0, -STEP))
        self.assertEqual(mosaic.GetSpatialRef().GetUTMZone(), 33)
        error = np.sqrt(np.mean((mosaic.ReadAsArray() - truth[order]) ** 2))
        print(f"RMSE of the mosaic's abundances: {error:.4f}")
        self.assertLess(error, 0.01)
        tiles = list((self.folder / "mosaic").rglob("*.tif"))
        self.assertEqual([validate(str(tile), full_check=True)[1] for tile in tiles], [[]] * 20)

        with (self.folder / "maps/summary.csv").open() as file:
            rows = list(csv.DictReader(file))
        (column,) = [name for name in rows[0] if "endmember 0" in name and "area" in name]
        area_m2 = sum(float(row[column]) for row in rows)
        self.assertAlmostEqual(area_m2 / (truth[order[0]].sum() * STEP**2), 1, delta=0.02)


if __name__ == "__main__":
    unittest.main()
