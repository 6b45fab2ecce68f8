"""Which of a stereo result's pixels are exported, and in what colours."""

import subprocess
import unittest

import numpy as np
from osgeo import gdal
from pairs import WithPairs, texture

ROWS, COLUMNS = 60, 120
RECTIFIED = "P1: [100, 0, 60, 0, 0, 100, 30, 0, 0, 0, 1, 0]\nP2: [100, 0, 60, -20, 0, 100, 30, 0, 0, 0, 1, 0]\n"
CAMERA = "K#: [100, 0, 65, 0, 100, 27, 0, 0, 1]\nD#: [0, 0, 0, 0, 0]\nR#: [0, 0, 0]\n"
# Rectifying moves the raw images 5 pixels left and 3 down.
RAW = RECTIFIED + CAMERA.replace("#", "1") + CAMERA.replace("#", "2")


class Exports(WithPairs):
    def setUp(self):
        """The upper half is at 4 m, and the lower at 2 m."""
        super().setUp()
        scene = np.round(np.dstack([texture(ROWS, COLUMNS + 10, seed) for seed in range(3)]))
        self.left = scene[:, :COLUMNS]
        self.right = np.vstack([scene[:30, 5:-5], scene[30:, 10:]])
        self.arguments = [*self.write_pair(self.left, self.right), "--calibration", self.write("rig.yml", RECTIFIED)]
        self.stereo(*self.arguments)

    def export(self, name, *flags):
        self.succeed("export", "result.h5", "-o", name, "--overwrite", *flags)
        return self.folder / name

    def cloud(self, *flags):
        header, _, body = self.export("cloud.ply", *flags).read_bytes().partition(b"end_header\n")
        lines = [line.split() for line in header.decode().splitlines()]
        kinds = {"float": "<f4", "uchar": "u1"}
        points = np.frombuffer(body, [(line[2], kinds[line[1]]) for line in lines if line[0] == "property"])
        self.assertIn(["element", "vertex", str(len(points))], lines)
        return points

    def assert_colours(self, points, expected):
        np.testing.assert_array_equal(np.column_stack([points["red"], points["green"], points["blue"]]), expected)

    def has_point(self, frame=0):
        return (self.stored("valid")[frame] == 1) & np.isfinite(self.stored("depth")[frame])

    def test_maps_hold_filled_pixels_only_on_request(self):
        disparity, is_measured = self.stored("disparity")[0], self.stored("valid")[0] == 1
        self.assertTrue(np.isfinite(disparity).all() and not is_measured.all())
        for flags, kept in [([], is_measured), (["--include-filled"], True)]:
            expected = np.where(kept, disparity, np.nan)
            for name in ["map.tif", "map.img"]:
                np.testing.assert_array_equal(gdal.Open(str(self.export(name, *flags))).ReadAsArray(), expected)
            kitti = gdal.Open(str(self.export("map.png", *flags))).ReadAsArray()
            np.testing.assert_allclose(np.where(kitti > 0, kitti / 256, np.nan), expected, atol=1 / 255)
            pfm = np.frombuffer(self.export("map.pfm", *flags).read_bytes()[-4 * ROWS * COLUMNS :], "<f4")
            np.testing.assert_array_equal(pfm.reshape(ROWS, COLUMNS)[::-1], np.where(kept, disparity, np.inf))
        depth = gdal.Open(str(self.export("depth.tif", "--dataset", "depth"))).ReadAsArray()
        np.testing.assert_array_equal(np.isfinite(depth), self.has_point())

    def test_a_cloud_holds_the_measured_points_in_their_colours(self):
        depth = self.stored("depth")[0]
        y, x = np.nonzero(self.has_point())
        points = self.cloud()
        for axis, expected in zip("xyz", [(x - 60) / 100, (y - 30) / 100, 1], strict=True):
            np.testing.assert_allclose(points[axis], expected * depth[y, x], rtol=1e-5)
        self.assert_colours(points, self.left[y, x])
        self.assertEqual(len(self.cloud("--include-filled")), np.isfinite(depth).sum())

    def test_far_and_doubtful_points_can_be_left_out(self):
        depth, confidence = self.stored("depth")[0], self.stored("confidence")[0]
        near = self.has_point() & (depth <= 3)
        self.assertAlmostEqual(near.mean(), 0.45, delta=0.05)
        np.testing.assert_array_equal(self.cloud("--max-depth", 3)["z"], depth[near])
        np.testing.assert_array_equal(self.cloud("--min-confidence", 90)["z"], depth[confidence >= 90])
        disparity = gdal.Open(str(self.export("near.tif", "--max-depth", 3))).ReadAsArray()
        np.testing.assert_array_equal(np.isfinite(disparity), near)
        self.stereo(*self.arguments[:2], "--method", "census")
        self.assertIn("has no depth", self.refusal("export", "result.h5", "-o", "a.pfm", "--max-depth", 3))
        self.assertIn("--confidence on", self.refusal("export", "result.h5", "-o", "a.pfm", "--min-confidence", 3))

    def test_the_colours_of_a_raw_video_are_rectified(self):
        for frame, gain in enumerate([0.5, 1]):
            self.write_pnm(f"{frame}.ppm", gain * np.hstack([self.left, self.right]))
        subprocess.run(["ffmpeg", "-v", "error", "-i", "%d.ppm", "-c:v", "ffv1", "a.mkv"], cwd=self.folder, check=True)
        self.stereo("a.mkv", "--layout", "side-by-side", "--calibration", self.write("raw.yml", RAW))
        y, x = np.nonzero(self.has_point(1))
        self.assert_colours(self.cloud("--index", 1), self.left[y - 3, x + 5])

    def test_without_its_images_a_cloud_is_grey_or_plain_and_says_so(self):
        for flags, warning in [([], "no colour"), (["--write-rectified"], "grey")]:
            self.write_pair(self.left, self.right)
            self.stereo(*self.arguments, *flags)
            (self.folder / "left.pnm").unlink()
            self.assertRegex(self.call("export", "result.h5", "-o", "a.ply", "--overwrite").stderr, f"{warning}.*left")
            points = self.cloud()
            self.assertEqual(len(points), self.has_point().sum())
            self.assertEqual("red" in points.dtype.names, bool(flags))
        np.testing.assert_array_equal(points["red"], self.stored("left")[0][self.has_point()])


if __name__ == "__main__":
    unittest.main()
