"""The missions' files are read, and GDAL finds results and exports where it finds the inputs."""

import csv
import json
import unittest

import h5py
import numpy as np
from osgeo import gdal, osr
from runs import DATA, InFolder, needs_data

FORMATS = DATA / "hsi/formats"
gdal.UseExceptions()


class Places(InFolder):
    def unmix(self, cube, *flags):
        return self.succeed("unmix", cube, "-o", "r.h5", "--overwrite", "--endmembers", 3, *flags)

    def stored(self, name):
        with h5py.File(self.folder / "r.h5") as result:
            return result[name][:]

    def assert_placed(self, name, transform, projection, values):
        raster = gdal.Open(name)
        np.testing.assert_allclose(raster.GetGeoTransform(), transform, rtol=1e-12, atol=1e-9, err_msg=name)
        self.assertEqual(raster.GetSpatialRef().ExportToProj4(), projection.ExportToProj4(), name)
        np.testing.assert_array_equal(raster.ReadAsArray(), values, err_msg=name)

    def assert_exports_placed(self, *expected):
        for name in ["maps.tif", "maps.img"]:
            self.succeed("export", "r.h5", "-o", name, "--overwrite")
            self.assert_placed(str(self.folder / name), *expected)

    def assert_all_placed(self, transform, projection):
        expected = transform, projection, self.stored("abundances")
        self.assert_placed(f'NETCDF:"{self.folder}/r.h5":abundances', *expected)
        self.assert_exports_placed(*expected)

    def make_geotiff(self, name, values, transform=(-116.5, 0.001, 0, 32.8, 0, -0.001)):
        raster = gdal.GetDriverByName("GTiff").Create(
            str(self.folder / name), values.shape[2], values.shape[1], len(values), gdal.GDT_UInt16, ["TILED=YES"]
        )
        raster.WriteArray(values)
        raster.SetGeoTransform(transform)
        raster.SetSpatialRef(projection_of(4326))

    @needs_data
    def test_every_file_is_described_or_refused_with_its_reason(self):
        sums = {"enmap_potsdam_tile_128_96.tif": 119345254, "enmap.tif": 13176006, "jasper_12x20.lan": 40877531}
        sums["92AV3GT.GIS"] = gdal.Open(str(FORMATS / "92AV3GT.GIS")).ReadAsArray().sum()
        for path in filter(lambda path: path.is_file(), FORMATS.rglob("*")):
            if path.name in ["jasperRidge2_F224.hdr", "Cuprite.hdr", "enmap_berlin.hdr"]:
                self.assertIn("data file is missing", self.refusal("info", path))
            elif path.name == "bundles.mat":
                self.assertIn("bundle", self.succeed("info", path)["arrays"])
                self.assertIn("bundles.mat", self.refusal("info", path, "--scan"))
            else:
                found = self.succeed("info", path, "--scan")["sum"]
                self.assertEqual(sums.pop(path.name, found), found, path)
        self.assertEqual(sums, {})

    @needs_data
    def test_results_lie_where_their_inputs_do(self):
        for name in [
            "enmap_potsdam_tile_128_96.tif",
            "envi",
            "caltech_425_7_7_nm",
            "ang20150420t182808_corr_v1e_img_4200-4210_70-80.img",
        ]:
            with self.subTest(name):
                self.unmix(FORMATS / name, "--exclude-wavelengths", "700-3000" if name[:3] == "env" else "600-3000")
                source = gdal.Open(str(FORMATS / name))
                self.assert_all_placed(source.GetGeoTransform(), source.GetSpatialRef())
        self.unmix(FORMATS / "ex.h5")
        self.assert_all_placed((257000, 1, 0, 4112000, 0, -1), projection_of(32611))

    def test_a_window_and_a_mask_keep_their_pixels_and_their_place(self):
        cube = np.random.default_rng(0).integers(0, 65536, (6, 20, 30), np.uint16)
        mask = (cube[:1] % 3 > 0).astype(np.uint16)
        self.make_geotiff("cube.tif", cube)
        self.make_geotiff("mask.tif", mask)
        self.unmix("cube.tif", "--window", "4,2,20,15", "--mask", "mask.tif")
        kept = mask[0, 2:17, 4:24] > 0
        np.testing.assert_allclose(self.stored("covariance"), np.cov(cube[:, 2:17, 4:24][:, kept]), rtol=1e-12)
        np.testing.assert_array_equal(np.isnan(self.stored("residual")), ~kept)
        self.assert_all_placed((-116.496, 0.001, 0, 32.798, 0, -0.001), projection_of(4326))

        words = ["unmix", "cube.tif", "-o", "other.h5"]
        self.assertIn("reaches beyond", self.refusal(*words, "--window", "20,0,11,5"))
        self.assertIn("must be 20 x 30 x 1", self.refusal(*words, "--mask", "cube.tif"))
        self.assertIn("has no wavelengths", self.refusal(*words, "--exclude-wavelengths", "1-2"))
        (self.folder / "short.tif").write_bytes((self.folder / "cube.tif").read_bytes()[:5000])
        self.assertIn("short.tif", self.refusal("unmix", "short.tif", "-o", "other.h5"))

    def test_an_emit_swath_is_exported_through_its_lookup_table(self):
        transform = (-116.5, 0.001, 0, 32.8, 0, -0.001)
        with h5py.File(self.folder / "emit.nc", "w") as file:
            file["reflectance"] = np.random.default_rng(0).random((9, 12, 6), np.float32)
            file["quality"] = np.zeros((9, 12, 2))
            file["sensor_band_parameters/wavelengths"] = np.arange(400.0, 1000, 100)
            file["sensor_band_parameters/good_wavelengths"] = [1, 1, 0, 1, 1, 1]
            samples, lines = np.mgrid[1:13, 1:10]
            file["location/glt_x"], file["location/glt_y"] = np.pad(samples, 1), np.pad(lines, 1)
            file.attrs.update(geotransform=transform, spatial_ref=projection_of(4326).ExportToWkt())
        self.assertEqual(self.unmix("emit.nc")["dropped_bands"], [2])
        turned = np.pad(self.stored("abundances").transpose(0, 2, 1), [(0, 0), (1, 1), (1, 1)], constant_values=np.nan)
        self.assert_exports_placed(transform, projection_of(4326), turned)

    def test_spectra_cubes_and_pictures_are_read_back(self):
        self.succeed("synth", "-o", "s.hdr", "--lines", 12, "--samples", 15, "--bands", 20, "--materials", 3)
        self.unmix("s.hdr", "--write-cube", "--keep-bands", 8)
        self.succeed("export", "r.h5", "-o", "cube.hdr", "--dataset", "cube")
        cube = gdal.Open(str(self.folder / "cube.img"))
        np.testing.assert_array_equal(cube.ReadAsArray(), self.stored("cube"))
        best = self.stored("wavelength")[self.stored("selected_bands")[0]]
        self.assertAlmostEqual(float(cube.GetRasterBand(1).GetMetadataItem("wavelength")), best, 3)

        self.succeed("export", "r.h5", "-o", "spectra.csv")
        with (self.folder / "spectra.csv").open() as text:
            table = np.array(list(csv.reader(text))[1:], float)
        np.testing.assert_array_equal(table.T, np.vstack([self.stored("wavelength"), self.stored("endmembers")]))
        self.succeed("export", "r.h5", "-o", "spectra.sli")
        np.testing.assert_array_equal(np.fromfile(self.folder / "spectra.sli"), self.stored("endmembers").ravel())
        for name in ["spectra.csv", "spectra.sli"]:
            again = self.succeed(
                "unmix", "s.hdr", "-o", "again.h5", "--overwrite", "--endmembers", name, "--truth", "r.h5"
            )
            self.assertLess(again["mean_spectral_angle"], 1e-7)

        self.assertEqual(self.succeed("export", "r.h5", "-o", "a.png")["files"][2], "a_000002.png")
        green = gdal.Open(str(self.folder / "a_000002.png")).ReadAsArray()[1]
        self.assertGreater(np.corrcoef(green.ravel(), self.stored("abundances")[2].ravel())[0, 1], 0.99)
        self.assertIn(
            "but has abundances, residual, cube", self.refusal("export", "r.h5", "-o", "b.png", "--dataset", "maps")
        )

    @needs_data
    def test_the_enmap_tile_gives_the_listed_bands_and_counts(self):
        name = "formats/enmap_potsdam_tile_128_96.tif"
        listed = json.loads((DATA / "hsi/expected.json").read_text())["scenes"][name]
        for estimator, criterion in [("hfc", "snr"), ("nwhfc", "variance"), ("hysime", "id")]:
            found = self.unmix(
                DATA / "hsi" / name, "--screen", "off", "--estimator", estimator, "--criterion", criterion
            )
            self.assertEqual((found["scale"], found["dropped_bands"]), (listed["scale"], listed["dropped_bands"]))
            self.assertEqual(found["virtual_dimensionality"], listed.get(estimator, [listed["hysime_k"]] * 3))
            self.assertEqual(found["best_bands"], listed[f"{criterion}_top10"])


def projection_of(code):
    projection = osr.SpatialReference()
    projection.ImportFromEPSG(code)
    return projection


if __name__ == "__main__":
    unittest.main()
