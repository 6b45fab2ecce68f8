"""One pair on several ranks or threads gives the bits of one core."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import h5py
import numpy as np
from pairs import WithPairs, texture
from runs import MPIRUN

ROWS, COLUMNS = 260, 90
RIG = "".join(
    f"K{side}: [100, 0, 47, 0, 100, 127, 0, 0, 1]\nD{side}: [0.02, 0, 0, 0, 0]\nR{side}: [0, 0, 0]\n"
    f"P{side}: [100, 0, 45, {shift}, 0, 100, 130, 0, 0, 0, 1, 0]\n"
    for side, shift in [(1, 0), (2, -20)]
)
FIGURES = ["valid_percent", "range_start_percent", "range_end_percent", "bad_percent", "mean_error", "rms_error"]


class Sharing(WithPairs):
    def setUp(self):
        """The right image is noisy enough for patches of every size, many of which cross the ranks' borders."""
        super().setUp()
        scene = texture(ROWS, COLUMNS + 6)
        self.left, self.right = scene[:, :COLUMNS], 0.45 * scene[:, 6:] + 0.55 * texture(ROWS, COLUMNS, seed=1)
        self.pair = self.write_pair(self.left, self.right)

    def run_on(self, ranks, threads, *arguments, prefix=()):
        launcher = [*MPIRUN, "-n", ranks] if ranks > 1 else []
        command = [*prefix, *launcher, os.environ["TESSERA_PROGRAM"], "stereo", *arguments, "--overwrite", "--json"]
        environment = {**os.environ, "OMP_NUM_THREADS": str(threads)}
        return subprocess.run(list(map(str, command)), cwd=self.folder, env=environment, capture_output=True, text=True)

    def outcome(self, ranks, threads, *arguments):
        finished = self.run_on(ranks, threads, *arguments, "-o", "result.h5")
        self.assertEqual(finished.returncode, 0, finished.stderr)
        summary = json.loads(finished.stdout)
        with h5py.File(self.folder / "result.h5") as result:
            maps = {name: dataset[...].tobytes() for name, dataset in result.items() if dataset.ndim == 3}
        return {**maps, **{name: summary.get(name) for name in FIGURES}}

    def assert_as_on_one_core(self, ranks, threads, *arguments):
        alone, shared = self.outcome(1, 1, *arguments), self.outcome(ranks, threads, *arguments)
        self.assertEqual([name for name in alone if alone[name] != shared[name]], [])

    def test_ranks_take_bands_of_strips(self):
        truth = self.write_pfm("truth.pfm", 6 + texture(ROWS, COLUMNS, seed=2) / 999)
        self.assert_as_on_one_core(3, 2, *self.pair, "--strip-rows", 45, "--truth", truth)

    def test_a_speckle_may_span_several_bands(self):
        self.assert_as_on_one_core(4, 1, *self.pair, "--strip-rows", 20, "--speckle", 90, "--p1", 2, "--p2", 9)

    def test_ranks_may_outnumber_strips_and_rectify_and_compress(self):
        flags = ["--calibration", self.write("rig.yml", RIG), "--write-rectified", "--compress"]
        self.assert_as_on_one_core(3, 1, *self.pair, "--strip-rows", 130, *flags)

    def test_a_band_may_come_from_one_file_or_from_the_coarse_pass(self):
        wide = [np.hstack([side, side]) for side in [self.left, self.right]]
        both = self.write_pnm("both.pnm", np.vstack(wide))
        self.assert_as_on_one_core(2, 1, both, "--layout", "top-bottom", "--strip-rows", 100)

    def test_a_rank_needs_memory_for_its_band_alone(self):
        tall = self.write_pair(*(np.tile(side, (40, 2)) for side in [self.left, self.right]))
        arguments = [*tall, "--disparities", 16, "--strip-rows", 100, "--memory", "32M", "-o", "result.h5"]
        shared = self.run_on(3, 1, *arguments)
        self.assertEqual(shared.returncode, 0, shared.stderr)
        if json.loads(shared.stdout)["backend"] == "cuda":
            self.skipTest("a GPU matches in its own memory, so one rank needs little of --memory too")
        self.assertIn("give at least", self.run_on(1, 1, *arguments).stderr)

    def test_a_cut_file_is_refused_by_all_ranks(self):
        self.write(self.pair[1], (self.folder / self.pair[1]).read_bytes()[:-500])
        finished = self.run_on(2, 1, *self.pair, "--strip-rows", 45, "-o", "result.h5")
        self.assertEqual(finished.returncode, 2)
        self.assertEqual(finished.stderr.count("right.pnm"), 1)

    def large_pair(self):
        """Its maps are written by several threads."""
        return [*self.write_pair(*(np.tile(side, (5, 15)) for side in [self.left, self.right])), "--disparities", 8]

    def test_threads_share_a_strip_and_the_writing_to_tmpfs(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(dir="/dev/shm")))
        self.assert_as_on_one_core(1, 8, *self.large_pair())

    def test_threads_that_fill_the_disk_say_so(self):
        (self.folder / "small").mkdir()
        mounted = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=3m none small && exec "$@"', "sh"]
        if subprocess.run([*mounted, "true"], cwd=self.folder, capture_output=True).returncode:
            self.skipTest("needs the right to mount")
        finished = self.run_on(1, 8, *self.large_pair(), "-o", "small/result.h5", prefix=mounted)
        self.assertEqual(finished.returncode, 1)
        self.assertRegex(finished.stderr, "result.h5: .*No space left")


if __name__ == "__main__":
    unittest.main()
