"""Results open in h5py, xarray and GDAL, and cubes that other tools write are read."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import scipy.io
import xarray
from runs import MPIRUN

LINES, SAMPLES, BANDS = 11, 17, 9
LAUNCHER = [*MPIRUN, "-n", "2"]


class OtherTools(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.cube = np.random.default_rng(0).integers(0, 10000, (LINES, SAMPLES, BANDS), dtype=np.int16)

    def unmix(self, cube, *flags, launcher=()):
        result = self.folder / "result.h5"
        command = [*launcher, os.environ["TESSERA_PROGRAM"], "unmix", cube, "-o", result, "--overwrite", "--quiet"]
        subprocess.run([*command, "--endmembers", "3", "--write-cube", *flags], check=True)
        return result

    def results(self):
        """From each of the ways in which a result is written."""
        scipy.io.savemat(self.folder / "cube.mat", {"cube": self.cube}, do_compression=True)
        for launcher in ([], LAUNCHER):
            for flags in ([], ["--compress"]):
                yield self.unmix(self.folder / "cube.mat", "--band-axis", "last", *flags, launcher=launcher)

    def assert_read_as(self, cube, expected, *flags):
        with h5py.File(self.unmix(cube, *flags)) as result:
            in_file_order = result["cube"][:][np.argsort(result["selected_bands"][:])]
            np.testing.assert_allclose(in_file_order.transpose(1, 2, 0), expected, rtol=1e-6)

    def test_h5py_reads_datasets_and_attributes(self):
        for path in self.results():
            with h5py.File(path) as result:
                np.testing.assert_allclose(result["covariance"], np.cov(self.cube.reshape(-1, BANDS).T), rtol=1e-10)
                np.testing.assert_allclose(result["abundances"][:].sum(axis=0), 1, atol=1e-6)
                self.assertEqual(result.attrs["job"], "unmix")
                self.assertEqual(json.loads(result.attrs["summary"])["ranks"], result.attrs["ranks"])

    def test_xarray_sees_named_dimensions(self):
        for path in self.results():
            with xarray.open_dataset(path, engine="netcdf4") as result:
                self.assertEqual(result.abundances.dims, ("endmember", "y", "x"))
                self.assertEqual(result.abundances.shape, (3, LINES, SAMPLES))
                self.assertEqual(result.residual.dims, ("y", "x"))
                self.assertEqual(result.endmembers.dims, ("endmember", "band"))
                self.assertEqual(result.covariance.dims, ("band", "band2"))
                self.assertFalse([name for name in result.dims if "phony" in name])
                np.testing.assert_allclose(result.abundances.sum("endmember"), 1, atol=1e-6)

    def test_gdal_shows_maps_the_right_way_up(self):
        copy = self.folder / "copy.img"
        for path in self.results():
            for name in ("abundances", "residual", "cube"):
                command = ["gdal_translate", "-q", "-of", "ENVI", "-co", "INTERLEAVE=BSQ", f'NETCDF:"{path}":{name}']
                subprocess.run([*command, copy], check=True)
                with h5py.File(path) as result:
                    np.testing.assert_array_equal(np.fromfile(copy, np.float32), result[name][:].ravel())

    def test_gdal_reads_a_synthetic_scene_and_we_read_its_copy(self):
        size = ["--lines", str(LINES), "--samples", str(SAMPLES), "--bands", str(BANDS)]
        subprocess.run([os.environ["TESSERA_PROGRAM"], "synth", "-o", self.folder / "s", "--quiet", *size], check=True)
        copy = self.folder / "copy.bip"
        command = ["gdal_translate", "-q", "-of", "ENVI", "-ot", "Float64", "-co", "INTERLEAVE=BIP"]
        subprocess.run([*command, self.folder / "s.img", copy], check=True)
        stored = np.fromfile(self.folder / "s.img", np.int16).reshape(LINES, BANDS, SAMPLES)
        self.assert_read_as(copy, stored.transpose(0, 2, 1), "--scale", "1")

    def test_hdf5_cubes_with_bands_on_any_axis(self):
        path = self.folder / "cube.h5"
        for axis, word in enumerate(["first", "middle", "last"]):
            with h5py.File(path, "w") as file:
                stored = np.moveaxis(self.cube, 2, axis).astype(">i2")
                file.create_dataset("site/cube", data=stored, chunks=(4, 4, 4), compression="gzip")
            self.assert_read_as(path, self.cube, "--band-axis", word, "--tile-lines", "3")
            with h5py.File(path, "a") as file:
                file["wavelengths"] = np.arange(BANDS)
                file["other"] = stored
            self.assert_read_as(path, self.cube, "--variable", "site/cube")

    def test_disparities_open_in_xarray_and_stand_upright_in_gdal(self):
        left = np.random.default_rng(0).integers(0, 256, (40, 50), dtype=np.uint8)
        right = np.vstack([np.roll(left[:20], -2, axis=1), np.roll(left[20:], -6, axis=1)])
        sides = [self.folder / "left.pgm", self.folder / "right.pgm"]
        for side, image in zip(sides, [left, right], strict=True):
            side.write_bytes(b"P5 50 40 255\n" + image.tobytes())
        path = self.folder / "stereo.h5"
        subprocess.run([os.environ["TESSERA_PROGRAM"], "stereo", *sides, "-o", path, "--method", "census"], check=True)
        with xarray.open_dataset(path, engine="netcdf4") as result:
            self.assertEqual(result["disparity"].dims, ("frame", "y", "x"))
            self.assertEqual(result["disparity"][0, 5, 25], 2)
        probe = ["gdallocationinfo", "-valonly", f'NETCDF:"{path}":disparity', "25", "35"]
        self.assertEqual(float(subprocess.check_output(probe)), 6)

    def test_netcdf_cubes_bring_their_scale_and_fill_value(self):
        path = self.folder / "cube.nc"
        self.cube[2, 3, 4] = -1
        with netCDF4.Dataset(path, "w") as file:
            for name, size in [("bands", BANDS), ("row", LINES), ("column", SAMPLES)]:
                file.createDimension(name, size)
            variable = file.createVariable("reflectance", "i2", ("bands", "row", "column"), fill_value=-1)
            variable[:] = self.cube.transpose(2, 0, 1)
            variable.scale_factor = 1e-4
        expected = self.cube / 1e4
        expected[2, 3] = np.nan
        self.assert_read_as(path, expected, "--screen", "off")


if __name__ == "__main__":
    unittest.main()
