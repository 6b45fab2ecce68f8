"""NCCL between ranks on one card. It takes them for different hosts, and joins them by sockets."""

import json
import math
import sys
import time
import unittest

import numpy as np
from runs import MPIRUN
from teams import PROGRAM, UNMIX, WithScene

MAX_SECONDS_TO_EXIT = 30
FALLS = ["falls-train", "wearers", "--units", 8, "--window", 40, "--batch", 24, "--epochs", 2]
CLASSES = ["classify-train", "pictures", "--side", 48, "--hidden", 8, "--batch", 8, "--epochs", 2, "--validation", 0.25]


class OnOneCard(WithScene):
    def setUp(self):
        super().setUp()
        if self.succeed("doctor")["build"]["backend"] != "cuda":
            self.skipTest("needs the CUDA build")

    def team(self, ranks, *arguments, before=None, code=0):
        """`before` gives what goes before the commands of some ranks."""
        parts = []
        for rank in range(ranks):
            own = ["env", f"NCCL_HOSTID=host{rank}", "NCCL_SOCKET_IFNAME=lo", "NCCL_IB_DISABLE=1"]
            parts += [":", "-n", 1, *own, *(before or {}).get(rank, []), PROGRAM, *arguments]
        return self.shell(*MPIRUN, *parts[1:], code=code, CUDA_VISIBLE_DEVICES="0")

    def summary(self, ranks, *arguments, before=None):
        printed = self.team(ranks, *arguments, "--overwrite", "--json", before=before).stdout
        return json.loads(printed.splitlines()[-1])


class Sums(OnOneCard):
    def assert_equals_mpi(self, *arguments, tolerance=0):
        for ranks in [2, 4]:
            with self.subTest(ranks=ranks):
                for way in ["mpi", "nccl"]:
                    self.assertEqual(self.summary(ranks, *arguments, "--reduce", way, "-o", f"{way}.h5")["reduce"], way)
                self.assert_same("mpi.h5", "nccl.h5", tolerance)

    def test_unmix(self):
        self.assert_equals_mpi(*UNMIX, "--criterion", "id")

    def test_a_sum_of_several_pieces(self):
        self.succeed("synth", "-o", "wide.hdr", "--lines", 64, "--samples", 64, "--bands", 1100)
        self.assert_equals_mpi("unmix", "wide.hdr", "--stop-after", "statistics")

    def test_pool(self):
        """Its own sums lie on the host and go through MPI. NCCL makes those of the results that it pools."""
        self.add_scene("other", seed=1)
        self.succeed("unmix", "other.hdr", "--endmembers", 4, "-o", "other.h5")
        for ranks in [2, 4]:
            for way in ["mpi", "nccl"]:
                self.assertEqual(self.summary(ranks, *UNMIX, "--reduce", way, "-o", "scene.h5")["reduce"], way)
                self.summary(ranks, "pool", "scene.h5", "other.h5", "--endmembers", 4, "-o", f"{way}.h5")
            self.assert_same("mpi.h5", "nccl.h5")

    def test_falls_train(self):
        noise = np.random.default_rng(1)
        (self.folder / "wearers").mkdir()
        for wearer in range(4):
            rows = [
                f"{i / 100},{noise.normal(0, 0.05) + (i // 100 == 3) * math.sin(i)},1,0,{max(0, i // 100 - 1) % 3}\n"
                for i in range(600)
            ]
            (self.folder / f"wearers/{wearer}.csv").write_text("time,ax,ay,az,label\n" + "".join(rows))
        # Gradients are summed in double precision, and then rounded to single.
        self.assert_equals_mpi(*FALLS, tolerance=1e-5)

    def test_classify_train(self):
        noise = np.random.default_rng(1)
        for axis, kind in enumerate(["rows", "columns"]):
            (self.folder / "pictures" / kind).mkdir(parents=True)
            for number in range(12):
                pixels = np.indices((48, 48))[axis] // 4 % 2 * 150 + noise.integers(0, 100, (48, 48))
                (self.folder / f"pictures/{kind}/{number}.pgm").write_bytes(
                    b"P5 48 48 255\n" + pixels.astype(np.uint8).tobytes()
                )
        self.assert_equals_mpi(*CLASSES, tolerance=1e-5)


class Failures(OnOneCard):
    def failures(self):
        """The number of ranks, and the one that fails. The first reduction is the trial that follows the start."""
        yield "at the start", 2, {0: self.failing("ncclCommInitRank")}
        yield "with no network", 4, {2: ["env", "NCCL_SOCKET_IFNAME=absent"]}
        yield "in the trial", 2, {1: self.failing("ncclAllReduce")}
        yield "in a reduction", 4, {3: self.failing("ncclAllReduce", after=1)}

    def assert_all_exit(self, name, ranks, before, code):
        started = time.monotonic()
        failed = self.team(ranks, *UNMIX, "--reduce", "nccl", "-o", "team.h5", before=before, code=code)
        seconds = time.monotonic() - started
        print(f"{name}: {ranks} ranks ran for {seconds:.1f} s", file=sys.stderr)
        self.assertLess(seconds, MAX_SECONDS_TO_EXIT)
        self.assertEqual(failed.stderr.count("tessera: "), 1, failed.stderr)
        self.assertFalse([*self.folder.glob("team.h5"), *self.folder.glob(".*")])
        return failed.stderr

    def test_all_ranks_exit_where_nccl_was_asked_for(self):
        for name, ranks, before in self.failures():
            with self.subTest(name):
                self.assertRegex(
                    self.assert_all_exit(name, ranks, before, 1), "tessera: nccl.* failed on .*--reduce mpi"
                )

    def test_mpi_takes_over_otherwise(self):
        self.assertEqual(self.summary(2, *UNMIX, "-o", "nccl.h5")["reduce"], "nccl")
        for name, ranks, before in self.failures():
            with self.subTest(name):
                summary = self.summary(ranks, *UNMIX, "-o", "team.h5", before=before)
                self.assertEqual(summary["reduce"], "mpi")
                self.assertRegex("\n".join(summary["warnings"]), "went through MPI, since nccl")
                self.assert_same("nccl.h5", "team.h5")

    def test_a_signal_ends_a_reduction_that_would_never_end(self):
        signalled = ["timeout", "--preserve-status", 12, *self.failing("lostAllReduce", after=1)]
        self.assertIn("stopped by a signal", self.assert_all_exit("signalled after 12 s", 2, {1: signalled}, 75))

    def test_the_doctor_names_the_failure(self):
        printed = self.team(2, "doctor", "--json", before={1: self.failing("ncclCommInitRank")}).stdout
        report = json.loads(printed.splitlines()[-1])
        self.assertEqual(report["reduce"], "mpi")
        self.assertIn("nccl_failed", [finding["name"] for finding in report["findings"]])


if __name__ == "__main__":
    unittest.main()
