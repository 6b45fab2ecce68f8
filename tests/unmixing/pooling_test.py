"""What pool takes, refuses and hands on."""

import unittest

import numpy as np
from osgeo import gdal
from runs import needs_data
from scenes import Unmixing, angles, jasper, mixtures, smooth_spectra

WAVELENGTHS = np.linspace(400, 2500, 30)


class Pooling(Unmixing):
    def setUp(self):
        super().setUp()
        self.spectra = smooth_spectra(3, 30, self.random)

    def scene(self, name, factor=1.0):
        return self.write(factor * mixtures(self.spectra, self.random), name, wavelength=WAVELENGTHS)

    def test_a_scene_on_another_scale_is_refused_by_name(self):
        scenes = [self.scene("a"), self.scene("b"), self.scene("dark", 0.03)]
        self.assertEqual(self.result(*scenes, job="pool")[0]["scenes"], 3)
        for factor in 10, 100, 1e4, 1e-4:
            message = self.refusal("pool", *scenes, self.scene("odd", factor), "-o", "p.h5")
            self.assertIn("odd.hdr is on another scale", message)

    def test_scenes_with_the_same_gains_pool_exactly_and_others_rightly(self):
        gains, offsets = self.random.uniform(1e-4, 3e-4, 30), self.random.uniform(-0.2, 0.2, 30)
        for factor in 1, 2:
            values = []
            for name, own in ("a", gains), ("b", factor * gains):
                stored = ((mixtures(self.spectra, self.random) - offsets) / own).round().astype(np.int16)
                self.write(stored, name, data_gain_values=own, data_offset_values=offsets)
                values.append((stored * own + offsets).reshape(-1, 30))
            self.result("a.hdr", output="a.h5")
            summary, found = self.result("a.h5", "b.hdr", job="pool")
            self.assertEqual(summary["exact"], factor == 1)
            np.testing.assert_allclose(found["covariance"], np.cov(np.vstack(values).T), rtol=1e-9)
            np.testing.assert_allclose(found["mean"], np.vstack(values).mean(0), rtol=1e-9)

    def test_a_campaigns_folder_stands_for_its_current_results(self):
        for name in "kept", "deleted", "moved", "broken":
            self.scene(name)
        (self.folder / "c.toml").write_text('job = "unmix"\ninputs = ["*.hdr"]\noutput = "out"\n')
        self.succeed("run", "c.toml")
        for suffix in ".hdr", ".img":
            (self.folder / f"deleted{suffix}").unlink()
            (self.folder / f"moved{suffix}").rename(self.folder / f"renamed{suffix}")
        (self.folder / "broken.img").write_bytes(b"cut short")
        self.succeed("run", "c.toml", code=3)
        summary, _ = self.result("out", job="pool")
        self.assertEqual((summary["scenes"], summary["pixels_used"]), (2, 4000))
        self.assertIn("1 of the campaign's tasks failed", summary["warnings"][0])

    def test_a_folder_holds_scenes_of_any_format(self):
        (self.folder / "archive").mkdir()
        np.save(self.folder / "archive/a.npy", mixtures(self.spectra, self.random, (40, 40)))
        self.write(mixtures(self.spectra, self.random), "b")
        source = gdal.Open(str(self.folder / "b.img"))
        for name, left in ("west", 0), ("east", 25):
            gdal.Translate(str(self.folder / f"archive/{name}.vrt"), source, srcWin=(left, 0, 25, 40))
        store = gdal.GetDriverByName("Zarr").CreateMultiDimensional(str(self.folder / "archive/c.zarr"))
        root = store.GetRootGroup()
        axes = [root.CreateDimension(name, None, None, size) for name, size in (("y", 40), ("x", 40), ("band", 30))]
        array = root.CreateMDArray("reflectance", axes, gdal.ExtendedDataType.Create(gdal.GDT_Float64))
        array.Write(mixtures(self.spectra, self.random, (40, 40)))
        del array, axes, root, store
        summary, _ = self.result("archive", job="pool")
        self.assertEqual((summary["scenes"], summary["pixels_used"]), (4, 5200))

    def test_a_grid_gives_the_moments_of_the_resampled_pixels(self):
        grid = np.linspace(450, 2450, 21)
        own = {"shifted": WAVELENGTHS + 0.4, "fine": np.arange(402, 2520, 20.0), "same": grid}
        pixels = []
        for name, wavelengths in own.items():
            spectra = np.array([np.interp(wavelengths, WAVELENGTHS, spectrum) for spectrum in self.spectra])
            cube = mixtures(spectra, self.random)
            good = np.arange(len(wavelengths)) != (40 if name == "fine" else -1)
            self.write(cube, name, wavelength=wavelengths / (1000 if name == "fine" else 1), bbl=good.astype(int))
            rows = cube.reshape(-1, len(wavelengths))
            if name == "fine":
                pixels += [np.transpose([rows[:, abs(wavelengths - centre) < 50].mean(1) for centre in grid])]
            else:
                pixels += [[np.interp(grid, wavelengths, row) for row in rows]]
        # The bad band is at 1,202 nm.
        kept = np.flatnonzero(grid != 1250)
        expected = np.vstack(pixels)[:, kept]
        np.savetxt(self.folder / "grid.txt", grid / 1000)
        self.result("shifted.hdr", output="shifted.h5")
        self.result("same.hdr", "--use-bands", "3-9", output="same.h5")
        scenes = "shifted.h5", "fine.hdr", "same.hdr"
        self.assertIn("--grid", self.refusal("pool", *scenes, "-o", "p.h5"))
        for source, ranks in ("grid.txt", 1), ("same.hdr", 3), ("same.h5", 1):
            summary, found = self.result(*scenes, "--grid", source, job="pool", ranks=ranks)
            self.assertEqual((list(found["band"]), summary["exact"]), (list(kept), False))
            np.testing.assert_allclose(found["wavelength"], grid[kept])
            np.testing.assert_allclose(found["mean"], expected.mean(0), rtol=1e-9)
            np.testing.assert_allclose(found["covariance"], np.cov(expected.T), rtol=1e-7)

    def test_what_cannot_be_brought_to_a_grid_is_refused_by_name(self):
        scene, bare = self.scene("a"), self.write(mixtures(self.spectra, self.random), "bare")
        np.savetxt(self.folder / "near.txt", WAVELENGTHS + 5)
        np.savetxt(self.folder / "thermal.txt", np.linspace(8000, 12000, 9))
        self.result(bare, output="bare.h5")
        for arguments, cause in [
            ((scene, bare, "--grid", scene), "bare.hdr: has no wavelengths"),
            ((scene, "--grid", bare), "bare.hdr: holds no"),
            ((scene, "--grid", "bare.h5"), "bare.h5: holds no"),
            ((scene, "--grid", "thermal.txt"), "none of the wavelengths of thermal.txt"),
            ((scene, "--grid", "near.txt", "--criterion", "id"), "histograms cannot be resampled"),
        ]:
            self.assertIn(cause, self.refusal("pool", *arguments, "-o", "p.h5"))

    def test_one_scenes_material_is_preferred_to_freak_pixels_on_any_ranks(self):
        spectra = smooth_spectra(5, 30, self.random)
        # So many scenes have more endmembers than are held at once.
        for number in range(270):
            cube = mixtures(spectra[[0, 1, 3 if number == 5 else 2]], self.random, (20, 20), noise=0.0005)
            if number % 50 == 9:
                cube[3, 4] = 1.5 * spectra[4]
            self.write(cube.astype(np.float32), f"scene{number:03}")
        arguments = "scene*.hdr", "--endmembers", 4
        _, found = self.result(*arguments, job="pool")
        self.assertLess(angles(spectra[:4], found["endmembers"]).max(), 0.01)
        self.assertIn(5, found["endmember_scene"])
        _, on_three = self.result(*arguments, job="pool", ranks=3)
        np.testing.assert_allclose(on_three["endmembers"], found["endmembers"], atol=1e-9)
        _, extremes = self.result(*arguments, "--prefer", "extremes", job="pool")
        self.assertIn(9, extremes["endmember_scene"] % 50)
        self.assertNotIn(5, extremes["endmember_scene"])

    def test_a_material_of_a_few_pixels_is_not_given_up_for_noise(self):
        spectra = smooth_spectra(4, 30, self.random)
        for number in range(12):
            cube = mixtures(spectra[:3], self.random, (30, 30), noise=0.02)
            if number == 7:
                cube[0, :18] = mixtures(spectra[3:], self.random, (18,), noise=0.02)
            self.write(cube, f"scene{number:02}")
        _, found = self.result("scene*.hdr", "--endmembers", 4, job="pool")
        self.assertLess(angles(spectra, found["endmembers"]).max(), 0.05)

    @needs_data
    def test_the_materials_of_jaspers_tiles_explain_it_better_than_their_extremes(self):
        whole = self.write(jasper(), "whole")
        for number, tile in enumerate(tile for row in np.split(jasper(), 4) for tile in np.split(row, 4, axis=1)):
            self.write(tile, f"tile{number:02}")
        for count, max_residual in (4, 0.085), (6, 0.06):
            residuals = []
            for flags in (), ("--prefer", "extremes"):
                self.result("tile*.hdr", "--endmembers", count, *flags, job="pool", output="pool.h5")
                residuals.append(self.result(whole, "--endmembers", "pool.h5")[0]["relative_residual"])
            print(f"Residuals of {count} materials, by cover and by extremes: {np.round(residuals, 3)}")
            self.assertLess(residuals[0], min(max_residual, 0.8 * residuals[1]))

    def test_maps_warn_only_if_the_pool_lacks_over_a_tenth_of_the_bands(self):
        scene = self.scene("a")
        for last, warnings in (
            (26, []),
            (25, ["pool.h5: the spectra do not all cover 4 of the cube's 30 bands, which are left out"]),
        ):
            self.result(scene, "--use-bands", f"0-{last}", "--endmembers", 3, job="pool", output="pool.h5")
            summary, _ = self.result(scene, "--endmembers", "pool.h5")
            self.assertEqual((summary["bands_kept"], summary["warnings"]), (last + 1, warnings))

    def test_a_librarys_names_reach_the_maps(self):
        library = self.write_spectra(self.spectra, ["oak", "clay", "tar"], WAVELENGTHS)
        self.result(self.scene("a"), "--shade", output="a.h5")
        self.result("a.h5", self.scene("b"), "--endmembers", 3, "--library", library, job="pool", output="pool.h5")
        _, maps = self.result("a.hdr", "--endmembers", "pool.h5")
        self.assertEqual(sorted(maps["endmember_name"]), [b"clay", b"oak", b"tar"])


if __name__ == "__main__":
    unittest.main()
