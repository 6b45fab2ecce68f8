"""What unmix leaves out by default, and what it must keep."""

import unittest

import numpy as np
from runs import needs_data
from scenes import HSI, JASPER_TRUTH, Unmixing, angles, jasper, mixtures, smooth_spectra

NONE = {"no_data": 0, "flat": 0, "saturated": 0, "repeated": 0}


class Synthetic(Unmixing):
    def setUp(self):
        super().setUp()
        self.spectra = smooth_spectra(3, 40, self.random)
        self.cube = mixtures(self.spectra, self.random)

    def stored(self, dtype, scale=10000):
        return (self.cube * scale).round().astype(dtype)

    def assert_leaves_out(self, cube, left_out, causes, **keys):
        for interleave in "bil", "bip":
            summary, found = self.result(self.write(cube, interleave=interleave, **keys))
            self.assertEqual(summary["pixels_left_out"], NONE | causes)
            self.assertEqual((summary["endmembers"], summary["bands_used"]), (3, 40))
            np.testing.assert_array_equal(np.isnan(found["abundances"]).all(0), left_out)
            np.testing.assert_allclose(found["covariance"], np.cov(cube[~left_out].T), rtol=1e-9)

    def test_undeclared_fill_is_left_out(self):
        border = np.tile(np.arange(50) < 4, (40, 1))
        ramp = np.linspace(970, 1030, 40)
        for dtype, fill, cause in [
            (np.int16, 0, "flat"),
            (np.int16, -9999, "flat"),
            (np.uint16, 65535, "saturated"),
            (np.float32, -3.4e38, "flat"),
            (np.float32, -ramp, "repeated"),
            (np.int16, ramp, "repeated"),
        ]:
            with self.subTest(dtype=dtype, cause=cause):
                cube = self.stored(dtype)
                cube[border] = fill
                self.assert_leaves_out(cube, border, {cause: 160})

    def test_a_repeated_border_is_found_behind_another(self):
        cube = self.stored(np.int16)
        cube[:, :6] = np.linspace(970, 1030, 40)
        cube[:2] = cube[-2:] = cube[:, :2] = 0
        self.assert_leaves_out(cube, (cube != self.stored(np.int16)).any(2), {"flat": 272, "repeated": 144})

    def test_water_that_fades_to_zero_is_no_gap(self):
        water = np.maximum(0, 500 * np.exp(-np.arange(40) / 4) - 12 + self.random.normal(0, 3, (40, 10, 40)))
        cube = self.stored(np.int16)
        cube[:, :10] = water
        summary, _ = self.result(self.write(cube))
        self.assertEqual((summary["pixels_used"], summary["pixels_with_gaps_filled"]), (2000, 0))

    def test_each_cause_is_counted(self):
        cube = self.stored(np.int16, 3000)
        cube[0, :20] = np.arange(40)
        cube[5, 5:8] = -1
        cube[7, 7] = 0
        cube[9, 9:11, 10:16] = 4095
        cube[11, 11, :30] = -9999
        left_out = (cube != self.stored(np.int16, 3000)).any(2)
        causes = {"repeated": 20, "no_data": 4, "flat": 1, "saturated": 2}
        self.assert_leaves_out(cube, left_out, causes, data_ignore_value=-1)

    def test_screen_off_drops_only_what_the_file_marks(self):
        cube = self.stored(np.int16)
        cube[:, :4] = 0
        cube[20, 20, 3] = -1
        cube[..., 9] = self.random.integers(0, 30000, (40, 50))
        summary, _ = self.result(self.write(cube, data_ignore_value=-1), "--screen", "off", "--endmembers", 3)
        self.assertEqual((summary["bands_used"], summary["pixels_left_out"]), (40, NONE | {"no_data": 1}))

    def test_a_band_that_many_pixels_lack_goes_and_they_stay(self):
        for value, keys in (0, {"data_ignore_value": 0}), (-9999, {}):
            cube = self.stored(np.int16)
            cube[self.random.random((40, 50)) < 0.3, 15] = value
            summary, _ = self.result(self.write(cube, **keys))
            self.assertEqual((summary["dropped_because"]["often_no_data"], summary["pixels_used"]), ([15], 2000))

    def test_bands_that_saturate_everywhere_go_and_the_pixels_stay(self):
        cube = self.stored(np.int16)
        cube[5:, :, 20:24] = 32767
        summary, _ = self.result(self.write(cube))
        self.assertEqual((summary["dropped_bands"], summary["pixels_used"]), ([20, 21, 22, 23], 2000))

    def test_a_gap_in_a_few_pixels_costs_neither_them_nor_the_band(self):
        for cube, value, keys in [
            (self.stored(np.int16), 0, {"data_ignore_value": 0}),
            (self.stored(np.float32), np.nan, {}),
        ]:
            _, whole = self.result(self.write(cube), "--write-cube")
            cube[3, 4, 15] = cube[30, 40, 2:5] = value
            summary, found = self.result(self.write(cube, **keys), "--write-cube")
            counts = [summary[key] for key in ("pixels_used", "bands_used", "pixels_with_gaps_filled")]
            self.assertEqual(counts, [2000, 40, 2])
            by_band = [result["cube"][np.argsort(result["selected_bands"])] for result in (found, whole)]
            # The noise of 20 cannot be predicted.
            np.testing.assert_allclose(*by_band, atol=80)

    def test_an_edge_that_one_spectrometer_misses_costs_pixels_and_not_its_bands(self):
        cube = self.stored(np.int16)
        cube[:, 0, 24:] = -1
        self.assert_leaves_out(cube, cube[..., 30] < 0, {"no_data": 40}, data_ignore_value=-1)

    def test_bands_of_noise_go(self):
        self.cube[..., 18:21] = self.random.uniform(0, 1.5, (40, 50, 3))
        summary, found = self.result(self.write(self.cube))
        self.assertEqual((summary["dropped_because"]["noise"], summary["endmembers"]), ([18, 19, 20], 3))
        self.assertLess(angles(self.spectra[:, found["band"]], found["endmembers"]).max(), 0.01)

    def test_dark_water_and_a_lone_pure_pixel_survive(self):
        water = np.linspace(0.006, 0.0005, 40)
        lone = smooth_spectra(1, 40, self.random)[0]
        self.cube = mixtures(self.spectra, self.random, noise=0.0002)
        self.cube[:, :10] = water + 0.0002 * self.random.standard_normal((40, 10, 40))
        self.cube[20, 30] = lone
        summary, found = self.result(self.write(self.stored(np.int16)))
        self.assertEqual((summary["pixels_used"], summary["bands_used"], summary["endmembers"]), (2000, 40, 5))
        self.assertLess(angles(np.array([lone]), found["endmembers"])[0], 0.01)

    def test_a_scene_with_no_noise_keeps_its_background_and_its_panels(self):
        self.cube = np.tile(self.spectra.mean(0), (40, 50, 1))
        self.cube[10:30, 10:40] = mixtures(self.spectra, self.random, (20, 30), noise=0)
        for material in range(3):
            self.cube[:10, 12 * material : 12 * material + 10] = self.spectra[material]
        for cube in self.cube, self.cube.astype(np.float32), self.stored(np.int16):
            summary, found = self.result(self.write(cube))
            self.assertEqual((summary["pixels_used"], summary["bands_used"], summary["endmembers"]), (2000, 40, 3))
            self.assertLess(angles(self.spectra, found["endmembers"]).max(), 1e-3)

    def test_a_screened_result_is_the_same_on_any_ranks_and_tiles(self):
        cube = self.stored(np.int16)
        cube[..., 18] = self.random.integers(1, 15000, (40, 50))
        cube[self.random.random((40, 50)) < 0.3, 5] = -1
        cube[30:, 45:] = np.arange(40)
        cube[2, 2], cube[33, 3, 7] = 0, -1
        scene = self.write(cube, data_ignore_value=-1)
        summary, alone = self.result(scene)
        self.assertEqual(summary["pixels_left_out"], NONE | {"flat": 1, "repeated": 50})
        self.assertEqual((summary["dropped_bands"], summary["pixels_with_gaps_filled"]), ([5, 18], 1))
        _, shared = self.result(scene, "--tile-lines", 3, ranks=3)
        np.testing.assert_array_equal(shared["covariance"], alone["covariance"])
        np.testing.assert_allclose(shared["abundances"], alone["abundances"], atol=1e-6)

    def test_gains_and_offsets_give_what_the_values_would(self):
        gains, offsets = self.random.uniform(1e-4, 3e-4, 40), self.random.uniform(-0.2, 0.2, 40)
        stored = ((self.cube - offsets) / gains).round().astype(np.int16)
        flags = "--criterion", "id", "--keep-bands", 20, "--write-cube"
        _, plain = self.result(self.write(stored * gains + offsets), *flags)
        _, packed = self.result(self.write(stored, data_gain_values=gains, data_offset_values=offsets), *flags)
        for name in "mean", "covariance", "band_priority", "cube", "endmembers", "abundances", "residual":
            np.testing.assert_allclose(packed[name], plain[name], rtol=1e-5, atol=1e-6, err_msg=name)


