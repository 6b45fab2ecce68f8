"""An archive's maps as COGs and as one mosaic, its cover in summary.csv, and its regions as GeoJSON."""

import json
import shutil
import unittest

import h5py
import numpy as np
from campaigns import InCampaign
from osgeo import gdal, ogr, osr
from osgeo_utils.samples.validate_cloud_optimized_geotiff import validate

gdal.UseExceptions()
SPECTRA = np.random.default_rng(0).uniform(0.1, 0.9, (3, 12))
GIVEN = "[parameters]\nendmembers = 'spectra.csv'\nscreen = 'off'\n"


def projection(code):
    reference = osr.SpatialReference()
    reference.ImportFromEPSG(code)
    reference.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return reference


def moved(point, source, target):
    return osr.CoordinateTransformation(source, target).TransformPoint(*point)[:2]


class WithScenes(InCampaign):
    def setUp(self):
        super().setUp()
        (self.folder / "archive").mkdir()
        rows = [f"{band},{a},{b},{c}\n" for band, (a, b, c) in zip(range(400, 1000, 50), SPECTRA.T, strict=True)]
        (self.folder / "spectra.csv").write_text("wavelength,soil,grass,water\n" + "".join(rows))
        self.scenes = {}

    def write_raster(self, name, values, code=None, transform=None):
        bands, lines, samples = values.shape
        path = str(self.folder / f"archive/{name}.tif")
        raster = gdal.GetDriverByName("GTiff").Create(path, samples, lines, bands, gdal.GDT_Float32)
        raster.WriteArray(values)
        if code:
            raster.SetSpatialRef(projection(code))
            raster.SetGeoTransform(transform)

    def add_scene(self, name, code=None, transform=None, blocks=(3, 4), side=8):
        """Squares of one mixture each, of which the first has no data."""
        mixtures = np.random.default_rng(len(self.scenes)).dirichlet([1, 1, 1], blocks).transpose(2, 0, 1)
        mixtures[:, 0, 0] = np.nan
        self.write_raster(
            name, np.einsum("eb,eyx->byx", SPECTRA, mixtures.repeat(side, 1).repeat(side, 2)), code, transform
        )
        self.scenes[name] = code, transform, mixtures

    def assert_cog(self, path):
        self.assertEqual(validate(str(path), full_check=True)[:2], ([], []))


