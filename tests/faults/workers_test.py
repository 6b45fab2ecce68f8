"""Workers that die, hang, wait for one another, or sit on a host with a wrong clock or a forgetful file server."""

import os
import signal
import time
import unittest

from campaigns import MANY_READS, InCampaign, holders, wait_until

ENDLESS = MANY_READS.replace("repeat = 8", "repeat = 100000")


class Setbacks(InCampaign):
    def setUp(self):
        super().setUp()
        self.add_scenes("a", "b", "c")
        (self.folder / "list.csv").write_text("cube,repeat\narchive/a.hdr,100000\narchive/b.hdr,1\narchive/c.hdr,1\n")

    def statuses(self):
        return [row["status"] for row in self.table()]

    def test_a_task_that_kills_its_workers_runs_last_and_fails_after_three(self):
        self.write_campaign(MANY_READS)
        for finished in [0, 2, 2]:
            self.end_of(self.start(dies_on="archive/a.hdr"), -signal.SIGKILL)
            self.assertEqual(len(self.stamps()), finished)
        _, err = self.end_of(self.start(dies_on="archive/a.hdr"), 3)
        self.assertRegex(err, r"Failed: archive/a.hdr\n +given up after 3 attempts: its worker died")
        self.assertEqual(self.statuses(), ["failed", "done", "done"])
        self.assertEqual(self.report("run", "--retry-failed")["tasks_run"], 1)
        self.assertEqual(os.listdir(self.results / ".tessera/setbacks"), [])

    def test_a_task_is_not_blamed_for_the_one_that_is_read_ahead(self):
        self.write_campaign(MANY_READS)
        codes = [self.start(dies_on="archive/b.hdr").wait() for _ in range(6)]
        self.assertEqual(codes[-1], 3)
        self.assertEqual(self.statuses(), ["done", "failed", "done"])

    def test_a_task_that_outlasts_its_job_runs_last_and_fails_after_three(self):
        self.write_campaign(MANY_READS + "[slurm]\ntime = '10:00'", inputs="list.csv")
        # The second worker had less than its whole time for the task, so that attempt does not count.
        for finished in [0, 2, 2, 2]:
            worker = self.start(read_ms=1)
            wait_until(lambda count=finished: len(self.stamps()) == count and self.runs_the_long_task())
            worker.send_signal(signal.SIGUSR1)
            self.assertEqual(self.end_of(worker, 75)[0]["done"], finished)
        self.assertIn("up to the job's time limit (3 on", self.end_of(self.start(), 3)[1])
        self.write_campaign(MANY_READS + "[slurm]\ntime = '20:00'", inputs="list.csv")
        self.assertEqual(self.reasons(), {"limit raised": 1})

    def runs_the_long_task(self):
        return ["100000" in task["task"] for task in self.report("status")["running_tasks"]] == [True]

    def test_interrupting_or_cancelling_a_task_never_fails_it(self):
        self.write_campaign(ENDLESS, inputs="archive/a.hdr")
        for number in [signal.SIGINT, signal.SIGTERM] * 4:
            worker = self.start(read_ms=1)
            wait_until(lambda: holders(self.results))
            worker.send_signal(number)
            self.assertEqual(self.end_of(worker, 75)[0]["pending"], 1)

    def test_task_time_limit_fails_a_task_and_keeps_the_worker(self):
        self.write_campaign("task_time_limit = '1s'\n" + MANY_READS, inputs="list.csv")
        _, err = self.end_of(self.start(read_ms=1), 3)
        self.assertIn("given up after 3 attempts: it ran past task_time_limit", err)
        self.assertEqual(self.statuses(), ["failed", "done", "done"])
        self.assertEqual(list(self.results.rglob("*.partial")), [])
        for limit, reason in [("0.5", "failed before"), ("'2 min'", "limit raised"), ("'01:00:00'", "limit raised")]:
            self.write_campaign(f"task_time_limit = {limit}\n" + MANY_READS, inputs="list.csv")
            self.assertEqual(self.reasons(), {reason: 1})
        self.write_campaign("task_time_limit = '1:30'\n", inputs="list.csv")
        self.assertIn("line 4: task_time_limit: '1:30' is not a time", self.refusal("plan", "c.toml"))

    def test_task_time_limit_ends_a_worker_that_hangs(self):
        self.write_campaign("task_time_limit = 0.2\n" + MANY_READS)
        _, err = self.end_of(self.start("--exit-note", "note", hangs_on="archive/a.hdr"), 75)
        self.assertIn("archive/a.hdr: ran past task_time_limit, and does not stop", err)
        self.assertEqual((self.folder / "note").read_text(), "75\n")
        self.write_campaign(MANY_READS)
        self.assertEqual(self.report("run")["done"], 3)


