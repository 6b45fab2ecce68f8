"""Given spectra and libraries: their scale, their fit and their names."""

import unittest

import numpy as np
import scipy.io
from osgeo import gdal, osr
from runs import needs_data
from scenes import HSI, JASPER, SAMSON, SAMSON_TRUTH, Unmixing, jasper, jasper_spectra, mixtures, smooth_spectra

WAVELENGTHS = np.linspace(400, 2500, 60)
NAMES = ["oak", "clay", "tar"]


class Synthetic(Unmixing):
    def setUp(self):
        super().setUp()
        self.spectra = smooth_spectra(3, 60, self.random)
        self.cube = mixtures(self.spectra, self.random)

    def scene(self, cube):
        return self.write(cube, wavelength=WAVELENGTHS, wavelength_units="nm")

    def given(self, spectra):
        return "--endmembers", self.write_spectra(spectra, NAMES, WAVELENGTHS)

    def test_spectra_in_percent_or_times_10000_are_brought_to_the_cube(self):
        _, expected = self.result(self.scene(self.cube), *self.given(self.spectra))
        for of_cube, of_spectra in (1, 100), (1, 1e4), (1e4, 1), (100, 1), (1e4, 100), (1e4, 1e4):
            summary, found = self.result(self.scene(self.cube * of_cube), *self.given(self.spectra * of_spectra))
            self.assertAlmostEqual(summary["library_scale"], of_spectra / of_cube)
            np.testing.assert_allclose(found["abundances"], expected["abundances"], atol=1e-5)
        printed = self.call("unmix", self.scene(self.cube), *self.given(self.spectra * 100), "-o", "r.h5").stdout
        self.assertIn("divided by 100", printed)

    def test_another_scale_is_refused_until_it_is_given(self):
        arguments = self.scene(self.cube), *self.given(self.spectra * 1000)
        self.assertIn("--library-scale 1000", self.refusal("unmix", *arguments, "-o", "r.h5"))
        self.assertLess(self.result(*arguments, "--library-scale", 1000)[0]["relative_residual"], 0.01)

    def test_a_dark_scene_is_not_taken_for_another_scale(self):
        summary, _ = self.result(self.scene(self.cube / 70), *self.given(self.spectra), "--shade")
        self.assertEqual(summary["library_scale"], 1)

    def test_reflectance_against_radiance_is_refused(self):
        sun = 1 / (WAVELENGTHS**5 * np.expm1(2480 / WAVELENGTHS))
        air = 1 - np.exp(-(((WAVELENGTHS[:, None] - [940, 1400, 1900]) / 60) ** 2)).sum(1)
        for peak in 0.3, 40, 3e4:
            scene = self.scene(self.cube * sun / sun.max() * air * peak)
            for constraint in "fcls", "scaled":
                flags = *self.given(self.spectra), "--constraint", constraint, "-o", "r.h5"
                self.assertIn("radiance", self.refusal("unmix", scene, *flags))

    def test_reflectance_against_visible_radiance_is_refused(self):
        visible = np.linspace(400, 900, 60)
        sun = 1 / (visible**5 * np.expm1(2480 / visible))
        # Dull spectra, as those of soils, fit such a cube to under a tenth.
        spectra = 0.1 + self.spectra / 4 + np.outer([0.2, 0, -0.08], np.linspace(0, 1, 60))
        cube, light = mixtures(spectra, self.random), (sun / sun.max()) ** 0.7
        for labels in {"wavelength": visible}, {}:
            for peak in 1, 100, 1e4:
                given = "--endmembers", self.write_spectra(spectra, NAMES, visible)
                self.assertAlmostEqual(
                    self.result(self.write(cube * peak, **labels), *given)[0]["library_scale"], 1 / peak
                )
                scene = self.write(cube * light * peak, **labels)
                self.assertIn("reflectance and the cube radiance", self.refusal("unmix", scene, *given, "-o", "r.h5"))
        self.assertIn("radiance", self.result(scene, *given, "--library-scale", 1e-4)[0]["warnings"][0])
        given = "--endmembers", self.write_spectra(100 * spectra * sun / sun.max(), NAMES, visible)
        self.assertIn(
            "radiance and the cube reflectance", self.refusal("unmix", self.write(cube), *given, "-o", "r.h5")
        )

    def test_free_brightness_is_not_suggested_beside_a_nearly_black_material(self):
        light = self.random.uniform(1, 2, (40, 50, 1))
        for darkness, is_suggested in (0.3, True), (0.02, False):
            spectra = self.spectra * [[1], [1], [darkness]]
            summary, _ = self.result(self.scene(light * mixtures(spectra, self.random)), *self.given(spectra))
            self.assertEqual("--constraint scaled" in "".join(summary["warnings"]), is_suggested)

    def test_one_band_is_refused_unless_only_its_statistics_are_wanted(self):
        grey = self.write(self.cube[..., :1], "grey")
        self.assertIn("grey.hdr: has only one band", self.refusal("unmix", grey, "-o", "r.h5"))
        self.assertEqual(self.result(grey, "--stop-after", "statistics")[0]["bands_used"], 1)
        padded = self.write(self.cube[..., :3] * [1, 0, 0], "padded")
        self.assertIn("has only one usable band", self.refusal("unmix", padded, "-o", "r.h5"))
        self.assertEqual(self.result(self.write(self.cube[..., :2], "two"), "--endmembers", 2)[0]["endmembers"], 2)

    def test_shade_takes_up_the_light_and_is_suggested(self):
        self.assertEqual(self.result(self.scene(self.cube), *self.given(self.spectra))[0]["warnings"], [])
        light = self.random.uniform(0.3, 1, (40, 50))
        arguments = self.scene(self.cube * light[..., None]), *self.given(self.spectra)
        self.assertIn("with --shade", self.result(*arguments)[0]["warnings"][0])
        summary, found = self.result(*arguments, "--shade")
        self.assertEqual(
            (summary["warnings"], list(found["endmember_name"])), ([], [b"oak", b"clay", b"tar", b"shade"])
        )
        np.testing.assert_allclose(found["abundances"][3], 1 - light, atol=0.02)
        self.assertIn("fcls", self.refusal("unmix", *arguments, "--shade", "--constraint", "nnls", "-o", "r.h5"))

    def test_a_name_that_promises_another_format_is_refused_with_the_command_that_makes_it(self):
        for job in "unmix", "pool":
            message = self.refusal(job, self.scene(self.cube), "-o", "maps.TIF")
            self.assertIn("tessera export maps.h5 -o maps.TIF", message)
            self.assertFalse((self.folder / "maps.TIF").exists())

    def test_true_abundances_come_in_the_order_of_the_cubes_pixels(self):
        fractions = self.random.dirichlet([0.3] * 3, 600).T
        for shape in {"H": 20, "W": 30}, {"nRow": 20, "nCol": 30}:
            scipy.io.savemat(self.folder / "scene.mat", {"Y": self.spectra.T @ fractions} | shape)
            scipy.io.savemat(self.folder / "truth.mat", {"M": self.spectra.T, "A": fractions})
            summary, _ = self.result("scene.mat", "--endmembers", "truth.mat:M", "--truth", "truth.mat:M")
            self.assertLess(summary["abundance_rmse"], 1e-5)

    def test_cover_is_each_maps_mean_and_its_area_on_the_ground(self):
        cube = self.cube.copy()
        cube[3, 5:9] = np.nan
        given = "--endmembers", self.write_spectra(self.spectra, ["oak", "clay", "oak"], WAVELENGTHS)
        summary, found = self.result(self.scene(cube), *given)
        means = np.nanmean(found["abundances"], (1, 2), dtype=float)
        self.assertEqual(sorted(summary["cover"]), ["clay", "oak", "oak (2)"])
        self.assertEqual(summary["cover"]["oak (2)"], {"mean": np.float32(means[2])})
        self.assertEqual(sorted(self.result(self.scene(cube))[0]["cover"]), [f"endmember {i}" for i in range(3)])

        def area_m2(system, x, y, step):
            """Of a cell in each line, in a projection that keeps areas."""
            equal_area = osr.SpatialReference()
            equal_area.ImportFromProj4("+proj=cea +ellps=WGS84")
            system.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
            areas = []
            for top in y - step * np.arange(40):
                corners = [(x, top), (x + step, top), (x + step, top - step), (x, top - step)]
                east, north, _ = np.transpose(osr.CoordinateTransformation(system, equal_area).TransformPoints(corners))
                areas.append(abs((east - east[0]) @ (np.roll(north, 1) - np.roll(north, -1))) / 2)
            return np.array(areas)

        # UTM, degrees, US survey feet and Web Mercator, with the share by which each may distort an area.
        for code, x, y, step, distortion in [
            (32633, 5e5, 58e5, 30, 1e-3),
            (4326, 10, 70, 0.25, 1e-5),
            (2229, 64e5, 18e5, 10, 1e-3),
            (3857, 1e6, 7e6, 1000, 5e-3),
        ]:
            system = osr.SpatialReference()
            system.ImportFromEPSG(code)
            raster = gdal.GetDriverByName("GTiff").Create(str(self.folder / "a.tif"), 50, 40, 60, gdal.GDT_Float64)
            raster.SetGeoTransform([x, step, 0, y, 0, -step])
            raster.SetSpatialRef(system)
            raster.WriteArray(cube.transpose(2, 0, 1))
            del raster
            expected = np.nansum(found["abundances"][1], 1) @ area_m2(system, x, y, step)
            summary, _ = self.result("a.tif", *given, "--tile-lines", 7, ranks=3 if code == 4326 else 1)
            self.assertAlmostEqual(summary["cover"]["clay"]["area_m2"] / expected, 1, delta=distortion, msg=code)

    def test_shade_joins_extracted_endmembers(self):
        summary, found = self.result(self.scene(self.cube), "--shade")
        self.assertEqual(
            (summary["endmembers"], found["endmember_name"][3], found["endmember_line"][3]), (4, b"shade", -1)
        )
        np.testing.assert_allclose(found["abundances"].sum(0), 1, atol=1e-5)

    def test_a_library_names_only_what_it_holds_over_most_of_the_range(self):
        library = self.spectra.copy()
        library[2, WAVELENGTHS < 1300] = np.nan
        arguments = self.scene(self.cube), "--library", self.write_spectra(library, NAMES, WAVELENGTHS)
        summary, found = self.result(*arguments)
        self.assertEqual(sorted(found["endmember_name"]), [b"clay", b"oak", b"unidentified"])
        self.assertEqual(sorted(row[0]["name"] for row in summary["library"]), ["clay", "oak", "unidentified"])
        self.assertNotIn(b"unidentified", self.result(*arguments, "--max-angle", 1.5)[1]["endmember_name"])
        self.write_spectra(self.spectra[:, 25:], NAMES, WAVELENGTHS[25:])
        self.assertIn("three quarters", self.refusal("unmix", *arguments, "-o", "r.h5"))


