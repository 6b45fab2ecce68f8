"""A real Slurm of one node, used from the shells and with the variables that users have."""

import json
import shlex
import time
from pathlib import Path

from runs import ROOT
from teams import HANG_SECONDS, PROGRAM, UNMIX, WithScene, main_within

HELD = "[slurm]\noptions = ['--hold']\n"


class WithSlurm(WithScene):
    def tearDown(self):
        self.shell("scancel", "--quiet", "--partition=debug")
        self.wait_until(lambda: not self.queue())

    def queue(self, field="%F"):
        return self.shell("squeue", "--noheader", "--sort=i", f"--format={field}").stdout.split()

    def wait_until(self, holds):
        deadline = time.monotonic() + HANG_SECONDS
        while not holds():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.1)

    def plugin(self):
        """The --mpi of srun that this build speaks."""
        return "pmix" if self.succeed("doctor")["build"]["mpi"].startswith("Open MPI") else "pmi2"


class Shells(WithSlurm):
    def test_commands_that_are_typed_in_an_interactive_shell_run_alone(self):
        tessera, unmix, plugin = shlex.quote(PROGRAM), shlex.join(map(str, UNMIX)), self.plugin()
        (self.folder / "typed.sh").write_text(f"""
            ((SLURM_PROCID == 0)) || exit 0
            set -e
            {tessera} --version >version.txt
            {tessera} {unmix} -o first.h5 --json >first.json
            {tessera} {unmix} -o second.h5 --json >second.json
            srun --overlap --mpi={plugin} -n 2 timeout 100 {tessera} {unmix} -o team.h5 --json >team.json
        """)
        self.shell("script", "-qec", f"srun --mpi={plugin} -n 2 --pty bash typed.sh", "/dev/null")
        self.assertRegex((self.folder / "version.txt").read_text(), r"^tessera \d")
        ranks = [
            json.loads((self.folder / f"{name}.json").read_text())["ranks"] for name in ["first", "second", "team"]
        ]
        self.assertEqual(ranks, [1, 1, 2])

    def test_a_step_of_one_task_runs_many_commands(self):
        line = shlex.join(map(str, [PROGRAM, *UNMIX, "-o", "alone.h5", "--overwrite"]))
        self.shell("srun", f"--mpi={self.plugin()}", "-n", 1, "bash", "-ec", f"{line}; {line}")

    def test_ranks_that_srun_does_not_join_do_no_work(self):
        command = ["-n", 2, PROGRAM, *UNMIX, "-o", "team.h5"]
        self.assertEqual(self.shell("srun", "--mpi=none", *command, code=2).stderr.count(f"--mpi={self.plugin()}"), 1)
        # MPICH 4 leaves each rank alone under PMIx, and MPICH 5 aborts.
        if self.plugin() == "pmi2":
            self.assertNotEqual(self.shell("srun", "--mpi=pmix", *command, code=None).returncode, 0)
        self.assertFalse((self.folder / "team.h5").exists())


class Variables(WithSlurm):
    def test_submit_from_inside_a_job(self):
        self.write_campaign("ranks_per_task = 2", "[slurm]\nsetup = ['env >../../../environment.txt']")
        step = ["srun", "--mpi=pmix", "-n", 1, "--cpus-per-task=3", "--mem-per-cpu=100"]
        self.assertEqual(
            json.loads(self.shell(*step, PROGRAM, "submit", "campaign.toml", "--wait", "--json").stdout)["done"], 1
        )
        self.assertNotRegex(
            (self.folder / "environment.txt").read_text(), r"(?m)^(PMIX_RANK|SLURM_STEP|SLURM_CPUS_PER_TASK)"
        )

    def test_the_campaign_file_beats_sbatchs_variables_which_fill_in_the_rest(self):
        self.write_campaign(tables="""[slurm]\naccount = 'ours'\ntime = '7'\noptions = ['--hold', "--comment 'a b'"]""")
        self.report(
            "submit", SBATCH_ACCOUNT="theirs", SBATCH_TIMELIMIT="1", SBATCH_MEM_PER_NODE="123M", SBATCH_WAIT="1"
        )
        self.assertEqual(self.queue("%a,%l,%m,%k"), ["ours,7:00,123M,a", "b"] * 2)

    def test_ranks_get_the_setup_though_nothing_is_exported_and_wait_heeds_no_filter(self):
        wrapper = self.folder / "needs-setup"
        wrapper.write_text(f'#!/bin/sh\n[ "$FROM_SETUP" = yes ] && exec {shlex.quote(PROGRAM)} "$@"\n')
        wrapper.chmod(0o755)
        self.write_campaign(tables="[slurm]\nprogram = './needs-setup'\nsetup = ['export FROM_SETUP=yes']")
        filters = {"SQUEUE_LICENSES": "none", "SQUEUE_PARTITION": "other", "SQUEUE_STATES": "FAILED"}
        self.assertEqual(self.report("submit", "--wait", SBATCH_EXPORT="NONE", **filters)["done"], 1)


