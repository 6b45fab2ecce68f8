"""What a campaign's commands tell of its tasks and its jobs."""

import json
import os
import unittest
from unittest import mock

from campaigns import THREE, InCampaign, write_image


class Reports(InCampaign):
    def test_warnings_are_counted_and_shown(self):
        for folder in ["a", "b", "c"]:
            write_image(self.folder / f"frames/{folder}/1.pgm")
        (self.folder / "frames/a/2.pgm").write_text("P5 96 64 255\n<b>")
        (self.folder / "pairs.csv").write_text("left,right\n" + "".join(f"frames/{n},frames/{n}\n" for n in "abc"))
        self.write_campaign("[parameters]\ndisparities = 16\n[sweep]\np1 = [10, 20]", "stereo", "pairs.csv")
        told = {command: self.call(command, "c.toml") for command in ["run", "status"]}
        listed = [row["warnings"].split(" | ") for row in self.table() if row["warnings"]]
        counts = f"{sum(map(len, listed))} warnings in {len(listed)} tasks"
        for finished in told.values():
            self.assertIn(counts, finished.stdout)
            self.assertRegex(finished.stdout + finished.stderr, r"Warning: frames/a.* and 1 more\n +skipped .*2\.pgm")
        status = self.report("status")
        self.assertEqual(status["tasks_with_warnings"], len(listed))
        self.assertEqual([shared["tasks"] for shared in status["task_warnings"] if "2.pgm" in shared["text"]], [2])
        self.succeed("report", "c.toml", "-o", "page.html")
        self.assertRegex((self.folder / "page.html").read_text(), r"warnings in(.|\n)*2\.pgm")

    def test_select_limits_the_worst_input_and_its_files_go_with_it(self):
        self.add_scenes("clean", snr=60)
        self.add_scenes("noisy", snr=15)
        search = "[sweep]\nendmembers = [2, 3]\n[select]\nminimise = 'endmembers'\n"
        self.write_campaign(search)
        self.report("run")
        residuals = {
            count: [float(row["rms_residual"]) for row in self.table() if row["endmembers"] == count] for count in "23"
        }
        limit = (max(residuals["2"]) + max(residuals["3"])) / 2
        self.assertLess(sum(residuals["2"]) / 2, limit)
        for key, winner in [("at_most", 2), ("worst_at_most", 3)]:
            self.write_campaign(search + f"{key} = {{ rms_residual = {limit} }}")
            best = self.report("summarize")["best"]
            self.assertEqual(best["setting"], {"endmembers": winner})
        self.assertEqual(best["worst"], {"max.rms_residual": max(residuals["3"])})
        self.assertEqual(json.loads((self.results / "best.json").read_text()), best)
        self.assertEqual(float(self.table("selection.csv")[0]["max.rms_residual"]), max(residuals["2"]))
        self.write_campaign(search + f"worst_at_least = {{ rms_residual = {1.001 * min(residuals['2'])} }}")
        self.assertIsNone(self.report("summarize")["best"]["setting"])

        self.write_campaign("[sweep]\nendmembers = [2, 3]")
        self.report("run")
        self.assertEqual([path.name for path in self.results.iterdir() if path.is_file()], ["summary.csv"])

    def test_find_gives_the_results_of_one_input(self):
        self.add_scenes("a", "b", "c")
        os.truncate(self.folder / "archive/c.img", 1000)
        self.write_campaign("[sweep]\nendmembers = [2, 3]")
        self.assertEqual(self.call("find", "c.toml", "archive/b.hdr").returncode, 75)
        self.report("run", code=3)
        own = [row["result"] for row in self.table() if row["cube"].endswith("b.hdr")]
        (self.folder / "link").symlink_to("archive")
        for name in ["archive/b.hdr", "./link/b.hdr", self.folder / "archive/b.hdr", "archive/b.img"]:
            found = self.call("find", "c.toml", name)
            self.assertEqual((found.returncode, found.stdout.splitlines()), (0, own))
        self.assertIn("too short", self.report("find", "archive/c.hdr", code=3)["tasks"][0]["error"])
        self.assertIn("no task of", self.refusal("find", "c.toml", "made.hdr"))

    def test_clean_lists_what_no_task_owns_and_deletes_only_that(self):
        campaign = "job = 'synth'\noutput = 'results'\n[parameters]\nlines = 8\nsamples = 8\n[sweep]\nseed = "
        (self.folder / "c.toml").write_text(campaign + "[1, 2]")
        self.report("run")
        self.assertEqual(self.report("clean")["files"], [])
        stem = self.table()[0]["result"].removesuffix(".h5")
        partial = os.path.dirname(stem) + "/.0123456789abcdef-0123456789abcdef.partial"
        for path in [stem + ".png", self.results / "notes.h5", partial]:
            open(path, "w").close()
        (self.folder / "c.toml").write_text(campaign + "[2]")
        before = set(map(str, self.results.rglob("*.*")))
        orphans = {partial, stem + ".h5", stem + ".hdr", stem + ".img"}
        self.assertEqual(set(self.report("clean")["files"]), orphans)
        self.assertEqual(set(map(str, self.results.rglob("*.*"))), before)
        self.report("clean", "--delete")
        self.assertEqual(set(map(str, self.results.rglob("*.*"))), before - orphans)
        self.assertEqual((len(self.table()), self.report("run")["tasks_run"]), (1, 0))


class QueuedJobs(InCampaign):
    """Slurm's commands are stand-ins, whose queue is a file."""

    def setUp(self):
        super().setUp()
        tools = self.folder / "tools"
        tools.mkdir()
        self.queue = self.folder / "queue"
        self.queue.touch()
        for name, script in {
            "sbatch": f"job=$((100 + $(wc -l <{self.queue}))); echo $job >>{self.queue}; echo $job",
            "squeue": f"sed 's/$/ PENDING Dependency|/' {self.queue}",
            "scancel": f": >{self.queue}",
            "scontrol": "exit 1",
        }.items():
            (tools / name).write_text(f"#!/bin/sh\n{script}\n")
            (tools / name).chmod(0o755)
        self.enterContext(mock.patch.dict(os.environ, PATH=f"{tools}:{os.environ['PATH']}"))

    def test_status_and_cancel_work_while_the_inputs_are_still_to_come(self):
        self.write_campaign(THREE)
        self.assertIn("matches nothing", self.refusal("status", "c.toml"))
        jobs = self.report("submit", "--after", "7")["jobs"]
        status = self.report("status")
        self.assertEqual(([job["job"] for job in status["queued_jobs"]], status["seconds_left"]), (jobs, None))
        self.write_campaign("[parameters]\nendmembrs = 3\n[slurm]\ntme = '1:00'")
        self.assertIn("endmembrs", self.refusal("status", "c.toml"))
        self.assertEqual((self.report("cancel")["cancelled"], self.queue.read_text()), (jobs, ""))
        self.write_campaign(THREE)
        self.assertIn("matches nothing", self.refusal("status", "c.toml"))


if __name__ == "__main__":
    unittest.main()
