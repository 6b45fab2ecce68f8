"""Campaigns that lose hosts in mid-task, on a private cluster of three."""

import shlex
import subprocess
import sys

import h5py
import numpy as np
from campaigns import MANY_READS, InCampaign, bad_host, holders, wait_until
from runs import ROOT
from teams import HERE, PROGRAM, main_within

TIMEOUTS = "heartbeat_timeout = 3\nprogress_timeout = 3\n"


class LostHosts(InCampaign):
    def start_on(self, hosts):
        """One launch, a rank on each host, whose reads are so slow that it stays in its first task."""
        command = [*bad_host(PROGRAM, read_ms=100), PROGRAM, "run", "c.toml"]
        launch = ["on", hosts[0], "exec " + shlex.join(command)]
        if len(hosts) > 1:
            launch = ["mpirun", "-n", str(len(hosts)), "--host", ",".join(hosts), *command]
        worker = subprocess.Popen(launch, cwd=self.folder, stderr=subprocess.PIPE, text=True)
        self.addCleanup(worker.stderr.close)
        self.addCleanup(worker.wait)
        self.addCleanup(worker.kill)
        wait_until(lambda: hosts[0] in holders(self.results))
        return worker

    def cut_off(self, host):
        subprocess.run(["host-link", host, "down"], check=True)
        self.addCleanup(subprocess.run, ["host-link", host, "up"], check=True)

    # In the order of their names, since the host that the last one kills stays dead.

    def test_1_a_short_trial_of_kills(self):
        subprocess.run([sys.executable, "-B", ROOT / "tests/faults/kills.py", PROGRAM, "20"], check=True)

    def test_2_a_launch_whose_other_team_is_cut_off_ends(self):
        self.add_scenes("a", "b")
        self.write_campaign(TIMEOUTS + MANY_READS.replace("repeat = 8", "repeat = 1"))
        launch = self.start_on(["node1", "node2"])
        wait_until(lambda: "node2" in holders(self.results))
        self.cut_off("node2")
        self.assertIn(
            "waiting for the other ranks: no progress", next(line for line in launch.stderr if "tessera" in line)
        )
        self.assertEqual(len(self.stamps()), 2)

    def test_3_a_host_is_killed_and_another_cut_off(self):
        self.add_scenes(*"abcd")
        self.write_campaign("ranks_per_task = 2\n" + TIMEOUTS + MANY_READS)
        team = self.start_on(["node1", "node2"])
        self.start_on(["node3"])
        survivor = self.start()
        self.assertIn("waiting for 2 tasks that", survivor.stderr.readline())
        self.assertEqual(sorted(holders(self.results)), ["node1", "node3"])
        finished = self.stamps()

        subprocess.run(["host-kill", "node3"], check=True)
        self.cut_off("node2")
        tally, _ = self.end_of(survivor)
        self.assertEqual((tally["done"], tally["tasks_run"]), (4, 4))
        self.assertRegex(team.stderr.readline(), r"archive/.\.hdr: no progress for 3 s")
        self.assertLessEqual(finished.items(), self.stamps().items())
        self.assertEqual(list(self.results.rglob("*.partial")), [])
        maps = []
        for path in self.stamps():
            with h5py.File(path) as result:
                maps.append(result["abundances"][()])
        np.testing.assert_equal(maps, [maps[0]] * 4)


if __name__ == "__main__":
    main_within(HERE / "with-hosts", 3)