class Queue(WithSlurm):
    def test_status_shows_queued_jobs_and_cancel_ends_them_alone(self):
        self.write_campaign(tables="[sweep]\nseed = [1, 2, 3]\n" + HELD)
        other = self.shell("sbatch", "--parsable", "--hold", "--wrap=true").stdout.strip()
        jobs = self.report("submit")["jobs"]
        queued = [(job["job"], job["running"], job["pending"]) for job in self.report("status")["queued_jobs"]]
        self.assertEqual(queued, [(jobs[0], 0, 3), (jobs[1], 0, 1)])
        self.assertIn(
            f"job {jobs[0]}, workers-1: 0 running, 3 pending (JobHeldUser)", self.call("status", "campaign.toml").stdout
        )
        self.assertEqual(self.report("cancel", SCANCEL_STATE="RUNNING")["cancelled"], jobs)
        self.assertEqual(self.queue(), [other])
        self.assertEqual(self.report("status")["queued_jobs"], [])
        self.assertEqual(self.report("cancel")["cancelled"], [])

    def test_a_number_that_another_job_now_has_is_left_alone(self):
        self.write_campaign(tables=HELD)
        submitted = self.report("submit")
        self.report("cancel")
        other = self.shell("sbatch", "--parsable", "--hold", "--wrap=true").stdout.strip()
        record = Path(submitted["logs"], "jobs.json")
        record.write_text(record.read_text().replace(f'"{submitted["jobs"][0]}"', f'"{other}"'))
        self.assertEqual(self.report("cancel")["cancelled"], [])
        self.assertEqual(self.queue(), [other])

    def test_a_running_worker_is_cancelled_and_not_requeued(self):
        self.write_campaign(tables="repeat = 1000000\nstop_after = 'statistics'\nmemory = '64M'")
        self.report("submit")
        self.wait_until(lambda: self.report("status")["running"] == 1)
        self.assertEqual(self.report("status")["queued_jobs"][0]["running"], 1)
        self.report("cancel")
        self.wait_until(lambda: not self.queue())
        self.assertEqual(self.report("status")["pending"], 1)

    def test_a_worker_that_is_killed_is_requeued(self):
        wrapper = self.folder / "dies-once"
        wrapper.write_text(f'#!/bin/sh\nmkdir {self.folder}/died && kill -KILL $$\nexec {shlex.quote(PROGRAM)} "$@"\n')
        wrapper.chmod(0o755)
        self.write_campaign(tables="[slurm]\nprogram = './dies-once'")
        self.assertEqual(self.report("submit", "--wait")["done"], 1)

    def test_a_second_submit_queues_workers_only_for_new_tasks_and_behind_the_first(self):
        self.write_campaign(tables=HELD)
        first = self.report("submit")
        again = self.report("submit")
        self.assertEqual((again["workers"], again["jobs"], self.queue()), (0, first["jobs"], first["jobs"]))

        self.assertEqual(self.report("submit", "--redo-outdated")["workers"], 1)
        self.report("cancel")
        first = self.report("submit")

        self.add_scene("scene2", seed=1)
        self.write_campaign()
        later = self.report("submit")["jobs"]
        self.assertIn(f"Dependency=afterany:{first['jobs'][0]}", self.shell("scontrol", "show", "job", later[0]).stdout)
        self.shell("scontrol", "release", ",".join(first["jobs"]))
        finished = self.report("submit", "--wait")
        self.assertEqual((finished["workers"], finished["done"]), (0, 2))


if __name__ == "__main__":
    main_within(ROOT / "tests/campaign/with-slurm")