class Mosaics(WithScenes):
    def join(self, more=GIVEN, code=0):
        self.write_campaign(more, inputs="archive/*.tif")
        self.report("run", code=code)
        finished = self.call("export", "c.toml", "-o", "mosaic.vrt", "--overwrite")
        self.assertEqual(finished.returncode, 0, finished.stderr)
        return finished.stderr

    def assert_placed(self, path, names):
        mosaic = gdal.Open(str(path))
        to_pixels = gdal.InvGeoTransform(mosaic.GetGeoTransform())
        for name in names:
            code, transform, mixtures = self.scenes[name]
            for row, column in np.ndindex(mixtures.shape[1:]):
                centre = gdal.ApplyGeoTransform(transform, 8 * column + 4, 8 * row + 4)
                x, y = gdal.ApplyGeoTransform(to_pixels, *moved(centre, projection(code), mosaic.GetSpatialRef()))
                found = mosaic.ReadAsArray(int(x), int(y), 1, 1).ravel()
                np.testing.assert_allclose(found, mixtures[:, row, column], atol=1e-3, err_msg=name)
        return mosaic

    def test_scenes_of_any_projection_resolution_and_rotation_lie_in_their_places(self):
        self.add_scene("a & b", 32611, (770_000, 30, 0, 3_700_000, 0, -30))
        self.add_scene("coarse", 32611, (771_007, 60, 0, 3_700_011, 0, -60))
        self.add_scene("turned", 32611, (770_000, 26, 15, 3_697_000, 15, -26))
        self.add_scene("next zone", 32612, (222_000, 30, 0, 3_700_000, 0, -30))
        self.add_scene("degrees", 4326, (-114.05, 0.0005, 0, 33.44, 0, -0.0005))
        self.assertEqual(self.join(), "")
        # The mosaic names its files by relative paths.
        (self.folder / "elsewhere").mkdir()
        for name in ["mosaic", "mosaic.vrt"]:
            shutil.move(self.folder / name, self.folder / "elsewhere")
        mosaic = self.assert_placed(self.folder / "elsewhere/mosaic.vrt", self.scenes)
        self.assertEqual(mosaic.GetSpatialRef().GetAuthorityCode(None), "32611")
        west, width, _, north, _, height = mosaic.GetGeoTransform()
        self.assertEqual((width, height, (west - 770_000) % 30, (north - 3_700_000) % 30), (30, -30, 0, 0))
        self.assertEqual([mosaic.GetRasterBand(n).GetDescription() for n in [1, 2, 3]], ["soil", "grass", "water"])
        scenes = sorted((self.folder / "elsewhere/mosaic").glob("*.tif"))
        self.assertEqual(len(scenes), 5)
        for scene in scenes:
            self.assert_cog(scene)
        self.assertEqual(list(self.folder.glob("**/.*partial*")), [])

    def test_no_data_does_not_cover_an_earlier_scene(self):
        self.add_scene("a", 32611, (500_000, 30, 0, 3_700_000, 0, -30))
        self.add_scene("b", 32611, (500_000 + 3 * 240, 30, 0, 3_700_000 - 2 * 240, 0, -30))
        self.join()
        self.assert_placed(self.folder / "mosaic.vrt", ["a"])

    def test_scenes_far_apart_are_joined_in_degrees(self):
        self.add_scene("california", 32611, (500_000, 30, 0, 3_700_000, 0, -30))
        self.add_scene("berlin", 32633, (390_000, 30, 0, 5_820_000, 0, -30))
        self.join()
        self.assertTrue(self.assert_placed(self.folder / "mosaic.vrt", self.scenes).GetSpatialRef().IsGeographic())

    def test_only_current_results_are_joined_and_the_rest_is_told(self):
        for number, name in enumerate(["kept", "deleted"]):
            self.add_scene(name, 32611, (500_000 + 2000 * number, 30, 0, 3_700_000, 0, -30))
        self.join()
        (self.folder / "archive/deleted.tif").unlink()
        (self.folder / "archive/damaged.tif").write_text("II*\0")
        self.add_scene("nowhere")
        warnings = self.join(code=3)
        self.assertIn("lacks 1 scene of no known place", warnings)
        self.assertIn("lacks 1 task that failed", warnings)
        self.assertEqual(self.assert_placed(self.folder / "mosaic.vrt", ["kept"]).RasterXSize, 32)

    def test_a_sweep_is_joined_at_its_best_setting(self):
        self.add_scene("a", 32611, (500_000, 30, 0, 3_700_000, 0, -30))
        sweep = GIVEN + "\n[sweep]\nlibrary_scale = [1, 1.2]\n"
        self.assertEqual(self.join(sweep + "[select]\nminimise = 'rms_residual'"), "")
        self.assert_placed(self.folder / "mosaic.vrt", ["a"])
        self.write_campaign(sweep, inputs="archive/*.tif")
        self.assertIn("several settings", self.refusal("export", "c.toml", "-o", "m.vrt"))

    def test_what_makes_no_mosaic_is_refused_and_leaves_nothing(self):
        def refusal(output="m.vrt"):
            cause = self.refusal("export", "c.toml", "-o", output)
            self.assertEqual(list(self.folder.glob("m*")) + list(self.folder.glob(".*")), [])
            return cause

        self.add_scene("nowhere")
        self.write_campaign(GIVEN, inputs="archive/*.tif")
        self.assertIn("has no current result", refusal())
        self.report("run")
        self.assertIn("ends in .vrt", refusal("m.tif"))
        self.assertIn("among the campaign's inputs", refusal("archive.vrt"))
        self.assertIn("none of its scenes is georeferenced", refusal())
        self.write_campaign("[sweep]\nendmembers = [2, 3]", inputs="archive/*.tif")
        self.report("run")
        self.assertIn("a mosaic needs the same in all", refusal())
        self.add_scene("placed", 32611, (500_000, 30, 0, 3_700_000, 0, -30))
        self.write_campaign("[parameters]\nendmembers = 3", inputs="archive/*.tif")
        self.report("run")
        self.assertIn("found its own endmembers", refusal())


