"""Campaigns on a machine that lets them down. After each fault, one more run must finish them, and redo nothing."""

import json
import os
import shutil
import signal
import subprocess
import unittest

from workloads import BY_SOCKETS, FILE_LIMITS, HDF5_LEAKS, WithWorkloads, bound_by_permissions, starves_of_files

TASKS = 8


class Campaigns(WithWorkloads):
    def setUp(self):
        self.results = self.out / "results"
        shutil.rmtree(self.results, ignore_errors=True)
        self.write_campaign(2)
        self.report("run")
        self.earlier = self.stamps()
        self.write_campaign(TASKS)

    def write_campaign(self, seeds, name="campaign.toml", inputs="in/scene.hdr", output="out/results", repeat=1):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(
            f"job = 'unmix'\ninputs = '{inputs}'\noutput = '{output}'\n[parameters]\nendmembers = 4\n"
            f"repeat = {repeat}\nmemory = '2M'\ngpu_memory = '2M'\n[sweep]\nseed = {{ from = 1, to = {seeds} }}"
        )

    def report(self, command, *flags, code=0):
        run = self.start([command, "campaign.toml", "--json", *flags]).end()
        self.assertEqual(run.code, code, run.err)
        return json.loads(run.out)

    def stamps(self):
        return {path: path.stat().st_mtime_ns for path in self.results.glob("*/*.h5")}

    def partial_files(self):
        return list(self.results.glob("??/.*.partial"))

    def assert_recovers(self, *flags):
        before = self.stamps()
        self.assertLessEqual(self.earlier.items(), before.items())
        self.write_campaign(TASKS)
        finished = self.report("run", *flags)
        self.assertEqual((finished["done"], finished["tasks_run"]), (TASKS, TASKS - len(before)))
        self.assertLessEqual(before.items(), self.stamps().items())
        self.assertEqual(list(self.results.rglob("*.partial")), [])

    def test_writes_that_fail(self):
        for ranks in [1, 2]:
            with self.subTest(ranks=ranks):
                arguments = ["run", "campaign.toml", "--retry-failed"]
                run = self.start(arguments, ranks, [*HDF5_LEAKS, "prlimit", "--fsize=100000"], BY_SOCKETS).end()
                self.assertEqual(run.code, 1, run.err)
                self.assertRegex(run.err, "3 tasks in a row failed.*(File too large|is the disk full)")
                self.assertEqual((self.stamps(), self.partial_files()), (self.earlier, []))
        self.assert_recovers("--retry-failed")

    def test_a_disk_with_no_room_even_for_the_queue(self):
        run = self.start(["run", "campaign.toml"], 1, ["prlimit", "--fsize=0"]).end()
        self.assertEqual(run.code, 1, run.err)
        self.assertIn("File too large", run.err)
        self.assert_recovers()

    def test_a_read_only_folder(self):
        subprocess.run(["chmod", "-R", "a-w", self.results], check=True)
        refused, status = (
            self.start([command, "campaign.toml", "--json"], 1, bound_by_permissions()).end()
            for command in ["run", "status"]
        )
        subprocess.run(["chmod", "-R", "u+w", self.results], check=True)
        self.assertEqual(refused.code, 2, refused.err)
        self.assertRegex(refused.err, "cannot write the output.*Permission denied")
        self.assertEqual(json.loads(status.out)["done"], 2)
        self.assert_recovers()

    @starves_of_files
    def test_few_open_files(self):
        for limit in FILE_LIMITS:
            run = self.start(["run", "campaign.toml", "--retry-failed"], 1, ["prlimit", f"--nofile={limit}"]).end()
            if run.code == 0:
                break
            self.assertIn(run.code, [1, 3], run.err)
            self.assertIn("Too many open files", run.err + run.out)
        self.assertEqual(run.code, 0)
        self.assert_recovers()

    def test_inputs_that_shrink_or_vanish_fail_alone(self):
        archive = self.folder / "archive"
        archive.mkdir()
        for name in "abcdefgh":
            for extension in ["hdr", "img"]:
                shutil.copy(self.folder / f"in/scene.{extension}", archive / f"{name}.{extension}")
        self.write_campaign(1, inputs="archive/*.hdr", repeat=4)
        run = self.start(["run", "campaign.toml"])
        run.wait_until(self.partial_files)
        with run.held():
            os.truncate(archive / "g.img", 1000)
            os.unlink(archive / "h.img")
        self.assertEqual(run.end().code, 3, run.err)
        self.assertRegex(run.out + run.err, r"g\.hdr.*too short")
        self.assertRegex(run.out + run.err, r"h\.hdr.*missing")
        self.assertEqual((len(self.stamps()), self.partial_files()), (2 + 6, []))

    def test_a_rank_that_is_killed(self):
        self.write_campaign(TASKS, repeat=5000)
        for teams in ["", "ranks_per_task = 2\n"]:
            campaign = self.folder / "campaign.toml"
            campaign.write_text(teams + campaign.read_text())
            run = self.start(["run", "campaign.toml"], 2)
            run.wait_until_it_works_on(self.folder / "in/scene.img")
            os.kill(run.ranks()[1], signal.SIGKILL)
            # Open MPI adds 128 to the signal, and MPICH does not.
            self.assertEqual(run.end().code % 128, signal.SIGKILL, run.err)
            self.assertIn("signal 9", run.out + run.err)
        self.assert_recovers()

    def test_too_little_memory(self):
        campaign = self.folder / "campaign.toml"
        campaign.write_text(campaign.read_text().replace("\nmemory = '2M'", "\nmemory = '1K'"))
        self.assertEqual(self.report("run", code=3)["failed"], TASKS - 2)
        self.assertIn("memory is too small", json.dumps(self.report("status")))
        self.assert_recovers("--retry-failed")

    def test_a_journal_cut_anywhere(self):
        journals = self.results / ".tessera/journals"
        (journal,) = journals.glob("*/*")
        whole, summary = journal.read_bytes(), (self.results / "summary.csv").read_text()
        self.write_campaign(2)
        first_end = whole.index(b"\n")
        for length in [0, 9, 17, 60, first_end - 1, first_end, first_end + 20, len(whole) - 2]:
            # A crash may also leave zeros where the rest was to be.
            for rest in [b"", bytes(len(whole) - length)]:
                for other in journals.glob("*/*"):
                    other.unlink()
                journal.write_bytes(whole[:length] + rest)
                self.assertEqual(self.report("run")["tasks_run"], 0)
                self.assertEqual((self.results / "summary.csv").read_text(), summary)
        self.assert_recovers()

    def test_a_second_campaign_is_refused_the_folder(self):
        summary = (self.results / "summary.csv").read_text()
        self.write_campaign(3, "copy.toml")
        self.write_campaign(3, "elsewhere/campaign.toml", "../in/scene.hdr", "../out/results")
        for other in ["copy.toml", "elsewhere/campaign.toml"]:
            for command in ["run", "submit", "summarize"]:
                run = self.start([command, other]).end()
                self.assertEqual(run.code, 2, run.err)
                self.assertIn(f"holds the results of {self.folder}/campaign.toml", run.err)
        self.assertEqual((self.results / "summary.csv").read_text(), summary)
        self.assert_recovers()

    def test_of_campaigns_that_start_together_one_gets_the_folder(self):
        names = [f"rival-{number}.toml" for number in range(4)]
        for name in names:
            self.write_campaign(1, name)
        for _ in range(5):
            shutil.rmtree(self.results)
            runs = [self.start(["run", name]) for name in names]
            self.assertEqual(sorted(run.end().code for run in runs), [0, 2, 2, 2], [run.err for run in runs])


if __name__ == "__main__":
    unittest.main()
