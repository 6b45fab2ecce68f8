"""Stand-ins for the commands of sites that one private Slurm cannot play."""

import os
import time
import unittest
from pathlib import Path

from teams import PROGRAM, WithScene

# Job 108 runs on the cluster "other" until it has been asked after three times. Here there is no such job.
SQUEUE_OF_TWO_CLUSTERS = """
case "$*" in
  *--clusters=other*)
    echo "CLUSTER: other"
    [ "$(grep -c ^squeue calls)" -gt 3 ] || echo "108 RUNNING None|$(echo "$PWD"/out/slurm/*)" ;;
  *) echo "slurm_load_jobs error: Invalid job id specified" >&2; exit 1 ;;
esac
"""


class Sites(WithScene):
    def install(self, **answers):
        """Each command notes its call, and then runs its line of shell."""
        (self.folder / "bin").mkdir(exist_ok=True)
        for name, line in {"scontrol": "echo MaxArraySize = 1001", "squeue": "", "scancel": "", **answers}.items():
            (self.folder / "bin" / name).write_text(f'#!/bin/sh\necho {name} "$@" >>calls\n{line}\n')
            (self.folder / "bin" / name).chmod(0o755)

    def shell(self, *command, code=0, **variables):
        return super().shell(*command, code=code, PATH=f"{self.folder}/bin:{os.environ['PATH']}", **variables)

    def calls(self, name):
        return [line.split()[1:] for line in (self.folder / "calls").read_text().splitlines() if line.startswith(name)]

    def test_every_command_names_the_cluster_that_took_the_jobs(self):
        self.install(sbatch="echo '108;other'", squeue=SQUEUE_OF_TWO_CLUSTERS)
        self.write_campaign(tables="[slurm]\noptions = ['--clusters=other']")
        self.assertEqual(self.report("submit")["cluster"], "other")
        self.assertEqual(self.report("status")["queued_jobs"][0]["cluster"], "other")
        self.assertIn("108", self.report("cancel")["cancelled"])
        self.assertEqual(self.report("submit", "--wait", code=75)["workers"], 0)
        self.assertGreater(len(self.calls("squeue")), 3)
        for name in ["scontrol", "squeue", "scancel"]:
            self.assertEqual({call[0] for call in self.calls(name)}, {"--clusters=other"})

    def test_a_silent_worker_whose_job_runs_on_the_other_cluster_keeps_its_task(self):
        self.install(sbatch="echo '108;other'", squeue='case "$*" in *--clusters=other*) cat queue ;; esac')
        self.write_campaign(tables="[slurm]\noptions = ['--clusters=other']")
        self.report("submit")
        task = Path(self.report("plan")["tasks"][0]["result"]).stem[-16:]
        worker = f"{'1' * 16},1,1,another-machine,108,far"
        for path in [self.folder / f"out/.tessera/{folder}/{worker}" for folder in ["workers", f"claims/{task}"]]:
            path.parent.mkdir(exist_ok=True)
            path.touch()
            os.utime(path, (time.time() - 60,) * 2)
        for queue, running in [("108 RUNNING", 1), ("", 0)]:
            (self.folder / "queue").write_text(queue)
            self.assertEqual(self.report("status")["running"], running)

    def test_of_several_clusters_the_first_jobs_takes_the_rest_and_their_cancellation(self):
        self.install(sbatch="""[ "$(grep -c ^sbatch calls)" = 1 ] && echo '108;far'""")
        self.write_campaign(tables="[slurm]\noptions = ['-M near,far']")
        self.shell(PROGRAM, "submit", "campaign.toml", code=2)
        self.assertEqual(self.calls("sbatch")[1][-2], "--clusters=far")
        self.assertEqual(self.calls("scancel"), [["--clusters=far", "108"]])

    def test_a_wrapper_that_drops_parsable(self):
        self.install(sbatch="echo Submitted batch job 104; echo 12 hours of your budget are left")
        self.write_campaign()
        self.assertEqual(self.report("submit")["jobs"][0], "104")

    def test_a_controller_that_is_down_is_not_taken_for_an_empty_queue(self):
        self.install(sbatch="echo 104", squeue="echo Unable to contact slurm controller >&2; exit 1")
        self.write_campaign()
        self.report("submit")
        self.assertIsNone(self.report("status")["queued_jobs"])
        for command in ["submit", "cancel"]:
            self.assertIn("squeue does not answer", self.shell(PROGRAM, command, "campaign.toml", code=1).stderr)
        self.assertEqual(len(self.calls("sbatch")), 2)


if __name__ == "__main__":
    unittest.main()
