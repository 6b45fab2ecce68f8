"""Teams, launchers and builds, as far as one host shows them."""

import json
import os
import re
import unittest

from runs import MPIRUN, ROOT
from teams import PROGRAM, UNMIX, WithScene


class Teams(WithScene):
    def test_any_folder_takes_a_teams_result(self):
        self.succeed(*UNMIX, "-o", "alone.h5")
        folder = self.folder / ("long" * 60) / "nfs:12:30"
        folder.mkdir(parents=True)
        # Open MPI has two implementations of MPI-IO, of which the second is also MPICH's.
        for choice in ["ompio", "^ompio"]:
            self.shell(*MPIRUN, "-n", 2, PROGRAM, *UNMIX, "-o", folder / "team.h5", "--overwrite", OMPI_MCA_io=choice)
            self.assert_same("alone.h5", folder / "team.h5")
            self.assertEqual(os.listdir(folder), ["team.h5"])

    def test_a_result_gets_its_name_only_once_every_rank_has_synced(self):
        (self.folder / "out").mkdir()
        command = [PROGRAM, *UNMIX, "-o", "out/team.h5"]
        failed = self.shell(*MPIRUN, "-n", 1, *command, ":", "-n", 1, *self.failing("fsync"), *command, code=1)
        self.assertIn("out/team.h5: cannot sync: Input/output error", failed.stderr)
        self.assertEqual(os.listdir(self.folder / "out"), [])

    def test_the_first_rank_alone_speaks_for_commands_that_use_no_ranks(self):
        self.assertEqual(self.on_ranks(3, "--version").stdout, self.call("--version").stdout)
        self.assertEqual(json.loads(self.on_ranks(3, "info", "scene.hdr", "--json").stdout)["bands"], 32)
        for mistake in [["info", "absent.hdr"], ["unmix", "--no-such-flag"]]:
            self.assertEqual(self.on_ranks(3, *mistake, code=2).stderr.count("tessera: "), 1)

    def test_a_task_of_srun_that_mpi_leaves_alone_does_no_work(self):
        refused = self.shell(PROGRAM, *UNMIX, "-o", "team.h5", code=2, PMI_RANK="0", SLURM_STEP_NUM_TASKS="2")
        self.assertIn("started 2 processes, but each is alone", refused.stderr)


class Waiting(WithScene):
    def spin_count(self, *settings):
        unset = ["env", "-u", "OMP_WAIT_POLICY", "-u", "GOMP_SPINCOUNT"]
        shown = self.shell(*unset, *settings, PROGRAM, "--version", OMP_DISPLAY_ENV="verbose").stderr
        found = re.search(r"GOMP_SPINCOUNT = '(\d+)'", shown)
        if not found:
            self.skipTest("this is not GCC's OpenMP")
        return int(found[1])

    def test_threads_spin_briefly_unless_the_user_says_otherwise(self):
        self.assertIn(self.spin_count(), range(1, 10_001))
        self.assertEqual(self.spin_count("GOMP_SPINCOUNT=77777"), 77777)
        self.assertEqual(self.spin_count("OMP_WAIT_POLICY=passive"), 0)
        self.assertGreater(self.spin_count("OMP_WAIT_POLICY=active"), 1_000_000)


class Building(WithScene):
    def test_a_kokkos_for_another_vendors_gpus_is_refused_by_name(self):
        def configure(*devices, code):
            flags = [f"-DKokkos_ENABLE_{device}=ON" for device in devices]
            script = ["-DKokkos_VERSION=4.7.1", "-DTESSERA_BACKEND=cpu", "-P", ROOT / "cmake/backend.cmake"]
            return " ".join(self.shell("cmake", *flags, *script, code=code).stderr.split())

        configure("OPENMP", code=0)
        for device in ["HIP", "SYCL"]:
            self.assertIn(f"is for {device}, which Tessera does not support", configure("OPENMP", device, code=1))


if __name__ == "__main__":
    unittest.main()
