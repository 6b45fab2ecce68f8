"""The range, the grey levels and the confidence that `stereo` finds for itself."""

import os
import subprocess
import unittest

import numpy as np
from osgeo import gdal
from pairs import WithPairs, shifted_pair, texture
from runs import DATA, MPIRUN, needs_data
from scipy import ndimage, stats

MOTORCYCLE = DATA / "stereo/middlebury_2014Q/Motorcycle"


def read(path):
    return gdal.Open(str(path)).ReadAsArray().astype(int)


def motorcycle():
    """Both sides in grey, and the truth where it is not occluded."""
    sides = [(np.tensordot([299, 587, 114], read(MOTORCYCLE / f"im{n}.png"), 1) + 500) // 1000 for n in [0, 1]]
    values = (MOTORCYCLE / "disp0GT.pfm").read_bytes()[-4 * sides[0].size :]
    truth = np.frombuffer(values, "<f4").reshape(sides[0].shape)[::-1]
    return sides, np.where(read(MOTORCYCLE / "mask0nocc.png") == 255, truth, np.inf)


class Range(WithPairs):
    def test_a_shift_of_a_hundred_pixels(self):
        arguments = self.write_pair(*shifted_pair(60, 500, 100))
        self.assertEqual(self.stereo(*arguments)["disparities"], 128)
        self.assertAlmostEqual(np.median(self.stored("disparity")), 100)
        self.assertIn("at disparities 0 to 127", self.call("stereo", *arguments, "-o", "told.h5").stdout)

    def test_the_late_frames_of_a_long_recording_count(self):
        for frame in range(80):
            self.write_pnm(f"both/{frame}.pgm", np.hstack(shifted_pair(32, 240, 90 if frame >= 68 else 10, frame)))
        for name, group in [("one-key.mp4", 250), ("keys.mp4", 5)]:
            coding = ["-c:v", "libx264", "-qp", "0", "-x264-params", f"keyint={group}:scenecut=0"]
            subprocess.run(["ffmpeg", "-v", "error", "-i", "both/%d.pgm", *coding, name], cwd=self.folder, check=True)
        for name in ["both", "one-key.mp4", "keys.mp4"]:
            summary = self.stereo(name, "--layout", "side-by-side", "--method", "census")
            self.assertLessEqual(summary["range_frames"], 16)
            self.assertEqual(np.median(self.stored("disparity")[[0, 79]], axis=(1, 2)).tolist(), [10, 90], name)

    def test_a_frame_that_was_dropped_before_encoding_is_the_only_one_to_fail(self):
        self.write_pnm("both.pgm", np.hstack(shifted_pair(32, 160, 10)))
        coding = ["-frames:v", "119", "-vf", "select='not(eq(n,10))'", "-fps_mode", "passthrough", "drop.mp4"]
        subprocess.run(["ffmpeg", "-v", "error", "-loop", "1", "-i", "both.pgm", *coding], cwd=self.folder, check=True)
        self.assertEqual(self.stereo("drop.mp4", "--layout", "side-by-side", code=3)["frames"], 120)
        self.assertEqual(self.stored("skipped/frame").tolist(), [10])

    def test_a_frame_that_an_avi_dropped_shifts_no_other(self):
        scene = texture(32, 200)
        for side, start, dropped in [("left", 0, 25), ("right", 10, 8)]:
            for frame in range(30):
                self.write_pnm(f"{side}/{frame}.pgm", scene[:, start + frame :][:, :160])
            for b_frames in ["0", "3"]:
                coding = ["-vf", f"select='not(eq(n,{dropped}))'", "-fps_mode", "passthrough", "-c:v", "libx264"]
                command = ["ffmpeg", "-v", "error", "-i", f"{side}/%d.pgm", *coding, "-bf", b_frames]
                subprocess.run([*command, f"{side}{b_frames}.avi"], cwd=self.folder, check=True)
        self.stereo("left0.avi", "right0.avi", code=3)
        self.assertEqual(self.stored("skipped/frame").tolist(), [8, 25])
        medians = np.median(np.delete(self.stored("disparity"), [8, 25], 0), axis=(1, 2))
        self.assertEqual(medians.round().tolist(), [10] * 28)
        self.assertIn("1 frame was dropped", self.refusal("stereo", "left3.avi", "right3.avi", "-o", "no.h5"))
        self.assertIn("1 frame was dropped", str(self.stereo("left3.avi", "--layout", "top-bottom")["warnings"]))

    @needs_data
    def test_a_near_object_between_the_sampled_frames(self):
        scenes = DATA / "stereo/middlebury_2006"
        near = read(scenes / "Aloe/view1.png").mean(0)[100:220, 150:210]
        for side, view, column in [("left", 1, 250), ("right", 5, 150)]:
            for frame in range(12):
                image = read(scenes / f"Baby1/view{view}.png").mean(0)
                if frame in [4, 5, 6]:
                    image[100:220, column : column + 60] = near
                self.write_pnm(f"{side}/{frame}.pgm", np.floor(image))
        self.assertIn("matched twice", self.stereo("left", "right")["warnings"][0])
        alone = self.stored("disparity")
        self.assertAlmostEqual(np.median(alone[5, 105:215, 255:305]), 100, delta=0.5)
        program = [*MPIRUN, "-n", "3", os.environ["TESSERA_PROGRAM"]]
        command = [*program, "stereo", "left", "right", "-o", "result.h5", "--overwrite"]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)
        np.testing.assert_array_equal(self.stored("disparity"), alone)

    @needs_data
    def test_kitti_is_as_good_as_with_128(self):
        for name in ["000001_10.png", "000014_10.png", "000027_10.png"]:
            left, right, truth = (DATA / "stereo/kitti2015" / d / name for d in ["image_2", "image_3", "disp_noc_0"])
            arguments = [left, right, "--truth", truth, "--bad-error", 3, "--bad-error-percent", 5]
            given = self.stereo(*arguments, "--disparities", 128)
            self.assertAlmostEqual(self.stereo(*arguments)["bad_percent"], given["bad_percent"], delta=0.3)

    @needs_data
    def test_the_near_car_of_the_kitti_sequence(self):
        place = DATA / "stereo/kitti_sequence"
        arguments = [place / "image_l", place / "image_r", "--calibration", place / "calib.txt"]
        self.stereo(*arguments, "--disparities", 256)
        wide = self.stored("depth")
        near = (wide < 5) & (self.stored("confidence") > 80)
        self.assertGreater(near.sum(), 1000)
        self.assertLess(self.stereo(*arguments)["disparities"], 200)
        self.assertGreater(np.mean(np.abs(self.stored("depth")[near] - wide[near]) < 0.1), 0.9)

    @needs_data
    def test_motorcycle_enlarged_three_times(self):
        sides, truth = motorcycle()
        pair = self.write_pair(
            *(ndimage.zoom(side * 1.0, 3, order=1, grid_mode=True, mode="nearest") for side in sides)
        )
        arguments = [
            *pair,
            "--truth",
            self.write_pfm("truth.pfm", 3 * truth.repeat(3, 0).repeat(3, 1)),
            "--bad-error",
            3,
        ]
        given = self.stereo(*arguments, "--disparities", 210)
        self.assertAlmostEqual(self.stereo(*arguments)["bad_percent"], given["bad_percent"], delta=1)


