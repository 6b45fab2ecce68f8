"""What goes into the functions, what comes out, and what they refuse."""

import pickle
import unittest
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import rioxarray
import tessera
import torch
import xarray as xr
from checks import InPython, mixtures

CUBE, SPECTRA, FRACTIONS = mixtures()
WAVELENGTHS = np.linspace(400, 2350, 40)
NAMES = ["soil", "water", "grass"]


def placed(values=CUBE, **attributes):
    coordinates = {"y": 4e6 - 30 * np.arange(20) - 0.1, "x": 5e5 + 30 * np.arange(24) + 0.1}
    array = xr.DataArray(
        values, {**coordinates, "wavelength": ("band", WAVELENGTHS, {"units": "nm"})}, ["y", "x", "band"]
    )
    return array.assign_attrs(attributes).rio.write_crs(32611)


class Arrays(InPython):
    def setUp(self):
        super().setUp()
        self.enterContext(warnings.catch_warnings(action="error", category=tessera.TesseraWarning))
        self.options = {"endmembers": SPECTRA, "scale": 10000}
        self.expected = tessera.unmix(CUBE, **self.options)

    def test_the_fractions_are_the_true_ones(self):
        # Noise of 0.001 in 40 bands, against spectra that differ by some 0.1 in each.
        np.testing.assert_allclose(self.expected.abundances, FRACTIONS, atol=0.01)
        np.testing.assert_allclose(self.expected.covariance, np.cov(CUBE.reshape(-1, 40).T / 1e4), atol=1e-15)

    def test_any_strides_and_types_give_the_same(self):
        wide = np.zeros((40, 30, 45), np.int16)
        wide[::2, 3:27, :40] = CUBE
        CUBE.tofile("cube.bin")
        packed = np.zeros(CUBE.shape, [("flag", "u1"), ("value", "i2")])
        packed["value"] = CUBE
        for name, (array, axis) in {
            "Fortran": (np.asfortranarray(CUBE), "last"),
            "sliced": (wide[::2, 3:27, :40], "last"),
            "reversed": (CUBE[::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1], "last"),
            "bands first": (CUBE.transpose(2, 0, 1).copy(), "first"),
            "bands between": (CUBE.transpose(0, 2, 1), "middle"),
            "memory map": (np.memmap("cube.bin", np.int16, "r", shape=CUBE.shape), "last"),
            "big-endian": (CUBE.astype(">i2"), "last"),
            "unaligned": (packed["value"], "last"),
            "tensor": (torch.from_numpy(CUBE), "last"),
            "lists": (CUBE.tolist(), "last"),
        }.items():
            with self.subTest(name):
                found = tessera.unmix(array, band_axis=axis, **self.options)
                np.testing.assert_allclose(
                    found.abundances, self.expected.abundances, atol=1e-6 * (name == "lists"), rtol=0
                )

    def test_a_memory_map_is_not_copied(self):
        grown = self.script("""
            import numpy as np, tessera
            from checks import mixtures
            def peak(): return int(dict(line.split(":") for line in open("/proc/self/status"))["VmHWM"].split()[0])
            tile = mixtures(16, 500, 200)[0]
            with open("large.bin", "wb") as file:
                for _ in range(64): tile.tofile(file)
            tessera.unmix(tile, stop_after="statistics")
            cube = np.memmap("large.bin", np.int16, "r", shape=(1024, 500, 200))[:, ::-1]
            before = peak()
            tessera.unmix(cube, stop_after="statistics", memory="32M")
            print(1024 * (peak() - before) / cube.nbytes)
        """)
        # The map's own pages count once.
        self.assertLess(float(grown), 1.4)

    def test_a_data_array_gives_its_axes_wavelengths_fill_and_crs(self):
        values = CUBE.copy()
        values[2, 3] = -999
        cube = placed(values, _FillValue=-999, scale_factor=1e-4)
        for order in [("y", "x", "band"), ("band", "y", "x"), ("x", "band", "y")]:
            with self.subTest(order):
                maps = tessera.unmix(cube.transpose(*order), endmembers=SPECTRA)
                self.assertEqual(np.argwhere(np.isnan(maps.residual.values)).tolist(), [[2, 3]])
                np.testing.assert_allclose(maps.abundances[:, 3:], FRACTIONS[:, 3:], atol=0.01)
                np.testing.assert_array_equal(maps.endmembers.wavelength, WAVELENGTHS)
                self.assertEqual(maps.abundances.rio.crs.to_epsg(), 32611)
                np.testing.assert_allclose(maps.rio.transform()[:6], cube.rio.transform()[:6])
                self.assertEqual((maps.residual * cube.isel(band=0)).size, 20 * 24)

    def test_a_decoded_data_array_keeps_its_valid_range(self):
        values = CUBE.copy()
        values[2, 3] = 20000
        packed = placed(values, scale_factor=1e-4, valid_range=np.array([100, 9000], np.int16))
        maps = tessera.unmix(xr.decode_cf(packed.to_dataset(name="cube")).cube, endmembers=SPECTRA, screen=False)
        self.assertEqual(np.argwhere(np.isnan(maps.residual.values)).tolist(), [[2, 3]])

    def test_masks(self):
        wanted = FRACTIONS[0] < 0.9
        for cube, mask in [(CUBE, wanted), (np.ma.array(CUBE, mask=np.repeat(~wanted[..., None], 40, 2)), None)]:
            np.testing.assert_array_equal(tessera.unmix(cube, mask=mask, **self.options).residual.notnull(), wanted)

    def test_names_are_coordinates(self):
        labelled = xr.DataArray(SPECTRA, {"material": NAMES, "wavelength": WAVELENGTHS}, ["material", "wavelength"])
        named = tessera.unmix(placed(), scale=10000, endmembers=labelled)
        for spectra in [
            labelled.T,
            dict(zip(NAMES, SPECTRA, strict=True)),
            pd.DataFrame(SPECTRA.T, WAVELENGTHS, NAMES),
            named,
            named.endmembers,
        ]:
            with self.subTest(type(spectra).__name__):
                water = tessera.unmix(placed(), scale=10000, endmembers=spectra).abundances.sel(endmember="water")
                np.testing.assert_array_equal(water, self.expected.abundances.sel(endmember=1))

    def test_lists_and_switches_are_typed_as_in_python(self):
        np.save("cube.npy", CUBE)
        np.savetxt("bands.txt", WAVELENGTHS)
        flags = "--window 2,1,20,16 --use-bands 3-37 --exclude-wavelengths 900-1000,1400-1500 --screen off"
        self.succeed(*f"unmix cube.npy -o a.h5 --wavelengths bands.txt --false-alarm 0.01 {flags}".split())
        found = tessera.unmix(
            CUBE,
            wavelengths=WAVELENGTHS,
            false_alarm=0.01,
            window=(2, 1, 20, np.int64(16)),
            use_bands=range(3, 38),
            exclude_wavelengths=[(900, 1000), (1400.0, 1500.0)],
            screen=False,
        )
        self.assert_same(found, "a.h5")

    def test_an_output_is_lazy_and_whole(self):
        result = tessera.unmix(placed(), output="maps.h5", **self.options)
        self.assertFalse(result.abundances.variable._in_memory)
        for key in [(1, slice(3, 17, 4), slice(None, None, -3)), (slice(0, 3, 2), 5), ([2, 0], slice(4, 4))]:
            np.testing.assert_array_equal(result.abundances[key], self.expected.abundances.values[key])
        xr.testing.assert_identical(pickle.loads(pickle.dumps(result)), result)
        self.assertEqual(result.rio.crs.to_epsg(), 32611)
        self.assert_same(result, "maps.h5")
        self.expected.to_netcdf("maps.nc")
        xr.testing.assert_equal(xr.load_dataset("maps.nc"), self.expected)

    def test_cubes_open_lazily(self):
        values = CUBE.copy()
        values[2, 3] = -999
        source = placed(values, _FillValue=-999, scale_factor=1e-4).transpose("band", "y", "x")
        source.rio.to_raster("scene.tif")
        source.transpose("y", "x", "band").to_netcdf("scene.nc")
        for name in ["scene.tif", "scene.nc"]:
            with self.subTest(name):
                cube = tessera.open_cube(name)
                expected = rioxarray.open_rasterio("scene.tif", mask_and_scale=True).values
                np.testing.assert_allclose(cube[5:30:7, ::-3, 3], expected[5:30:7, ::-3, 3], rtol=2e-7)
                self.assertFalse(cube.variable._in_memory)
                np.testing.assert_allclose(pickle.loads(pickle.dumps(cube)), expected, rtol=2e-7)
                self.assertEqual(cube.rio.crs.to_epsg(), 32611)
                np.testing.assert_allclose(cube.x, source.x)
                stored = tessera.open_cube(name, mask_and_scale=False)
                xr.testing.assert_equal(tessera.unmix(stored).abundances, tessera.unmix(name).abundances)
        np.testing.assert_array_equal(tessera.open_cube("scene.nc").wavelength, WAVELENGTHS)
        self.assertEqual(tessera.open_cube("scene.nc", window=(1, 2, 5, 6)).shape, (40, 6, 5))

    def test_a_result_in_memory_is_exported(self):
        tessera.export(tessera.unmix(placed(), **self.options), "maps.tif")
        np.testing.assert_array_equal(rioxarray.open_rasterio("maps.tif"), self.expected.abundances)

    def test_bad_input_is_named_by_its_keyword(self):
        Path("taken.h5").touch()
        for message, arguments in {
            "keep_bands: 0 is below": {"keep_bands": 0},
            "constraint: 'fclss' is not one of .* did you mean 'fcls'": {"constraint": "fclss"},
            "restarts: '2.5' is not a whole number": {"restarts": 2.5},
            "restarts: takes no list": {"restarts": [2]},
            "window": {"window": (0, 0, 500, 500)},
            "^endmembers: ": {"endmembers": SPECTRA[:, :7]},
            "^mask: ": {"mask": np.ones((3, 3))},
            "band_axis": {"cube": CUBE.transpose(2, 0, 1)},
            "^cube: holds complex": {"cube": CUBE * 1j},
            "^cube: needs an array or a path": {"cube": None},
            "^cube: holds neither": {"cube": object()},
            "^cube: ": {"cube": CUBE[:0]},
            "absent.hdr": {"cube": "absent.hdr"},
            "taken.h5: already exists; give overwrite=True": {"output": "taken.h5"},
            r"give output='a.h5', then call tessera.export\('a.h5', 'a.tif'\)": {"output": "a.tif"},
            "^comm: ": {"comm": 2},
        }.items():
            with self.subTest(message), self.assertRaisesRegex(tessera.InputError, message) as raised:
                tessera.unmix(**{"cube": CUBE, **arguments})
            self.assertIsInstance(raised.exception, ValueError)
            self.assertNotRegex(str(raised.exception), "--|<memory>")
        xr.testing.assert_equal(tessera.unmix(CUBE, **self.options), self.expected)

    def test_warnings_point_at_the_caller(self):
        spectra = SPECTRA.copy()
        spectra[0, ::4] = np.nan
        with self.assertWarnsRegex(tessera.TesseraWarning, "^endmembers: the spectra do not all cover") as caught:
            tessera.unmix(CUBE, endmembers=spectra, scale=10000)
        self.assertEqual(caught.filename, __file__)
        tessera.unmix(CUBE, endmembers=spectra, scale=10000, quiet=True)


if __name__ == "__main__":
    unittest.main()
