"""`export` draws boxes, landmarks and disparity onto a result's own images, as PNG files or an MP4."""

import json
import subprocess
import tarfile
import unittest

import h5py
import numpy as np
from osgeo import gdal
from runs import ROOT, InFolder
from scipy import ndimage

BLUE, GREEN = (31, 111, 181), (61, 255, 110)
ROWS, COLUMNS = 61, 201


class Drawing(InFolder):
    def ffmpeg(self, *arguments, program="ffmpeg"):
        command = [program, "-v", "error", *map(str, arguments)]
        return subprocess.run(command, cwd=self.folder, check=True, capture_output=True).stdout

    def rgb(self, name):
        bands = gdal.Open(str(self.folder / name)).ReadAsArray()
        return np.broadcast_to(bands, (3, *bands.shape[-2:])).transpose(1, 2, 0).astype(int)

    def pngs(self, result, *flags):
        return [
            self.rgb(name) for name in self.succeed("export", result, "-o", "d.png", "--overwrite", *flags)["files"]
        ]

    def mp4(self, result, *flags):
        """Its frames, and their rate."""
        self.succeed("export", result, "-o", "d.mp4", "--overwrite", *flags)
        [stream] = json.loads(self.ffmpeg("-show_streams", "-of", "json", "d.mp4", program="ffprobe"))["streams"]
        frames = np.frombuffer(self.ffmpeg("-i", "d.mp4", "-f", "rawvideo", "-pix_fmt", "rgb24", "-"), np.uint8)
        return frames.reshape(-1, stream["height"], stream["width"], 3).astype(int), stream["r_frame_rate"]


class Boxes(Drawing):
    def setUp(self):
        super().setUp()
        with tarfile.open(ROOT / "tests/release/format-1/results.tar.xz") as files:
            files.extractall(self.folder)

    def stored(self, result, *names):
        with h5py.File(self.folder / result) as file:
            return [file["images"].asstr()[:], *(file[name][:] for name in names)]

    def test_each_image_gets_its_own_boxes_and_is_otherwise_as_it_was(self):
        with h5py.File(self.folder / "detect.h5", "r+") as file:
            file["detections/image"][:] = [0, 0, 0, 2, 2]
            file["detections/box"][:] = [[11, 21, 30, 40]] * 3 + [[16, 26, 40, 45]] * 2
        [images] = self.stored("detect.h5")
        drawn = self.pngs("detect.h5")
        self.assertEqual(len(drawn), len(images))
        for number, (left, top, right, bottom) in [(0, (10, 20, 29, 39)), (2, (15, 25, 39, 44))]:
            image, inside = drawn[number], np.s_[top + 1 : bottom, left + 1 : right]
            for edge in [image[top:bottom, left], image[top:bottom, right], image[bottom, left:right]]:
                np.testing.assert_array_equal(edge, np.broadcast_to(BLUE, edge.shape))
            np.testing.assert_array_equal(image[inside], self.rgb(images[number])[inside])
            self.assertTrue((image[top - 10 : top - 1] == 255).all(axis=2).any(), "the label is missing")
        for number in [1, 3]:
            np.testing.assert_array_equal(drawn[number], self.rgb(images[number]))
        np.testing.assert_array_equal(self.pngs("detect.h5", "--index", 2), drawn[2:3])
        self.assertIn("past the last of 4", self.refusal("export", "detect.h5", "-o", "e.png", "--index", 4))
        frames, rate = self.mp4("detect.h5", "--fps", 2)
        self.assertEqual((len(frames), rate), (4, "2/1"))

    def test_landmarks_lie_on_the_frames_of_their_video(self):
        self.ffmpeg("-r", 12, "-i", "photos/%d.png", "-vf", "tpad=start=1", "-c:v", "ffv1", "faces.mkv")
        self.succeed("landmarks", "faces.mkv", "--model", "landmarks-train.h5", "-o", "r.h5")
        _, frames, landmarks = self.stored("r.h5", "faces/frame", "landmarks")
        drawn = self.pngs("r.h5")
        self.assertEqual((len(drawn), np.ptp(drawn[0])), (3, 0))
        self.assertIn(1, frames)
        for frame, points in zip(frames, landmarks, strict=True):
            x, y = np.round(points).astype(int).T
            np.testing.assert_array_equal(drawn[frame][y, x], np.broadcast_to(GREEN, (len(x), 3)))
        video, rate = self.mp4("r.h5")
        self.assertEqual((len(video), rate), (3, "12/1"))

    def test_images_that_are_gone_are_named(self):
        [images] = self.stored("detect.h5")
        (self.folder / images[1]).unlink()
        self.assertRegex(self.call("export", "detect.h5", "-o", "d.png").stderr, rf"1 image that.*{images[1]}")
        self.assertEqual(len(list(self.folder.glob("d_*.png"))), 3)
        self.assertIn("--overwrite", self.refusal("export", "detect.h5", "-o", "d.png"))
        for image in images:
            (self.folder / image).unlink(missing_ok=True)
        self.assertIn("not where the job read them", self.refusal("export", "detect.h5", "-o", "d.mp4"))
        self.assertEqual(list(self.folder.glob("*.mp4")), [])


