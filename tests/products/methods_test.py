"""transform, anomalies and targets beside their definitions, on any kernels, ranks and tiles."""

import itertools
import unittest

import numpy as np
import reference
from reference import Products

KERNELS = ["tuned", "portable"]


class Methods(Products):
    def setUp(self):
        super().setUp()
        self.cube = self.landscape((23, 137))

    def stored_cubes(self):
        """Headers, with the values that they stand for. Some pixels are left out, at both ends of a line too."""
        gains, offsets = np.linspace(1e-4, 2e-4, 24), np.linspace(-0.1, 0.1, 24)
        for dtype, interleave, scale, keys in [
            (np.int16, "bil", 10000, {}),
            (np.uint16, "bip", 60000, {}),
            (np.uint8, "bsq", 250, {}),
            (np.float32, "bip", 1, {}),
            (np.int16, "bil", 10000, {"data_gain_values": gains, "data_offset_values": offsets}),
        ]:
            stored = (self.cube * scale).astype(dtype)
            stored[3, :2] = stored[7, -1] = stored[10:13, 60:70] = stored[-1, -1] = 0
            values = stored * gains + offsets if keys else stored.astype(float) / scale
            values[(stored == 0).all(2)] = np.nan
            keys = keys or {"reflectance_scale_factor": scale}
            yield self.write(stored, interleave=interleave, **keys), values

    def test_rx(self):
        for header, values in self.stored_cubes():
            for kernels in KERNELS:
                _, found = self.result(header, "--kernels", kernels, job="anomalies")
                self.assert_close(found["score"], reference.rx(values), 1e-6)

    def test_targets(self):
        values = self.cube.copy()
        values[4, 5] = np.nan
        header = self.write(values)
        # With more targets than bands, the portable kernels take them in several blocks.
        many = self.random.dirichlet(np.ones(6), 31) @ self.spectra
        for targets, method, kernels in itertools.product([many, many[:1]], ["ace", "mf", "sam"], KERNELS):
            with self.subTest(targets=len(targets), method=method, kernels=kernels):
                flags = ["--spectra", self.save(targets, "t.npy"), "--method", method, "--kernels", kernels]
                _, found = self.result(header, *flags, job="targets")
                self.assert_close(found["score"], reference.target_scores(values, targets, method), 1e-6)
                best = (found["score"] * (-1 if method == "sam" else 1)).argmax(0)
                np.testing.assert_array_equal(found["best_target"], np.where(np.isnan(values[..., 0]), np.nan, best))

    def assert_transform(self, header, values, method, *flags):
        mean, covariance = reference.moments(values)
        noise = reference.neighbour_noise(values) if method == "mnf" else np.eye(len(mean))
        eigenvalues, basis = reference.eigensystem(covariance, noise)
        _, found = self.result(header, "--method", method, "--components", 3, "--denoise", *flags, job="transform")
        components = (values - mean) @ basis[:3].T
        np.testing.assert_allclose(found["eigenvalues"], eigenvalues, rtol=1e-7)
        self.assert_close(found["basis"], basis[:3], 1e-7)
        self.assert_close(found["components"].transpose(1, 2, 0), components, 1e-6)
        self.assert_close(found["cube"].transpose(1, 2, 0), mean + components @ basis[:3] @ noise, 1e-6)

    def test_pca_and_mnf(self):
        for header, values in self.stored_cubes():
            self.assert_transform(header, values, "pca")
            for kernels in KERNELS:
                self.assert_transform(header, values, "mnf", "--kernels", kernels)

    def test_differences_beyond_16_bits_are_exact(self):
        stored = (self.cube * 60000).astype(np.uint16)
        stored[5, 5] = 65000 - stored[5, 5] // 100
        stored[5, 6] //= 100
        self.assert_transform(self.write(stored), stored.astype(float), "mnf", "--screen", "off")

    def test_sums_are_exact_on_both_sides_of_what_32_bits_hold(self):
        # Over 256, 128 and 64 pixels, deviations of 2,896, 4,096 and 5,793 fill 31 bits.
        sizes = np.add.outer([2896, 4096, 5793], np.arange(-60, 20, 4)).ravel()
        signs = np.where(np.arange(256) % 2, 1, -1)[:, None] * [1, 1, -1]
        deviations = sizes[:, None, None] * signs + self.random.integers(0, 2, (len(sizes), 256, 3))
        spiked = np.full((1, 256, 3), -32768)
        spiked[0, 9] = 32767
        signed = np.concatenate([deviations + 26000, deviations - 26000, spiked])
        for stored in signed.astype(np.int16), (signed + 32768).astype(np.uint16):
            flags = [self.write(stored), "--screen", "off", "--method", "pca", "--kernels"]
            tuned, portable = (self.result(*flags, kernels, job="transform")[1]["covariance"] for kernels in KERNELS)
            np.testing.assert_array_equal(tuned, portable)
            np.testing.assert_allclose(tuned, reference.moments(stored.astype(float))[1], rtol=1e-12)

    def test_local_rx(self):
        values = self.cube[:13].copy()
        holed = values.copy()
        holed[2:5, 30:40] = holed[0, 0] = np.nan
        # The last two rings have barely more pixels than there are bands, and fewer.
        roomy = [(values, (3, 9)), (holed, (1, 13)), (values[..., :21], (5, 11))]
        for cube, windows in [*roomy, (values[..., :21], (1, 5)), (holed, (3, 5))]:
            expected = reference.local_rx(cube, *windows)
            for kernels in KERNELS:
                with self.subTest(windows=windows, kernels=kernels):
                    flags = ["--window-sizes", "{},{}".format(*windows), "--kernels", kernels, "--tile-lines", 4]
                    _, found = self.result(self.write(cube), *flags, job="anomalies")
                    np.testing.assert_allclose(found["score"], expected, rtol=1e-4)

    def test_ranks_and_tiles_change_nothing(self):
        stored = (self.cube * 10000).astype(np.int16)
        stored[7, 100] = stored[8, 100] = self.spectra[4] * 10000
        stored[15, 3:9] = 0
        header, spectra = self.write(stored), self.save(self.spectra[4:] * 10000, "t.npy")
        for job, *flags in [
            ["anomalies"],
            ["anomalies", "--window-sizes", "3,19"],
            ["targets", "--spectra", spectra],
            ["transform", "--denoise"],
        ]:
            with self.subTest(job=job, flags=flags):
                summary, alone = self.result(header, *flags, job=job)
                shared_summary, shared = self.result(header, *flags, "--tile-lines", 3, job=job, ranks=3)
                self.assertEqual(summary.get("regions"), shared_summary.get("regions"))
                for name, values in alone.items():
                    if summary["backend"] == "cuda" and values.dtype.kind == "f":
                        np.testing.assert_allclose(shared[name], values, rtol=1e-6, atol=1e-9, err_msg=name)
                    else:
                        np.testing.assert_array_equal(shared[name], values, name)

    def test_more_ranks_than_tiles(self):
        values = self.cube[:5]
        _, found = self.result(self.write(values), "--window-sizes", "1,5", job="anomalies", ranks=4)
        np.testing.assert_allclose(found["score"], reference.local_rx(values, 1, 5), rtol=1e-4)


if __name__ == "__main__":
    unittest.main()
