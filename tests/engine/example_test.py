"""The job of docs/examples/sharpness.cpp gets flags, ranks, campaigns, an export and a report from its declaration."""

import csv
import json
import os
import re
import subprocess
import unittest
from pathlib import Path
from unittest import mock

import h5py
import numpy as np
from campaigns import InCampaign
from runs import MPIRUN
from scipy import ndimage

PROGRAM = Path(os.environ["TESSERA_PROGRAM"]).with_name("tessera-with-example")
BLURS = [0.5, 3, 0.7, 4, 1]


@mock.patch.dict(os.environ, TESSERA_PROGRAM=str(PROGRAM))
class Example(InCampaign):
    def setUp(self):
        super().setUp()
        self.expected = []
        for number, blur in enumerate(BLURS):
            levels = ndimage.gaussian_filter(np.random.default_rng(number).integers(0, 256, (30, 41)), blur)
            path = self.folder / f"sets/{'ab'[number > 2]}/{number}.pgm"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(b"P5 41 30 255\n" + levels.astype(np.uint8).tobytes())
            self.expected.append((ndimage.laplace(levels)[1:-1, 1:-1] ** 2).sum() / levels.size)

    def stored(self, name):
        with h5py.File(self.folder / name) as result:
            return result["sharpness"][:]

    def test_flags_and_ranks(self):
        self.assertRegex(self.call("--help").stdout, r"Images:\n +sharpness +Find the blurred")
        self.assertIn("Default: 100", self.call("sharpness", "--help").stdout)
        command = ["sharpness", "sets/a", "sets/b"]
        self.assertIn("below the least value", self.refusal(*command, "-o", "r.h5", "--threshold", -1))
        self.assertEqual(self.succeed(*command, "-o", "one.h5")["blurred"], 2)
        self.assertEqual(self.succeed(*command, "-o", "none.h5", "--threshold", 0)["blurred"], 0)
        np.testing.assert_allclose(self.stored("one.h5"), self.expected, rtol=1e-6)
        ranks = [*MPIRUN, "-n", "3", PROGRAM, *command, "-o", "three.h5", "--json"]
        summary = json.loads(subprocess.run(ranks, cwd=self.folder, check=True, capture_output=True).stdout)
        self.assertEqual((summary["ranks"], summary["blurred"]), (3, 2))
        np.testing.assert_array_equal(self.stored("three.h5"), self.stored("one.h5"))

    def test_a_campaign_sweeps_its_option_and_selects_by_its_figure(self):
        self.write_campaign("[sweep]\nthreshold = [100, 1e9]\n[select]\nminimise = 'blurred'", "sharpness", "sets/*")
        self.assertEqual(self.report("run")["best"]["setting"], {"threshold": 100})
        self.assertEqual([row["blurred"] for row in self.table()], ["1", "3", "1", "2"])

    def test_export_and_report(self):
        self.succeed("sharpness", "sets/a", "sets/b", "-o", "r.h5")
        self.succeed("export", "r.h5", "-o", "scores.csv")
        with (self.folder / "scores.csv").open() as text:
            rows = list(csv.DictReader(text))
        self.assertEqual([Path(row["image"]).name for row in rows], [f"{number}.pgm" for number in range(5)])
        np.testing.assert_array_equal(np.float32([row["sharpness"] for row in rows]), self.stored("r.h5"))
        self.assertIn("a name that ends in .csv\n", self.refusal("export", "r.h5", "-o", "scores.tif"))

        self.succeed("report", "r.h5", "-o", "r.html")
        page = json.loads(re.search(r'id="page">(.*?)</script>', (self.folder / "r.html").read_text(), re.S)[1])
        [chart] = [block for block in page["blocks"] if block["kind"] == "chart"]
        self.assertEqual(chart["title"], "Sharpness")
        np.testing.assert_allclose(chart["series"][0]["data"], self.expected, rtol=1e-4)


if __name__ == "__main__":
    unittest.main()