@needs_data
class Real(Unmixing):
    def test_jaspers_lake_is_no_mineral(self):
        bands = scipy.io.loadmat(JASPER)["SlectBands"].ravel().astype(int) - 1
        wavelengths = 1000 * scipy.io.loadmat(HSI / "USGS_1995_Library.mat")["datalib"][bands, 0]
        scene = self.write(jasper(), wavelength=wavelengths, wavelength_units="nm")
        _, found = self.result(scene, "--library", HSI / "formats/s06av95a_envi.sli")
        print(found["endmember_name"])
        lake = found["endmember_name"][found["endmembers"].sum(1).argmin()].decode().lower()
        self.assertRegex(lake, "unidentified|water|ice|snow|h2o")

    def test_real_reflectances_are_told_from_their_radiance_below_900_nm(self):
        bands = scipy.io.loadmat(JASPER)["SlectBands"].ravel().astype(int)[:52] - 1
        wavelengths = 1000 * scipy.io.loadmat(HSI / "USGS_1995_Library.mat")["datalib"][bands, 0]
        given = "--endmembers", self.write_spectra(jasper_spectra()[:, :52], list("abcd"), wavelengths)
        self.assertEqual(
            self.result(self.write(jasper()[..., :52], wavelength=wavelengths), *given)[0]["endmembers"], 4
        )
        sun = (500 / wavelengths) ** 5 / np.expm1(2480 / wavelengths)
        salinas = scipy.io.loadmat(HSI / "SalinasA_corrected.mat")["salinasA_corrected"]
        for cube in jasper()[..., :52] * sun / sun.max() * 2, salinas[..., bands] / 1e4:
            scene = self.write(cube, wavelength=wavelengths)
            self.assertIn("reflectance and the cube radiance", self.refusal("unmix", scene, *given, "-o", "r.h5"))

    def test_samsons_varying_brightness_is_pointed_out(self):
        for flags in (), ("--endmembers", SAMSON_TRUTH):
            self.assertIn("--constraint scaled", self.result(SAMSON, *flags)[0]["warnings"][0])

    def test_reflectances_are_refused_for_a_real_radiance_cube(self):
        np.savetxt(self.folder / "spectra.csv", jasper_spectra()[:, :191].T, delimiter=",")
        flags = "--endmembers", "spectra.csv", "-o", "r.h5"
        self.assertIn("radiance", self.refusal("unmix", HSI / "targets/abu-urban-3.mat", *flags))


if __name__ == "__main__":
    unittest.main()