class Products(WithScenes):
    def test_a_large_map_and_one_of_many_bands_are_cogs_with_the_stored_values(self):
        self.add_scene("large", 32611, (500_000, 30, 0, 3_700_000, 0, -30), (2, 7), 90)
        self.succeed("unmix", "archive/large.tif", "-o", "large.h5", "--endmembers", "spectra.csv")
        self.succeed("synth", "-o", "s.hdr", "--lines", 4, "--samples", 520, "--bands", 300, "--materials", 3)
        self.succeed("unmix", "s.hdr", "-o", "deep.h5", "--endmembers", 3, "--write-cube", "--screen", "off")
        for name, dataset in [("large", "abundances"), ("deep", "cube")]:
            self.succeed("export", f"{name}.h5", "-o", f"{name}.tif", "--dataset", dataset)
            self.assert_cog(self.folder / f"{name}.tif")
            raster = gdal.Open(str(self.folder / f"{name}.tif"))
            self.assertEqual(raster.GetRasterBand(1).GetOverviewCount(), 2)
            with h5py.File(self.folder / f"{name}.h5") as result:
                np.testing.assert_array_equal(raster.ReadAsArray(), result[dataset][:])
        self.assertEqual(gdal.Open(str(self.folder / "large.tif")).GetMetadataItem("LAYOUT", "IMAGE_STRUCTURE"), "COG")

    def test_the_summary_has_each_materials_cover_and_its_area_where_that_is_known(self):
        self.add_scene("nowhere")
        self.add_scene("placed", 32611, (500_000, 30, 0, 3_700_000, 0, -30))
        (self.folder / "classes.csv").write_text("name,class\nsoil,soil\ngrass,grass\nwater,water\n")
        library = (
            "[parameters]\nlibrary = 'spectra.csv'\nclasses = 'classes.csv:class'\nmax_classes = 3\nscreen = 'off'"
        )
        self.write_campaign(library, "cover", "archive/*.tif")
        self.report("run")
        nowhere, placed = self.table()
        with h5py.File(placed["result"]) as result:
            lit = result["fractions"][:] / (1 - np.nanmean(result["shade"]))
            maps = dict(zip(result["class"].asstr(), lit, strict=True))
        self.assertEqual(sorted(maps), ["grass", "soil", "water"])
        for name, fractions in maps.items():
            self.assertAlmostEqual(float(placed[f"cover.{name}.mean"]), np.nanmean(fractions), 4)
            self.assertAlmostEqual(float(placed[f"cover.{name}.area_m2"]) / np.nansum(fractions) / 30**2, 1, 2)
            self.assertEqual(nowhere[f"cover.{name}.area_m2"], "")

    def test_regions_are_points_in_longitude_and_latitude(self):
        values = np.random.default_rng(0).normal(10, 1, (6, 40, 50))
        values[:, 12, 30] += 30
        transform = 500_000, 30, 0, 3_700_000, 0, -30
        expected = moved(gdal.ApplyGeoTransform(transform, 30.5, 12.5), projection(32611), projection(4326))
        self.write_raster("placed", values, 32611, transform)
        self.write_raster("degrees", values, 4326, (expected[0] - 0.0305, 0.001, 0, expected[1] + 0.0125, 0, -0.001))
        self.write_raster("nowhere", values)
        for name in ["placed", "degrees", "nowhere"]:
            self.succeed("anomalies", f"archive/{name}.tif", "-o", f"{name}.h5", "--threshold", 200)
        self.assertIn("no known place", self.refusal("export", "nowhere.h5", "-o", "r.geojson"))
        for name in ["placed", "degrees"]:
            self.succeed("export", f"{name}.h5", "-o", f"{name}.geojson")
            source = ogr.Open(str(self.folder / f"{name}.geojson"))
            [point] = source.GetLayer()
            np.testing.assert_allclose(point.GetGeometryRef().GetPoint_2D(), expected, atol=1e-8)
            self.assertEqual((point["line"], point["sample"], point["pixels"]), (12, 30, 1))
        self.succeed("export", "placed.h5", "-o", "r.csv")
        self.assertRegex((self.folder / "r.csv").read_text(), "^peak,mean,easting,northing,area,")
        self.succeed("anomalies", "archive/placed.tif", "-o", "none.h5", "--threshold", 1e9)
        self.succeed("export", "none.h5", "-o", "none.geojson")
        self.assertEqual(json.loads((self.folder / "none.geojson").read_text())["features"], [])

        self.write_campaign("[parameters]\nthreshold = 200", "anomalies", "archive/*.tif")
        self.report("run")
        self.assertIn("lacks 1 scene of", self.call("export", "c.toml", "-o", "all.geojson").stderr)
        points = json.loads((self.folder / "all.geojson").read_text())["features"]
        self.assertEqual([p["properties"]["task"] for p in points], ["archive/degrees.tif", "archive/placed.tif"])
        np.testing.assert_allclose([p["geometry"]["coordinates"] for p in points], [expected] * 2, atol=1e-8)


if __name__ == "__main__":
    unittest.main()