class Together(InCampaign):
    def start_held(self, **faults):
        """A worker that stays in its first task until it gets SIGCONT."""
        worker = self.start(read_ms=5, **faults)
        wait_until(lambda: holders(self.results))
        worker.send_signal(signal.SIGSTOP)
        return worker

    def test_run_waits_for_a_task_that_runs_elsewhere_and_takes_over_from_the_dead(self):
        self.add_scenes("a")
        self.write_campaign(MANY_READS)
        first = self.start_held()
        self.assertEqual(self.report("run", "--no-wait")["running"], 1)
        second = self.start()
        self.assertIn("waiting for 1 task that", second.stderr.readline())
        (running,) = self.report("status")["running_tasks"]
        self.assertTrue(2 <= running["age_seconds"] < 100, running)
        first.kill()
        tally, _ = self.end_of(second)
        self.assertEqual((tally["tasks_run"], tally["done"]), (1, 1))

    def test_a_cached_absence_repeats_no_finished_task(self):
        self.add_scenes(*"abcdef")
        self.write_campaign(MANY_READS)
        forgetful = self.start_held(caches=1)
        self.assertEqual(self.report("run", "--no-wait")["tasks_run"], 5)
        finished = self.stamps()
        forgetful.send_signal(signal.SIGCONT)
        self.assertEqual(self.end_of(forgetful)[0]["tasks_run"], 1)
        self.assertLessEqual(finished.items(), self.stamps().items())

    def test_a_failed_stat_of_an_input_or_a_result_repeats_nothing(self):
        self.add_scenes("a", "b")
        self.write_campaign(MANY_READS)
        self.report("run")
        for path in [".img", ".h5"]:
            self.assertEqual(self.end_of(self.start(stat_fails=path))[0]["tasks_run"], 0)

    def test_a_worker_of_an_earlier_file_leaves_the_tables_of_the_present_one(self):
        self.add_scenes("a")
        self.write_campaign(MANY_READS + "[sweep]\nseed = [1]\n[select]\nminimise = 'rms_residual'")
        old = self.start_held()
        self.write_campaign(MANY_READS + "[sweep]\nseed = [2, 3]")
        self.report("run")
        old.send_signal(signal.SIGCONT)
        self.end_of(old)
        self.assertEqual([row["seed"] for row in self.table()], ["2", "3"])
        self.assertFalse((self.results / "best.json").exists())

    def test_a_worker_of_a_smaller_archive_writes_the_tables_of_the_present_one(self):
        self.add_scenes("a")
        self.write_campaign(MANY_READS)
        old = self.start_held()
        self.add_scenes("b")
        self.assertEqual(self.report("run", "--no-wait")["tasks_run"], 1)
        old.send_signal(signal.SIGCONT)
        self.end_of(old)
        self.assertEqual([row["status"] for row in self.table()], ["done", "done"])

    def test_clean_deletes_nothing_while_a_worker_lives(self):
        self.add_scenes("a")
        self.write_campaign(MANY_READS + "seed = 1")
        self.report("run")
        self.write_campaign(MANY_READS)
        self.start_held()
        self.assertIn("is working there", self.refusal("clean", "c.toml", "--delete"))
        self.assertEqual(len(self.stamps()), 1)


class WithAWorkerOnAnotherHost(InCampaign):
    """The test itself is that worker: it holds the one task, and beats."""

    def setUp(self):
        super().setUp()
        self.add_scenes("a")
        self.write_campaign("heartbeat_timeout = 2\n" + MANY_READS)
        (task,) = self.report("plan")["tasks"]
        name = "0123456789abcdef,1,1,machine,,node7"
        self.beat = self.results / ".tessera/workers" / name
        self.claim = self.results / ".tessera/claims" / task["result"][-19:-3] / name
        for path in [self.beat, self.claim]:
            path.parent.mkdir(parents=True)
            path.touch()

    def assert_it_keeps_its_task_while_it_beats(self, workers, own_clock=0):
        for _ in range(30):
            os.utime(self.beat, (time.time() + own_clock,) * 2)
            time.sleep(0.1)
        self.assertTrue(self.claim.exists())
        self.assertEqual(sum(self.end_of(worker)[0]["tasks_run"] for worker in workers), 1)

    def test_wrong_clocks_and_failed_stats_take_no_living_worker_for_dead(self):
        faults = [{"clock": 300}, {"clock": -300}, {"stat_fails": "node7"}]
        self.assert_it_keeps_its_task_while_it_beats([self.start(**fault) for fault in faults])

    def test_nor_do_files_that_are_dated_by_a_slow_clock(self):
        self.assert_it_keeps_its_task_while_it_beats([self.start()], own_clock=-300)

    def test_a_dead_worker_whose_clock_was_fast_is_still_found_dead(self):
        os.utime(self.beat, (time.time() + 3600,) * 2)
        self.assertEqual(self.end_of(self.start("--no-wait"))[0]["tasks_run"], 1)


if __name__ == "__main__":
    unittest.main()
