"""What transform, anomalies and targets do with no flags, with a background, and with awkward input."""

import unittest

import h5py
import numpy as np
import reference
from reference import Products

NM = np.linspace(400, 2400, 24)


class Defaults(Products):
    def setUp(self):
        super().setUp()
        self.cube = self.landscape()

    def peaks(self):
        with h5py.File(self.folder / "result.h5") as result:
            return sorted(zip(result["regions/line"], result["regions/sample"], strict=True))

    def detectors(self, scale=1):
        spectra = self.save(self.spectra[4:5] * scale, "t.npy")
        targets = [["targets", "--spectra", spectra, "--method", method] for method in ["ace", "mf"]]
        return [["anomalies"], ["anomalies", "--window-sizes", "3,15"], *targets]

    def test_what_is_planted_is_found_and_nothing_else(self):
        planted = self.cube.copy()
        planted[10, 20] = planted[39, 0] = 0.7 * planted[10, 20] + 0.3 * self.spectra[4]
        # Nor may the edge of the data raise an alarm.
        for cube in self.cube, planted:
            cube[np.add.outer(np.arange(40), np.arange(50)) > 65] = np.nan
        for job, *flags in self.detectors():
            with self.subTest(job=job, flags=flags):
                self.assertEqual(self.result(self.write(self.cube), *flags, job=job)[0]["regions"], 0)
                self.result(self.write(planted), *flags, job=job)
                self.assertEqual(self.peaks(), [(10, 20), (39, 0)])

    def test_an_anomaly_of_ten_deviations_is_found_in_three_bands(self):
        cube = 1 + 0.01 * self.random.standard_normal((100, 100, 3))
        cube[30, 40] = [1.1, 1, 1]
        self.result(self.write(cube), "--screen", "off", job="anomalies")
        self.assertEqual(self.peaks(), [(30, 40)])

    def test_screening_keeps_the_anomalies_and_leaves_out_the_fill(self):
        stored = (self.cube * 3000).astype(np.uint16)
        stored[:, :3] = 0
        stored[5, 10, 8:16] = stored[15, 20] = 4095
        stored[25, 30] = 2500
        left_out = stored.astype(float)
        left_out[:, :3] = left_out[[5, 15, 25], [10, 20, 30]] = np.nan
        header = self.write(stored)
        self.succeed("unmix", header, "-o", "own.h5", "--stop-after", "statistics")
        expected = reference.rx(np.where(stored.any(2, keepdims=True), stored, np.nan), reference.moments(left_out))
        for flags in [], ["--background", "own.h5"], ["--kernels", "portable"]:
            summary, found = self.result(header, *flags, job="anomalies")
            self.assertEqual(self.peaks(), [(5, 10), (15, 20), (25, 30)])
            self.assertEqual(summary["pixels_left_out_but_scored"], 3)
            np.testing.assert_allclose(found["score"], expected, rtol=1e-5)

        stored[:, :3] = 65535
        _, found = self.result(self.write(stored), job="anomalies")
        self.assertTrue(np.isnan(found["score"][:, :3]).all())
        self.assertIn((5, 10), self.peaks())

    def test_a_band_that_only_anomalies_light_up_is_kept_and_water_vapour_is_not(self):
        self.cube[20, 20:22, 3] += 3
        self.cube[..., 17] = self.random.standard_cauchy((40, 50))
        header = self.write(self.cube, wavelength=NM, wavelength_units="nm")
        self.assertEqual(self.result(header, "--stop-after", "statistics")[0]["dropped_because"]["noise"], [3, 17])
        summary, _ = self.result(header, job="anomalies")
        self.assertEqual((summary["dropped_because"]["noise"], summary["regions"]), ([17], 1))

    def test_dependent_bands_are_dropped_and_named(self):
        stored = (self.cube * 10000).astype(np.int16)
        singular = np.dstack([stored, stored[..., 2], stored[..., 5] - stored[..., 9], np.full((40, 50), 7, np.int16)])
        header = self.write(singular)
        summary, found = self.result(header, job="anomalies")
        dependent = summary["dropped_because"]["dependent"]
        self.assertEqual([len(set(dependent) & group) for group in ({2, 24}, {5, 9, 25})], [1, 1])
        self.assertEqual((summary["dropped_bands"], summary["bands_used"]), ([*dependent, 26], 24))
        self.assertEqual(sorted([*found["band"], *dependent]), list(range(26)))
        self.assert_close(found["score"], reference.rx(stored.astype(float)))
        self.assertIn("combinations of the others", self.call("anomalies", header, "-o", "told.h5").stdout)

        values = stored.astype(float)
        eigenvalues, _ = reference.eigensystem(reference.moments(values)[1], reference.neighbour_noise(values))
        np.testing.assert_allclose(self.result(header, job="transform")[1]["eigenvalues"], eigenvalues, rtol=1e-6)
        _, found = self.result(header, "--spectra", self.save(singular[3, 4:5], "t.npy"), job="targets")
        self.assert_close(found["score"], reference.target_scores(values, values[3, 4:5], "ace"))

    def test_a_cube_without_noise_never_fails(self):
        self.assertEqual(self.result(self.write(self.clean), job="anomalies")[0]["bands_used"], 3)
        for job, *flags in [["transform"], ["transform", "--method", "pca"], self.detectors()[2]]:
            _, found = self.result(self.write(self.clean), *flags, job=job)
            self.assertTrue(np.isfinite(found["components" if job == "transform" else "score"]).all())

    def test_too_few_pixels_are_refused_by_all_that_invert_their_covariance(self):
        self.result(self.write(self.cube, "whole"), job="transform", output="whole.h5")
        patch = self.cube[:5, :9]
        header, angle = self.write(patch), [*self.detectors()[2][:-1], "sam"]
        self.assertEqual(self.result(header, "--method", "pca", job="transform", output="few.h5")[0]["warnings"], [])
        self.assertEqual(self.result(header, *angle[1:], job="targets")[0]["warnings"], [])
        for job, *flags in [
            ["transform"],
            ["anomalies"],
            ["anomalies", "--window-sizes", "1,5"],
            *self.detectors()[2:],
        ]:
            with self.subTest(job=job, flags=flags):
                message = self.refusal(job, header, "-o", "refused.h5", *flags)
                self.assertIn("45 pixels are too few for the covariance of 24 bands", message)
        self.assertIn(
            "few.h5: 45 pixels", self.refusal("anomalies", "whole.hdr", "-o", "x.h5", "--background", "few.h5")
        )
        # Both remedies that the message names.
        self.assertIn("at most 22 --use-bands", message)
        _, found = self.result(header, "--use-bands", "0-21", job="anomalies")
        self.assert_close(found["score"], reference.rx(patch[..., :22]))
        _, found = self.result(header, "--background", "whole.h5", job="anomalies")
        self.assert_close(found["score"], reference.rx(self.cube)[:5, :9])

    def test_covers_of_unlike_noise_neither_hide_an_anomaly_nor_raise_an_alarm(self):
        # Bright ground, a third of the scene, has twice the noise of the dark.
        noise = np.where(np.arange(90) < 30, 0.02, 0.01)[:, None, None]
        cube = 1 + noise * self.random.standard_normal((90, 100, 100))
        self.assertEqual(self.result(self.write(cube), job="anomalies")[0]["regions"], 0)
        cube[70, 40] += 0.04 * self.random.choice([-1, 1], 100)
        self.result(self.write(cube), job="anomalies")
        self.assertEqual(self.peaks(), [(70, 40)])

    def test_a_band_that_is_constant_in_a_ring_raises_no_alarm(self):
        self.cube[:, :25, 7] = np.median(self.cube[..., 7])
        for kernels in "tuned", "portable":
            _, found = self.result(
                self.write(self.cube), "--window-sizes", "3,11", "--kernels", kernels, job="anomalies"
            )
            self.assertLess(found["score"][:, :19].max(), 150)

    def test_the_default_components_hold_the_signal_and_denoise(self):
        for method in "mnf", "pca":
            summary, found = self.result(self.write(self.cube), "--method", method, "--denoise", job="transform")
            self.assertEqual((summary["components"], summary["warnings"]), (3, []))
            # Three of 24 dimensions keep 0.35 of white noise.
            self.assertLess((found["cube"].transpose(1, 2, 0) - self.clean).std(), 0.4 * 0.003)

    def test_mnf_is_refused_where_neighbours_are_unrelated(self):
        shuffled = self.random.permutation(self.cube.reshape(-1, 24)).reshape(self.cube.shape)
        self.assertIn("--method pca", self.refusal("transform", self.write(shuffled), "-o", "x.h5"))
        summary, found = self.result(self.write(shuffled), "--components", 24, "--denoise", job="transform")
        self.assertIn("--method pca", summary["warnings"][0])
        self.assert_close(found["cube"].transpose(1, 2, 0), shuffled)

    def test_spectra_are_picked_resampled_and_scaled(self):
        header = self.write((self.cube * 10000).astype(np.int16), wavelength=NM, wavelength_units="nm")
        fine = np.sort([*NM, *NM[:-1] + 60])
        names = ["soil", "grass", "roof [red]", "water", "Alunite GDS84", "alunite HS295"]
        library = self.write_spectra([np.interp(fine, NM, row) for row in self.spectra], names, fine / 1000)
        for patterns, rows in (["Alunite*"], [4, 5]), (["5", "roof [red]"], [2, 5]):
            summary, found = self.result(header, "--spectra", library, "--pick", *patterns, job="targets")
            self.assertEqual([name.decode() for name in found["target"]], [names[row] for row in rows])
            self.assertEqual(summary["library_scale"], 1e-4)
            self.assert_close(found["spectra"], self.spectra[rows] * 10000)
        self.assertIn("'grass'", self.refusal("targets", header, "-o", "x.h5", "--spectra", library, "--pick", "gras"))
        odd = self.save(self.spectra * 10, "odd.npy")
        self.assertIn("--library-scale", self.refusal("targets", header, "-o", "x.h5", "--spectra", odd))

    def test_reflectances_are_not_sought_in_a_radiance_nor_the_reverse(self):
        nm = 650 + 10 * np.arange(24)
        oxygen = np.where(nm == 760, 0.6, 1)
        smooth = np.linspace([0.1, 0.5, 0.3], [0.5, 0.2, 0.35], 24).T
        ground = self.random.dirichlet([1, 1, 1], (40, 50)) @ smooth + self.random.normal(0, 0.003, (40, 50, 24))
        for in_cube, in_spectra, cause in [(oxygen, 1, "the cube radiance"), (1, oxygen, "the cube reflectance")]:
            header = self.write(ground * in_cube, wavelength=nm, wavelength_units="nm")
            other = [header, "--spectra", self.save(smooth * in_spectra, "other.npy")]
            self.assertIn(cause, self.refusal("targets", *other, "-o", "x.h5"))
            self.result(*other, "--library-scale", 1, job="targets")
            self.result(header, "--spectra", self.save(smooth * in_cube, "same.npy"), job="targets")

    def test_a_partial_spectrum_does_not_cost_the_others_their_bands(self):
        targets = self.spectra.copy()
        targets[1, :12] = targets[2, 5] = np.nan
        summary, found = self.result(self.write(self.cube), "--spectra", self.save(targets, "t.npy"), job="targets")
        self.assertEqual((summary["targets"], summary["dropped_because"]["uncovered"]), (5, [5]))
        self.assertEqual(summary["dropped_because"]["flagged"], [])
        self.assertIn("such as 'spectrum 1'", summary["warnings"][0])
        whole = np.delete(np.delete(targets, 1, 0), 5, 1)
        self.assert_close(found["score"], reference.target_scores(np.delete(self.cube, 5, 2), whole, "ace"))

    def test_refusals_name_the_cause(self):
        header = self.write(self.cube)
        mean = self.save(self.cube.mean((0, 1))[None], "mean.npy")
        for cause, job, *flags in [
            *[("two odd sizes", "anomalies", "--window-sizes", sizes) for sizes in ["5", "4,9", "9,5", "1,257", "a,b"]],
            ("does not fit", "anomalies", "--window-sizes", "5,41"),
            ("give one", "anomalies", "--window-sizes", "5,9", "--background", header),
            ("needs --spectra", "targets"),
            ("is the mean", "targets", "--spectra", mean),
            ("0 in every band", "targets", "--method", "sam", "--spectra", self.save(np.zeros((1, 24)), "zero.npy")),
            ("--method pca", "transform", "--window", "0,0,1,40", "--use-bands", "0-9"),
            ("--memory", "anomalies", "--window-sizes", "5,39", "--memory", "300K"),
        ]:
            with self.subTest(flags=flags):
                self.assertIn(cause, self.refusal(job, header, "-o", "refused.h5", *flags))
                self.assertFalse((self.folder / "refused.h5").exists())


