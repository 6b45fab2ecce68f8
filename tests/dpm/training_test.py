"""detect-train, on drawn signs: what it learns, how it resumes, and what it refuses."""

import json
import os
import subprocess
import time
import unittest

import h5py
import numpy as np
import scipy.io
from runs import MPIRUN, InFolder

QUICK = ["--annotations", "boxes", "--class", "sign", "--rounds", 1, "--examples", 400, "--part-count", 2]
ROWS, COLUMNS = 88, 112


def draw(random, height):
    """A frame with a slanted bar on one side or the other, over blotches. Gives the pixels and the box."""
    pixels = np.kron(random.integers(60, 200, (ROWS // 8, COLUMNS // 8)), np.ones((8, 8)))
    pixels += random.normal(0, 4, pixels.shape)
    width = 2 * height
    top, left = random.integers(4, ROWS - height - 4), random.integers(4, COLUMNS - width - 4)
    y, x = np.mgrid[:height, :width] / height
    sign = np.where((abs(y - 0.5) > 0.38) | (abs(x - 1) > 0.88) | (abs(x - y - 0.1) < 0.12), 20, 235)
    pixels[top : top + height, left : left + width] = sign[:, :: random.choice([-1, 1])]
    return pixels.clip(0, 255).astype(np.uint8), (left + 1, top + 1, left + width, top + height)


class Training(InFolder):
    def signs(self, name, count, heights=(22, 34), label="sign"):
        random = np.random.default_rng(list(name.encode()))
        for folder in (name, "boxes"):
            (self.folder / folder).mkdir(exist_ok=True)
        for i in range(count):
            pixels, box = draw(random, random.integers(*heights))
            (self.folder / name / f"{name}{i}.pgm").write_bytes(b"P5 %d %d 255\n" % (COLUMNS, ROWS) + pixels.tobytes())
            sides = "".join(f"<{s}>{at}</{s}>" for s, at in zip(["xmin", "ymin", "xmax", "ymax"], box, strict=True))
            text = f"<annotation><object><name>{label}</name><bndbox>{sides}</bndbox></object></annotation>"
            (self.folder / "boxes" / f"{name}{i}.xml").write_text(text)

    def arrays(self, name, *groups):
        with h5py.File(self.folder / name) as file:
            return {f"{group}/{key}": file[group][key][()] for group in groups for key in file[group]}

    def command(self, output, *flags):
        return [os.environ["TESSERA_PROGRAM"], "detect-train", "train", "-o", output, *map(str, [*QUICK, *flags])]

    def test_the_model_finds_new_signs_and_serves_the_other_commands(self):
        self.signs("train", 20)
        self.signs("new", 10)
        summary = self.succeed("detect-train", "train", "-o", "sign.h5", *QUICK)
        self.assertTrue(summary["extra_octave"])
        self.assertEqual([own["parts"] for own in summary["components"]], [2])
        self.assertEqual((summary["held_out"]["images"], summary["held_out"]["objects"]), (20, 20))
        self.assertEqual(summary["input_bytes"], 20 * ROWS * COLUMNS)
        history = self.arrays("sign.h5", "history")
        changes = np.diff(history["history/objective"])[np.diff(history["history/round"]) == 0]
        self.assertGreater(len(changes), 5)
        self.assertLess(changes.max(), 0)

        search = ["new", "--annotations", "boxes", "--threshold", "auto", "--parts"]
        found = self.succeed("detect", *search, "--model", "sign.h5", "-o", "found.h5")["classes"][0]
        self.assertAlmostEqual(found["threshold"], summary["threshold"])
        self.assertGreaterEqual(min(found["precision"], found["recall"]), 0.9)
        with_roots = ["--model", "sign.h5", "--prefilter", "sign.h5"]
        pruned = self.succeed("detect", *search, *with_roots, "-o", "pruned.h5")["classes"][0]
        self.assertGreater(pruned["pruned"], 0.9)
        self.assertEqual(pruned["recall"], found["recall"])
        self.assertGreater(self.succeed("tune", *search[:3], *with_roots, "-o", "tuned.h5")["mean_ap"], 0.9)

        self.succeed("export", "sign.h5", "-o", "sign.mat")
        self.succeed("detect", *search, "--model", "sign.mat", "-o", "again.h5")
        np.testing.assert_equal(self.arrays("again.h5", "detections"), self.arrays("found.h5", "detections"))
        model = scipy.io.loadmat(self.folder / "sign.mat", simplify_cells=True)["model"]
        self.assertEqual((model["class"], model["type"], model["numfilters"]), ("sign", "M", 6))
        root = model["blocks"][int(model["filters"][0]["blocklabel"]) - 1]
        weights = root["w"].reshape(root["shape"].astype(int), order="F").reshape(-1, 32)
        np.testing.assert_equal(weights, self.arrays("sign.h5", "model")["model/weights"][: len(weights)])

    def test_three_ranks_and_a_killed_training_give_the_same_model(self):
        self.signs("train", 12)
        quiet = {"cwd": self.folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run(self.command("one.h5"), check=True, **quiet)
        expected = self.arrays("one.h5", "model", "prefilter", "history")
        subprocess.run([*MPIRUN, "-n", "3", *self.command("three.h5")], check=True, **quiet)
        np.testing.assert_equal(self.arrays("three.h5", "model", "prefilter", "history"), expected)

        checkpoint = self.folder / ".killed.h5.checkpoint"
        with subprocess.Popen(self.command("killed.h5", "--checkpoint-seconds", 0), **quiet) as training:
            # Only a cache of examples with parts is that large.
            while training.poll() is None and not (checkpoint.exists() and checkpoint.stat().st_size > 2e6):
                time.sleep(0.005)
            training.kill()
        self.assertFalse((self.folder / "killed.h5").exists())
        summary = json.loads(subprocess.check_output(self.command("killed.h5", "--json"), cwd=self.folder))
        self.assertGreater(summary["resumed_after"], 2)
        np.testing.assert_equal(self.arrays("killed.h5", "model", "prefilter", "history"), expected)
        self.assertFalse(checkpoint.exists())

    def test_several_components_without_parts_and_with_further_negatives(self):
        self.signs("train", 20, (40, 46))
        (self.folder / "empty").mkdir()
        (self.folder / "empty/grey.pgm").write_bytes(b"P5 64 64 255\n" + bytes(64 * 64))
        (self.folder / "empty/broken.pgm").write_bytes(b"P5 64 64 255\n")
        flags = [*QUICK[:-1], 0, "--components", 2, "--negatives", "empty"]
        summary = self.succeed("detect-train", "train", "-o", "roots.h5", *flags, code=3)
        self.assertEqual((summary["images"], summary["failed_items"], summary["extra_octave"]), (22, 1, False))
        self.assertEqual([own["parts"] for own in summary["components"]], [0, 0])
        found = self.succeed("detect", "train", "--model", "roots.h5", "--annotations", "boxes", "-o", "found.h5")
        self.assertGreater(found["mean_ap"], 0.9)

    def test_bad_input_is_refused_with_its_cause(self):
        self.signs("train", 12)
        self.signs("few", 9)
        self.signs("tiny", 12, (5, 8))
        self.signs("others", 2, label="car")
        for images, flags, cause in [
            ("train", QUICK[:2], "needs --class"),
            ("train", QUICK[2:], "needs --annotations"),
            ("train", [*QUICK[:3], "bus"], "has no box of the class 'bus', but has car, sign"),
            ("others", QUICK, "the images have no box of 'sign'"),
            ("tiny", QUICK, "12 of the 12 boxes of 'sign' are too small for any filter"),
            (
                "few",
                QUICK,
                "too few examples: training 1 component takes 10 boxes in at least 2 images, but 'sign' has 9",
            ),
            ("train", [*QUICK, "--components", 2], "2 components takes 20 boxes"),
            ("train", [*QUICK, "--negatives", "train"], "is among --negatives, but has a box"),
            ("train", [*QUICK, "--memory", "1M"], "a cache of 400 examples would take"),
        ]:
            with self.subTest(cause):
                self.assertIn(cause, self.refusal("detect-train", images, "-o", "no.h5", *flags))
                self.assertFalse((self.folder / "no.h5").exists())


if __name__ == "__main__":
    unittest.main()
