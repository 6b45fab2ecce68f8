"""The example campaigns run, and Table 7.2's gives the same figures however it is launched."""

import csv
import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from statistics import median

from runs import MPIRUN

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ["TESSERA_PROGRAM"]
NO_SLURM = 77
# Iorga's cycles and areas, by accelerators and then Hamming units.
TABLE_7_2 = {
    1: [(28749562, 90.75), (20122883, 91.07), (20130563, 91.39)],
    2: [(14224043, 113.73), (13604245, 114.05), (13604245, 114.37)],
    3: [(13056081, 136.71), (11745561, 137.04), (9720302, 137.36)],
    4: [(14405741, 159.70), (10014201, 160.02), (9421262, 160.34)],
}
SUBMIT_AND_WAIT = '"$0" submit "$1" && while [ -n "$(squeue --noheader)" ]; do sleep 0.3; done'


class Campaigns(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        shutil.copytree(ROOT / "configs", self.folder, dirs_exist_ok=True)

    def rows(self, campaign: str, *command: str | Path) -> list[dict[str, str]]:
        shutil.rmtree(self.folder / "results", ignore_errors=True)
        run = subprocess.run([*command, self.folder / f"{campaign}.toml"], capture_output=True, text=True)
        if run.returncode == NO_SLURM:
            self.skipTest(run.stderr)
        self.assertEqual(run.returncode, 0, run.stderr)
        with (self.folder / "results" / campaign / "summary.csv").open(encoding="utf-8-sig") as table:
            return list(csv.DictReader(table))

    def points(self, *command: str | Path) -> dict[tuple[int, int], tuple[int, float]]:
        return {
            (int(row["accelerators"]), int(row["hamming_units"])): (int(row["cycles"]), float(row["area_percent"]))
            for row in self.rows("ipu-units", *command)
        }

    def shorten(self, campaign: str, *heights: int) -> None:
        path = self.folder / f"{campaign}.toml"
        for height in heights:
            path.write_text(path.read_text().replace(f"height = {height}", "height = 8"))

    def test_the_rows_that_were_not_fitted_are_predicted(self) -> None:
        points = self.points(PROGRAM, "run")
        errors = []
        for (accelerators, hamming_units), (cycles, area) in sorted(points.items()):
            published_cycles, published_area = TABLE_7_2[accelerators][hamming_units - 1]
            self.assertAlmostEqual(area, published_area, delta=1)
            errors.append(abs(cycles / published_cycles - 1))
        self.assertEqual(len(errors), 12)
        self.assertLessEqual(median(errors[1:]), 0.2)
        best = json.loads((self.folder / "results/ipu-units/best.json").read_text())
        self.assertEqual(best["setting"], {"accelerators": 2, "hamming_units": 1})
        # More Hamming units change the cycles by under 0.3%, either way.
        front = [(point["setting"]["accelerators"], point["setting"]["hamming_units"]) for point in best["pareto"]]
        self.assertEqual(front, [(2, 1), (3, 1), (4, 1)])

    def test_ranks_and_slurm_change_no_figure(self) -> None:
        self.shorten("ipu-units", 480)
        alone = self.points(PROGRAM, "run")
        self.assertEqual(len(alone), 12)
        self.assertEqual(self.points(*MPIRUN, "-n", "2", PROGRAM, "run"), alone)
        with (self.folder / "ipu-units.toml").open("a") as campaign:
            campaign.write("[slurm]\nworkers = 2\n")
        self.assertEqual(self.points(ROOT / "tests/campaign/with-slurm", "sh", "-c", SUBMIT_AND_WAIT, PROGRAM), alone)

    def test_cycles_grow_with_the_width_and_the_disparities(self) -> None:
        self.shorten("ipu-sizes", 240, 480, 720)
        cycles = {
            (int(row["width"]), int(row["disparities"])): int(row["cycles"])
            for row in self.rows("ipu-sizes", PROGRAM, "run")
        }
        self.assertEqual(len(cycles), 9)
        self.assertAlmostEqual(cycles[1280, 64] / cycles[640, 64], 2, delta=0.1)
        self.assertAlmostEqual(cycles[640, 128] / cycles[640, 64], 1.7, delta=0.3)


if __name__ == "__main__":
    unittest.main()