class DeepSamples(WithPairs):
    @needs_data
    def test_motorcycle_matches_as_well_as_in_eight_bits(self):
        sides, truth = motorcycle()
        scoring = ["--truth", self.write_pfm("truth.pfm", truth)]
        plain = self.stereo(*self.write_pair(*sides), *scoring)["bad_percent"]

        def lit(side, rows, columns):
            image = 4 * side
            image[:rows, :columns] = 65535
            return image

        cases = {
            "a hot pixel": lambda side: lit(side, 1, 1),
            "a lamp": lambda side: lit(side, 2, 741),
            "a pedestal": lambda side: 30000 + 5 * side,
            "a pedestal and a dead pixel": lambda side: (60000 + side) * (lit(side, 1, 1) < 65535),
            "just over a power of two": lambda side: 4.3 * side,
        }
        for name, deepen in cases.items():
            with self.subTest(name):
                pair = self.write_pair(*map(deepen, sides), bits=16)
                self.assertAlmostEqual(self.stereo(*pair, *scoring)["bad_percent"], plain, delta=1)
        with self.subTest("floats about zero"):
            pair = [self.write_pfm(f"{n}.pfm", (side - 128) / 5000) for n, side in enumerate(sides)]
            self.assertAlmostEqual(self.stereo(*pair, *scoring)["bad_percent"], plain, delta=1)

    def test_a_dim_scene_beside_a_bright_sky_keeps_its_grey_levels(self):
        sides = [np.vstack([40000 + 40 * side[:10], 500 + 3 * side[10:]]) for side in shifted_pair(100, 120, 7)]
        self.stereo(*self.write_pair(*(np.dstack([side] * 3) for side in sides), bits=16), "--write-rectified")
        left = self.stored("left")[0]
        self.assertGreater(len(np.unique(left[10:])), 128)
        self.assertGreater(len(np.unique(left[:10])), 30)
        self.assertTrue(np.all(np.diff(left.ravel()[np.argsort(np.round(sides[0]).ravel())].astype(int)) >= 0))


class Confidence(WithPairs):
    def test_a_blank_sky_has_none(self):
        scene = texture(100, 210)
        scene[:40] = 255
        self.stereo(*self.write_pair(scene[:, :200], scene[:, 10:]))
        confidence = self.stored("confidence")[0]
        np.testing.assert_array_equal(confidence > 0, self.stored("valid")[0] == 1)
        self.assertEqual(confidence[:30].max(), 1)
        self.assertEqual(np.median(confidence[50:]), 100)

    @needs_data
    def test_it_ranks_wrong_matches_below_right_ones(self):
        sides, truth = motorcycle()
        self.stereo(*self.write_pair(*sides))
        scored = np.isfinite(truth) & (self.stored("valid")[0] == 1)
        is_bad = np.abs(self.stored("disparity")[0] - truth)[scored] > 1
        confidence = self.stored("confidence")[0][scored]
        pairs_in_order = stats.mannwhitneyu(confidence[~is_bad], confidence[is_bad], method="asymptotic").statistic
        self.assertGreater(pairs_in_order / is_bad.sum() / (~is_bad).sum(), 0.75)


if __name__ == "__main__":
    unittest.main()