class Disparity(Drawing):
    def setUp(self):
        """The upper half stays at 8 pixels, while the lower goes from 3 to 14."""
        super().setUp()
        noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(ROWS, COLUMNS + 14)), 1)
        scene = np.clip(128 + 45 * noise / noise.std(), 0, 255).astype(np.uint8)
        self.left = scene[:, :COLUMNS]
        for frame, lower in enumerate([3, 14]):
            right = np.vstack([scene[:30, 8 : 8 + COLUMNS], scene[30:, lower : lower + COLUMNS]])
            for side, image in [("left", self.left), ("right", right)]:
                (self.folder / side).mkdir(exist_ok=True)
                (self.folder / f"{side}/{frame}.pgm").write_bytes(b"P5 %d %d 255\n" % (COLUMNS, ROWS) + image.tobytes())
        self.succeed("stereo", "left", "right", "--disparities", 16, "-o", "r.h5")

    def test_one_disparity_has_one_colour_in_all_frames(self):
        upper, lower = np.s_[5:25, 30:-10], np.s_[35:48, 30:-10]
        for frames in [self.pngs("r.h5", "--colour"), self.mp4("r.h5", "--colour")[0]]:
            colours = np.array([[np.median(frame[part], (0, 1)) for part in [upper, lower]] for frame in frames])
            np.testing.assert_allclose(colours[0, 0], colours[1, 0], atol=5)
            self.assertLess(colours[0, 1, 1] + 60, colours[0, 0, 1])
            self.assertLess(colours[1, 0, 1] + 60, colours[1, 1, 1])
        np.testing.assert_array_equal(self.pngs("r.h5", "--colour", "--index", 1), self.pngs("r.h5", "--colour")[1:])

    def test_the_left_images_show_through_the_colours(self):
        above_the_scale = np.s_[:, :48, :COLUMNS]
        colours, drawn = np.array(self.pngs("r.h5", "--colour")), np.array(self.pngs("r.h5", "--draw"))
        expected = 0.6 * colours + 0.4 * self.left[..., None]
        np.testing.assert_allclose(drawn[above_the_scale], expected[above_the_scale], atol=1.01)
        self.assertEqual([tuple(frame[-1, 0]) for frame in drawn], [(0, 0, 0)] * 2)
        video, rate = self.mp4("r.h5")
        self.assertEqual((video.shape, rate), ((2, ROWS + 1, COLUMNS + 1, 3), "10/1"))
        self.assertLess(np.abs(video[above_the_scale] - drawn[above_the_scale]).mean(), 6)
        (self.folder / "left").rename(self.folder / "moved")
        self.assertIn("drawn on no image", self.call("export", "r.h5", "-o", "plain.mp4").stderr)


if __name__ == "__main__":
    unittest.main()
