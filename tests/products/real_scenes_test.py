"""The published scenes with marked targets, against values that were computed apart."""

import json
import unittest

import numpy as np
import reference
import scipy.io
import scipy.ndimage
from reference import Products
from runs import DATA, needs_data

HSI = DATA / "hsi"


@needs_data
class RealScenes(Products):
    def scenes(self):
        for name, expected in json.loads((HSI / "targets/expected.json").read_text()).items():
            path = HSI / "targets" / name
            arrays = scipy.io.loadmat(path)
            if "tgt_spectra" in arrays:
                truth, spectra = f"{path}:gtImg_sub", f"{path}:tgt_spectra"
            else:
                marked = arrays["data"][arrays["map"] > 0]
                truth, spectra = f"{path}:map", self.save(marked.mean(0, keepdims=True, dtype=float), "target.npy")
            yield path, truth, spectra, expected

    def test_scores_and_aucs_hold_and_screening_costs_nothing(self):
        for path, truth, spectra, expected in self.scenes():
            for method, auc in expected["auc"].items():
                job, *flags = ["anomalies"] if method == "rx" else ["targets", "--spectra", spectra, "--method", method]
                summary, found = self.result(path, *flags, "--truth", truth, "--screen", "off", job=job)
                scores = found["score"].squeeze()
                self.assertAlmostEqual(summary["auc"], auc, delta=1e-4, msg=(path.name, method))
                self.assertAlmostEqual(scores[10, 20] / expected["score_at_row_10_column_20"][method], 1, delta=1e-6)
                self.assertGreater(
                    self.result(path, *flags, "--truth", truth, job=job)[0]["auc"], auc - 0.005, (path.name, method)
                )

    def test_the_default_threshold_finds_marked_targets_and_passes_little_else(self):
        for path, _, spectra, _ in self.scenes():
            marked = scipy.io.loadmat(path).get("map")
            if marked is None:
                continue
            with self.subTest(scene=path.name):
                summary, found = self.result(path, "--spectra", spectra, "--method", "sam", job="targets")
                passes = found["score"][0] < summary["threshold"]
                objects, count = scipy.ndimage.label(marked, np.ones((3, 3)))
                self.assertEqual(set(objects[passes]) - {0}, set(range(1, count + 1)))
                self.assertLess(passes.mean(), 0.01)

                summary, found = self.result(path, job="anomalies")
                passes = found["score"] > summary["threshold"]
                self.assertLess(passes.mean(), 0.02)
                self.assertGreater(len(set(objects[passes]) - {0}), count / 2)

    def test_no_mineral_is_found_by_its_angle_in_fields_of_lettuce(self):
        minerals = scipy.io.loadmat(HSI / "USGS_1995_Library.mat")["datalib"][:, 3:483:4]
        spectra = self.save(np.delete(minerals, [*range(107, 112), *range(153, 167), 223], 0).T, "minerals.npy")
        summary, _ = self.result(HSI / "SalinasA_corrected.mat", "--spectra", spectra, "--method", "sam", job="targets")
        self.assertEqual(summary["regions"], 0)

    def test_mnf_eigenvalues_hold(self):
        for path, _, _, expected in self.scenes():
            if "mnf_first_5_eigenvalues" in expected:
                _, found = self.result(path, "--screen", "off", job="transform")
                np.testing.assert_allclose(found["eigenvalues"][:5], expected["mnf_first_5_eigenvalues"], rtol=1e-7)

    def test_local_rx_holds_on_an_ill_conditioned_scene(self):
        path = HSI / "targets/sandiego_plane.mat"
        cube = scipy.io.loadmat(path)["data"][:24, :40].astype(float)
        _, found = self.result(path, "--window", "0,0,40,24", "--window-sizes", "5,21", job="anomalies")
        for pixel in [(0, 0), (1, 38), (12, 20), (23, 39), (22, 11)]:
            expected = reference.local_rx_at(cube, *pixel, 5, 21, 0)
            self.assertAlmostEqual(found["score"][pixel] / expected, 1, delta=1e-5)


if __name__ == "__main__":
    unittest.main()
