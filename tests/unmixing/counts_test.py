"""How many endmembers unmix takes, and which bands."""

import unittest

import numpy as np
import scipy.io
from runs import needs_data
from scenes import HSI, JASPER, JASPER_TRUTH, SAMSON, SAMSON_TRUTH, Unmixing, jasper, mixtures, smooth_spectra

QUICKLY = "--stop-after", "endmembers", "--extractor", "atgp"


class Counting(Unmixing):
    def assert_counts_within_one(self, spectra):
        signal = mixtures(spectra, self.random, (100, 200), noise=0)
        for shape in np.ones(224), np.geomspace(1, 10, 224):
            deviations = shape * np.sqrt((signal**2).mean() / 1e3 / (shape**2).mean())
            cube = signal + deviations * self.random.standard_normal(signal.shape, np.float32)
            count = self.result(self.write((cube * 1e4).round().astype(np.int16)), *QUICKLY)[0]["endmembers"]
            print(len(spectra), "materials at 30 dB, noise varying", shape[-1], "times:", count)
            self.assertAlmostEqual(count, len(spectra), delta=1)


class Synthetic(Counting):
    def test_the_count_is_that_of_the_materials(self):
        for materials in 3, 8, 15, 23:
            self.assert_counts_within_one(smooth_spectra(materials, 224, self.random))

    def test_it_needs_no_pure_pixels(self):
        cube = mixtures(smooth_spectra(9, 100, self.random), self.random, (100, 100), concentration=1)
        self.assertEqual(self.result(self.write(cube), *QUICKLY)[0]["endmembers"], 9)

    def test_copies_of_a_scene_hold_no_more_materials(self):
        scene = self.write(mixtures(smooth_spectra(5, 60, self.random), self.random))
        self.assertEqual(self.result(scene, "--repeat", 50, *QUICKLY)[0]["endmembers"], 5)

    def test_light_rounding_and_denoising_add_no_material(self):
        spectra = smooth_spectra(4, 100, self.random)
        clean = mixtures(spectra, self.random, (100, 100), noise=0, concentration=0.1)
        noise = self.random.normal(0, 0.01, clean.shape)
        pixels = (clean + noise).reshape(-1, 100)
        axes = np.linalg.eigh(np.cov(pixels.T))[1][:, -15:]
        for name, cube in {
            "light": clean * self.random.uniform(0.95, 1.05, (100, 100, 1)) + noise,
            "rounding": (clean * 1e4).round().astype(np.int16),
            "denoising": ((pixels - pixels.mean(0)) @ axes @ axes.T + pixels.mean(0)).reshape(clean.shape),
        }.items():
            self.assertEqual(self.result(self.write(cube), *QUICKLY)[0]["endmembers"], 4, name)

    def test_noise_alone_is_refused(self):
        scene = self.write(0.3 + 0.01 * self.random.standard_normal((40, 50, 30)))
        self.assertIn("differ by noise alone", self.refusal("unmix", scene, "-o", "r.h5"))

    def test_the_residual_by_count_is_that_of_the_best_plane(self):
        cube = mixtures(smooth_spectra(4, 30, self.random), self.random)
        summary, found = self.result(self.write(cube))
        pixels = cube.reshape(-1, 30)
        powers = np.linalg.svd(pixels - pixels.mean(0), compute_uv=False) ** 2
        np.testing.assert_array_equal(found["count"], np.arange(1, 31))
        expected = np.sqrt(np.cumsum(powers[::-1])[::-1] / (pixels**2).sum())
        np.testing.assert_allclose(found["residual_by_count"], expected, rtol=1e-6)
        signal = np.sqrt((pixels**2).mean())
        self.assertAlmostEqual(summary["relative_residual"] * signal / summary["rms_residual"], 1, places=4)


@needs_data
class Real(Counting):
    def test_samson_and_jasper_need_no_flag(self):
        for scene, truth, count, angle in (SAMSON, SAMSON_TRUTH, 3, 0.03), (JASPER, JASPER_TRUTH, 4, 0.05):
            for seed in range(3):
                summary, _ = self.result(scene, "--truth", truth, "--seed", seed)
                print(scene.name, "seed", seed, summary["endmembers"], summary["mean_spectral_angle"])
                self.assertEqual(summary["endmembers"], count)
                self.assertLess(summary["mean_spectral_angle"], angle)

    def test_the_count_does_not_grow_with_the_pixels(self):
        cube = np.tile(jasper(), (4, 4, 1))
        summary, _ = self.result(self.write(cube + self.random.integers(-8, 9, cube.shape, np.int16)), *QUICKLY)
        self.assertEqual(summary["endmembers"], 4)
        self.assertGreater(summary["virtual_dimensionality"][0], 20)

    def test_mixtures_of_minerals_are_counted(self):
        library = scipy.io.loadmat(HSI / "USGS_pruned_10_deg.mat")["B"].T
        for materials in 3, 12, 23:
            self.assert_counts_within_one(self.random.permutation(library)[:materials])

    def test_an_estimator_or_its_rate_asks_for_the_dimensionality(self):
        for flags in ("--endmembers", "dimensionality"), ("--estimator", "hfc"), ("--false-alarm", "1e-3"):
            summary, _ = self.result(JASPER, *flags, *QUICKLY)
            self.assertEqual((summary["endmembers"], summary["virtual_dimensionality"][0]), (9, 9))

    def test_kept_bands_do_not_repeat_one_another(self):
        _, ranked = self.result(JASPER, "--stop-after", "statistics")
        self.assertTrue((np.diff(ranked["band_priority"][ranked["selected_bands"]]) <= 0).all())
        for count in 16, 20, "auto":
            summary, found = self.result(JASPER, "--truth", JASPER_TRUTH, "--keep-bands", count)
            print(count, "bands:", summary["abundance_rmse"], summary["mean_spectral_angle"], "rad")
            self.assertEqual(found["selected_bands"][0], ranked["selected_bands"][0])
            # Every tenth band gives 0.179.
            self.assertLess(summary["abundance_rmse"], 0.179)


if __name__ == "__main__":
    unittest.main()