class Backgrounds(Products):
    def setUp(self):
        super().setUp()
        self.whole = self.landscape((60, 50))
        self.north = self.whole[:25]
        self.headers = [self.on_grid(self.north, "north"), self.on_grid(self.whole[25:], "south")]
        self.succeed("pool", *self.headers, "-o", "pool.h5")
        self.pooled = reference.moments(self.whole)

    def on_grid(self, cube, name, wavelengths=NM, **keys):
        return self.write(cube, name, wavelength=wavelengths, wavelength_units="nm", **keys)

    def test_scores_are_those_of_the_whole_archive(self):
        given = [self.headers[0], "--background", "pool.h5"]
        summary, found = self.result(*given, job="anomalies", ranks=2)
        self.assertEqual((summary["pixels_used"], summary["background_pixels"], summary["warnings"]), (1250, 3000, []))
        self.assert_close(found["score"], reference.rx(self.whole)[:25])
        _, found = self.result(*given, "--spectra", self.save(self.spectra, "t.npy"), job="targets")
        self.assert_close(found["score"], reference.target_scores(self.north, self.spectra, "ace", self.pooled))

    def test_scenes_share_one_basis(self):
        mean, covariance = self.pooled
        self.result(self.on_grid(self.whole, "whole"), job="transform", output="whole.h5")
        for method, background, noise in [
            ("pca", "pool.h5", None),
            ("mnf", "pool.h5", np.diag(1 / np.diag(np.linalg.inv(covariance)))),
            ("mnf", "whole.h5", reference.neighbour_noise(self.whole)),
        ]:
            _, found = self.result(self.headers[0], "--method", method, "--background", background, job="transform")
            basis = reference.eigensystem(covariance, noise)[1][:3]
            self.assert_close(found["components"].transpose(1, 2, 0), (self.north - mean) @ basis.T)

    def test_a_band_that_the_scene_lacks_is_left_out_of_the_background(self):
        lacking = self.north.copy()
        lacking[..., 6] = np.nan
        summary, found = self.result(self.on_grid(lacking, "lacking"), "--background", "pool.h5", job="anomalies")
        self.assert_close(found["score"], reference.rx(np.delete(self.whole, 6, 2))[:25])
        self.assertIn("bands 6 of pool.h5", summary["warnings"][0])

    def test_faults_that_the_one_pass_finds_are_screened(self):
        faulty = self.north.copy()
        faulty[0] = np.linspace(0.1, 0.2, 24)
        faulty[9, 9, :20] = -9999
        header = self.on_grid(faulty, "faulty")
        faulty[0] = faulty[9, 9] = np.nan
        summary, found = self.result(header, "--background", "pool.h5", job="anomalies")
        self.assert_close(found["score"], reference.rx(faulty, self.pooled))
        self.assertEqual(summary["regions"], 0)
        _, found = self.result(header, "--background", "pool.h5", "--denoise", job="transform")
        np.testing.assert_array_equal(np.isnan(found["cube"][0]), np.isnan(faulty[..., 0]))

    def test_a_cube_on_other_wavelengths_is_resampled(self):
        other = np.linspace(380, 2450, 25)
        cube = np.dstack([self.north, self.north[..., -1] + self.random.normal(0, 0.003, (25, 50))])
        resampled = np.apply_along_axis(lambda spectrum: np.interp(NM, other, spectrum), 2, cube)
        for kernels in "tuned", "portable":
            flags = ["--background", "pool.h5", "--kernels", kernels]
            _, found = self.result(self.on_grid(cube, "other", other), *flags, job="anomalies")
            np.testing.assert_allclose(found["wavelength"], NM)
            self.assert_close(found["score"], reference.rx(resampled, self.pooled))

    def test_a_pool_of_several_sensors_is_the_background_of_each(self):
        shifted = self.on_grid(self.whole[25:], "shifted", NM + 20)
        self.succeed("pool", self.headers[0], shifted, "--grid", self.headers[0], "-o", "both.h5")
        runs = [self.result(cube, "--background", "both.h5", job="anomalies") for cube in (self.headers[0], shifted)]
        # Over the pixels that gave the covariance, RX adds up to the bands times one less than their number.
        total = sum(found["score"].sum(dtype=float) for _, found in runs)
        self.assertAlmostEqual(total / (runs[0][0]["bands_used"] * 2999), 1, delta=1e-6)

    def test_other_units_and_other_bands_are_refused(self):
        for cause, header in [
            ("another scale", self.on_grid(self.north * 10000, "scaled")),
            ("bands", self.write(self.north[..., :20], "short")),
            ("usable values at only", self.on_grid(self.north, "thermal", NM + 8000)),
        ]:
            self.assertIn(cause, self.refusal("anomalies", header, "-o", "refused.h5", "--background", "pool.h5"))


if __name__ == "__main__":
    unittest.main()
