"""What classify promises with no flags, on sets that a small network learns in a second."""

import csv
import os
import subprocess
import unittest

import h5py
import numpy as np
from runs import ROOT, InFolder

SIDE = 46
Y, X = np.mgrid[:SIDE, :SIDE] - SIDE / 2
# Red and green of one luma.
RED, GREEN = np.array([200, 60, 60]), np.array([60, 131, 60])


class Classes(InFolder):
    def setUp(self):
        super().setUp()
        self.random = np.random.default_rng(1)

    def write(self, folder, pictures):
        (self.folder / folder).mkdir(parents=True, exist_ok=True)
        for number, picture in enumerate(pictures):
            header = f"P{3 + picture.ndim} {picture.shape[1]} {picture.shape[0]} 255\n".encode()
            (self.folder / folder / f"{number}.pnm").write_bytes(header + picture.clip(0, 255).astype("u1").tobytes())

    def shape(self, kind):
        x = X - self.random.uniform(-6, 6)
        y = Y - self.random.uniform(-1, 1)
        radius = self.random.uniform(8, 14)
        inside = {
            "disc": np.hypot(x, y) < radius,
            "oval": np.hypot(x * 1.15, y / 1.15) < radius,
            "bar": (abs(x) < radius) & (abs(y) < 3),
        }[kind]
        return 230 - 180 * inside + self.random.normal(0, 4, X.shape)

    def train(self, *flags, epochs=10):
        small = ["--side", SIDE, "--hidden", 16, "--batch", 16, "--epochs", epochs]
        return self.succeed("classify-train", "set", "-o", "model.h5", "--overwrite", *small, *flags)

    def classify(self, images, *flags):
        return self.succeed("classify", images, "--model", "model.h5", "-o", "labels.h5", "--overwrite", *flags)

    def test_red_is_told_from_green_of_the_same_luma(self):
        for name, colour in [("red", RED), ("green", GREEN)]:
            for folder in ["set", "new"]:
                self.write(f"{folder}/{name}", [self.shape("disc")[..., None] / 255 * colour for _ in range(20)])
        self.assertTrue(self.train()["colour"])
        self.assertEqual(self.classify("new", "--truth")["accuracy"], 1)
        self.write("grey", [self.shape("disc") * 0.4])
        self.assertEqual(self.classify("grey")["rejected"], 1)

        deep = (self.shape("disc")[..., None] * RED).astype(">u2")
        (self.folder / "new/red/deep.ppm").write_bytes(b"P6 46 46 65535\n" + deep.tobytes())
        self.assertEqual(self.classify("new/red/deep.ppm", "--truth")["accuracy"], 1)

        self.assertFalse(self.train("--grey")["colour"])
        self.assertLess(self.classify("new", "--truth")["accuracy"], 0.8)

    def test_grey_that_was_saved_in_three_channels_stays_grey(self):
        for kind in ["disc", "bar"]:
            self.write(f"set/{kind}", [np.dstack([self.shape(kind)] * 3) for _ in range(20)])
        self.write("set/bar", [self.shape("bar")[..., None] / 255 * RED])
        summary = self.train(epochs=1)
        self.assertFalse(summary["colour"])
        self.assertIn("only 8 held-out images, the thresholds keep about 89%", summary["warnings"][0])

    def test_the_share_is_kept_and_blanks_and_noise_are_not(self):
        for kind in ["disc", "bar"]:
            self.write(f"set/{kind}", [self.shape(kind) for _ in range(400)])
            self.write(f"new/{kind}", [self.shape(kind) for _ in range(300)])
        self.train("--validation", 0.5, epochs=4)
        for share, flags in [(0.95, []), (0.8, ["--keep-known", 0.8])]:
            for score, figures in self.classify("new", "--truth", *flags)["scores"].items():
                # 400 held-out and 600 new images give a standard error of 2.6 points at 0.8.
                self.assertAlmostEqual(figures["known_kept"], share, delta=0.07, msg=score)

        blanks = [np.full((50, 70), level) for level in [0, 50, 128, 230, 255]]
        noise = [self.random.normal(200, spread, (side, side)) for spread in [3, 80] for side in [SIDE, 300]]
        self.write("featureless", blanks + noise)
        for score in ["distance", "dropout", "softmax", "logit"]:
            self.assertEqual(self.classify("featureless", "--score", score)["rejected"], 9, score)
        with h5py.File(self.folder / "labels.h5") as result:
            self.assertTrue(np.isneginf(result["known_score"][:]).all())

        (self.folder / "featureless/0.pnm").rename(self.folder / "=1.pnm")
        self.classify("=1.pnm")
        self.succeed("export", "labels.h5", "-o", "labels.csv")
        (row,) = csv.DictReader((self.folder / "labels.csv").read_text().splitlines())
        self.assertEqual((row["image"], float(row["known_score"])), ("'=1.pnm", -np.inf))

    def test_images_like_the_unknown_ones_are_rejected_more_surely(self):
        for kind in ["disc", "bar"]:
            self.write(f"set/{kind}", [self.shape(kind) for _ in range(100)])
        for kind in ["disc", "bar", "oval"]:
            self.write(f"new/{kind}", [self.shape(kind) for _ in range(100)])
        self.train()
        before = self.classify("new", "--truth")
        self.write("set/others", [self.shape("oval") for _ in range(100)])
        trained = self.train("--unknown", "set/others")
        after = self.classify("new", "--truth")
        self.assertEqual([own["name"] for own in trained["classes"]], ["bar", "disc"])
        self.assertGreater(after["auroc"], before["auroc"] + 0.05)
        self.assertGreater(after["known_kept"], 0.8)
        self.assertAlmostEqual(trained["unknown_rejected"], after["unknown_rejected"], delta=0.2)

        (self.folder / "none").mkdir()
        self.assertIn("none holds no images", self.refusal("classify-train", "set", "-o", "m.h5", "--unknown", "none"))

    def test_a_model_of_format_1_rejects_what_it_did(self):
        subprocess.run(["tar", "-xf", ROOT / "tests/release/format-1/results.tar.xz"], cwd=self.folder, check=True)
        self.succeed("classify", "new", "--model", "classify-train.h5", "-o", "again.h5")
        with h5py.File(self.folder / "classify.h5") as stored, h5py.File(self.folder / "again.h5") as again:
            np.testing.assert_array_equal(again["label"], stored["label"])
            np.testing.assert_allclose(again["known_score"], stored["known_score"], atol=2e-3)

    def test_a_class_whose_name_is_not_utf8_is_refused(self):
        for name in ["disc", os.fsdecode(b"v\xe9lo")]:
            self.write(f"set/{name}", [self.shape("disc")] * 2)
        command = [os.environ["TESSERA_PROGRAM"], "classify-train", "set", "-o", "m.h5"]
        finished = subprocess.run(command, cwd=self.folder, capture_output=True)
        self.assertEqual(finished.returncode, 2)
        self.assertIn(b"the name of this class is not UTF-8", finished.stderr)


if __name__ == "__main__":
    unittest.main()
