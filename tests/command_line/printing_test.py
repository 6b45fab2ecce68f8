"""What a reader sees: units and wavelengths in summaries, the order of columns, and the demo's scene."""

import tarfile
import unittest

import h5py
import numpy as np
from runs import ROOT, InFolder


class Printing(InFolder):
    def printed(self, *arguments):
        finished = self.call(*arguments)
        self.assertEqual(finished.returncode, 0, finished.stderr)
        return finished.stdout

    def write_scene(self, more=""):
        """Its 22 bands lie at 400, 500, ... 2500 nm."""
        self.succeed("synth", "-o", "scene.hdr", "--lines", 30, "--samples", 30, "--bands", 22, "--materials", 3)
        flags = ",".join("0" if band in (0, 9, 10, 11) else "1" for band in range(22))
        with (self.folder / "scene.hdr").open("a") as header:
            header.write(f"bbl = {{{flags}}}\n{more}")

    def unpack_results(self):
        with tarfile.open(ROOT / "tests/release/format-1/results.tar.xz") as archive:
            archive.extractall(self.folder)

    def test_bands_have_their_wavelengths(self):
        self.write_scene()
        flagged = "0 (400 nm), 9-11 (1300-1500 nm)"
        self.assertIn(flagged, self.printed("info", "scene.hdr"))
        self.assertIn(flagged, self.printed("info", "scene.hdr", "--scan"))
        library = "scene.truth.h5"
        for job, *flags in (
            ["unmix"],
            ["transform", "--components", 3],
            ["anomalies"],
            ["targets", "--spectra", library],
            ["cover", "--library", library],
        ):
            for text in self.printed(job, "scene.hdr", "-o", f"{job}.h5", *flags), self.printed("info", f"{job}.h5"):
                self.assertIn(f"Dropped bands (flagged bad): {flagged}\n", text)
                self.assertIn("18 of 22 bands (500-2500 nm)", text)
        self.assertIn("(500-2500 nm)", self.printed("pool", "unmix.h5", "-o", "pool.h5"))
        for result in "unmix.h5", "pool.h5":
            best = self.succeed("info", result)["summary"]["best_bands"]
            self.assertIn(", ".join(str(400 + 100 * band) for band in best) + " nm\n", self.printed("info", result))

    def test_a_cube_with_no_wavelengths_is_given_none(self):
        cube = np.random.default_rng(0).random((20, 30, 6))
        cube[..., 2] = 0.5
        np.save(self.folder / "cube.npy", cube)
        text = self.printed("unmix", "cube.npy", "--band-axis", "last", "--endmembers", 2, "-o", "r.h5")
        self.assertIn("Dropped bands (constant): 2\n", text)
        self.assertNotIn(" nm", text)

    def test_info_gives_the_size_of_a_pixel(self):
        self.write_scene("map info = {UTM, 1, 1, 500000, 4000000, 30, 30, 11, North, WGS-84}\n")
        text = self.printed("info", "scene.hdr")
        self.assertIn("Wavelengths: 400 to 2500 nm", text)
        self.assertRegex(text, r"Georeferenced: .*11N; first corner at 500000, 4000000; pixels of 30 x 30 \(unit: met")

    def test_figures_have_units(self):
        self.unpack_results()
        for result, patterns in {
            "unmix": [r"residual [\d.]+ in the cube's units", r"3 signal sources", r"[\d.]+ rad", r"of a pixel"],
            "stereo-scored": [
                r"0 to 15 pixels",
                r"mean error [\d.]+ pixels",
                r"million disparity evaluations a second",
            ],
            "ipu": [r"1 pair of 160x24 pixels", r"million disparity evaluations a second"],
            "mcu": [r"\d+ bytes of flash", r"Cycles of a window, by function"],
            "landmarks": [r"% of the distance between the outer eye corners"],
            "landmarks-train": [r"% of the distance between the outer eye corners"],
            "falls": [r"1 event in 39 windows of 1 recording\n"],
        }.items():
            for pattern in patterns:
                self.assertRegex(self.printed("info", f"{result}.h5"), pattern)
        (self.folder / "ch4.txt").write_text("".join(f"{nm} {-1e-5 * (nm % 70) / 70}\n" for nm in range(400, 2501, 5)))
        gas = ["--absorption", "ch4.txt"]
        self.succeed("synth", "-o", "swath.hdr", "--lines", 200, "--samples", 4, "--bands", 64, *gas)
        self.assertRegex(self.printed("plumes", "swath.hdr", "-o", "p.h5", *gas), r"threshold of [\d.e+]+ ppm m\n")

    def test_a_table_begins_with_what_a_row_is_about(self):
        self.unpack_results()
        for result, start in {
            "detect": "image,class,score,component,box_x1,box_y1,box_x2,box_y2,match,parts_0_x1,",
            "falls": "recording,start,end,probability\n",
            "mcu": "recording,start,probability_BKG,",
            "classify": "image,predicted,known_score,label,probability_",
            "landmarks": "image,frame,track,box_x0,box_y0,box_x1,box_y1,confidence,error,expression_calm,",
        }.items():
            self.succeed("export", f"{result}.h5", "-o", f"{result}.csv")
            self.assertEqual((self.folder / f"{result}.csv").read_text()[: len(start)], start)

    def test_a_campaigns_table_has_the_swept_parameters_and_the_main_figures_first(self):
        self.write_scene()
        campaign = "job = 'unmix'\ninputs = 'scene.hdr'\noutput = 'out'\n[sweep]\nendmembers = [2, 3]"
        (self.folder / "c.toml").write_text(campaign)
        self.succeed("run", "c.toml")
        headings = (self.folder / "out/summary.csv").read_text().splitlines()[0]
        self.assertRegex(headings, "^cube,endmembers,.*,status,result,version,outdated,rms_residual,.*,error$")

    def test_patches_are_smooth_and_can_be_unmixed(self):
        scene = ["--lines", 96, "--samples", 120, "--bands", 40, "--materials", 4, "--patch-size", 20]
        deviation = self.succeed("synth", "-o", "a.hdr", *scene)["noise_deviation"]
        self.succeed("synth", "-o", "b.hdr", *scene, "--memory", "1M")
        self.assertEqual((self.folder / "a.img").read_bytes(), (self.folder / "b.img").read_bytes())
        with h5py.File(self.folder / "a.truth.h5") as truth:
            fractions, spectra = truth["abundances"][:], truth["endmembers"][:]
        np.testing.assert_allclose(fractions.sum(0), 1, atol=1e-5)
        largest = fractions.argmax(0)
        for axis in 0, 1:
            self.assertGreater((np.diff(largest, axis=axis) == 0).mean(), 0.85)  # Chance would give 0.25.
        self.assertGreater(np.bincount(largest.ravel(), minlength=4).min(), 0.1 * largest.size)
        power = (np.tensordot(spectra, fractions, (0, 0)) ** 2).mean()
        self.assertAlmostEqual(10 * np.log10(power / deviation**2), 30, delta=1)
        summary = self.succeed("unmix", "a.hdr", "-o", "r.h5", "--truth", "a.truth.h5")
        self.assertEqual(summary["endmembers"], 4)
        self.assertLess(summary["abundance_rmse"], 0.03)


if __name__ == "__main__":
    unittest.main()