@needs_data
class Real(Unmixing):
    def test_fill_does_not_move_jaspers_endmembers(self):
        flags = "--truth", JASPER_TRUTH
        clean = self.result(self.write(jasper()), *flags)[0]["mean_spectral_angle"]
        for name, fill in ("zero", 0), ("-9999", -9999), ("spectrum", jasper()[50, 50] // 2), ("saturated", 32767):
            framed = np.empty((120, 120, 198), np.int16)
            framed[:] = fill
            framed[10:110, 10:110] = jasper()
            spotted = jasper()
            spotted[40, 60] = fill
            for cube in [framed] if name == "spectrum" else [framed, spotted]:
                with self.subTest(fill=name, shape=cube.shape):
                    summary, found = self.result(self.write(cube), *flags)
                    print(name, cube.shape, summary["mean_spectral_angle"], "against", clean)
                    self.assertAlmostEqual(summary["mean_spectral_angle"], clean, delta=0.01)
                    np.testing.assert_array_equal(np.isnan(found["residual"]), (cube == fill).all(2))

    def test_partly_filled_blended_and_clipped_pixels_do_not_move_them_either(self):
        whole = jasper()
        corners = np.add.outer(np.arange(100), np.arange(100)) < 34
        faults = {
            "one spectrometer missed a pixel": (np.s_[40, 60, :90], 0),
            "the other missed an edge": (np.s_[:, 97:, 110:], 0),
            "undeclared no-data in some bands": (np.s_[40, 60, 100:], -32768),
            "blended with fill": (np.s_[40, 60], (whole[40, 60] - 9999) // 2),
            "zero with noise": (corners, self.random.integers(-2, 3, (corners.sum(), 198))),
            "-9999 with noise": (corners, self.random.integers(-10002, -9995, (corners.sum(), 198))),
            "clipped": (np.s_[40, 90], np.minimum(whole[40, 90] * 6.0, 10000)),
        }
        for name, (place, values) in faults.items():
            for dtype, interleave in (np.int16, "bil"), (np.float32, "bip"):
                with self.subTest(name, dtype=dtype):
                    cube = whole.astype(dtype)
                    cube[place] = values
                    summary, found = self.result(self.write(cube, interleave=interleave), "--truth", JASPER_TRUTH)
                    self.assertLess(summary["mean_spectral_angle"], 0.048)
                    left_out, faulty = np.isnan(found["residual"]), (cube != whole).any(2)
                    self.assertFalse((left_out & ~faulty).any())
                    self.assertGreater(left_out.sum(), 0.9 * faulty.sum())

    def test_water_vapour_makes_no_endmember_and_no_spike(self):
        for name in "ex.h5", "enmap_potsdam_tile_128_96.tif":
            summary, found = self.result(HSI / "formats" / name)
            # The tile's lake is clipped to zero in most bands.
            self.assertEqual(summary["pixels_used"], summary["lines"] * summary["samples"])
            spectra = found["endmembers"]
            around = np.median(np.lib.stride_tricks.sliding_window_view(spectra, 5, axis=1), axis=2)
            spike = np.abs(spectra[:, 2:-2] - around).max()
            print(name, "greatest value", spectra.max(), "greatest spike", spike)
            self.assertLess(spectra.max(), 1)
            self.assertLess(spike, 0.04)

    def test_a_laboratory_cube_loses_nothing(self):
        summary, _ = self.result(HSI / "formats/corn-kernel-hyperspectral.hdr")
        self.assertEqual((summary["bands_used"], summary["pixels_used"]), (580, 31 * 43))

    def test_the_fill_of_a_real_product_is_what_its_makers_masked(self):
        summary, _ = self.result(HSI / "an_hsi_image_sub_for_demo.mat")
        self.assertEqual(summary["pixels_used"], 3884)


if __name__ == "__main__":
    unittest.main()
