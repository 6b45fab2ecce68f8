"""What a campaign keeps and what it makes again as its archive, its file and the program change; and what it tells."""

import json
import os
import shutil
import tomllib
import unittest
from unittest import mock

import h5py
import numpy as np
from campaigns import InCampaign
from runs import ROOT

THREE = "[parameters]\nendmembers = 3\n"
DAY_NS = 86_400 * 10**9


def write_image(path, width=96, height=64):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(f"P5 {width} {height} 255\n".encode() + bytes(i * i % 251 for i in range(width * height)))
    os.utime(path, ns=(DAY_NS, DAY_NS))


class Identity(InCampaign):
    def copy_everything(self):
        """As cp -r does, which gives every file a new time."""
        copy = self.folder / "copy"
        shutil.copytree(self.folder, copy, ignore=shutil.ignore_patterns("copy"), copy_function=shutil.copy)
        self.folder, self.results = copy, copy / "results"

    def test_adopt_accepts_a_copy_but_for_the_input_whose_size_changed(self):
        self.add_scenes("a", "b", "c")
        self.write_campaign(THREE)
        self.report("run")
        self.copy_everything()
        with (self.folder / "archive/c.hdr").open("a") as header:
            header.write("description = {calibrated again}\n")
        self.assertEqual(self.reasons(), {"input changed": 3})
        self.assertIn("--adopt would keep", self.call("plan", "c.toml").stdout)
        self.assertIn("summarize --adopt keeps", self.call("submit", "c.toml", "--dry-run").stderr)
        self.assertEqual(self.reasons("--adopt"), {"input changed": 1})
        self.assertEqual(self.report("run", "--adopt")["tasks_run"], 1)
        for result in self.stamps():
            os.utime(result, ns=(DAY_NS, DAY_NS))
        self.assertEqual(self.report("run")["tasks_run"], 0)
        os.utime(self.folder / "archive/a.img", ns=(DAY_NS, DAY_NS))
        self.assertEqual(self.reasons(), {"input changed": 1})
        self.assertEqual(self.report("summarize", "--adopt")["done"], 3)
        self.assertEqual(self.reasons(), {})

    def test_side_files_and_the_sources_of_a_virtual_dataset_are_inputs(self):
        self.add_scenes("a")
        samples = np.fromfile(self.folder / "made.img", "<i2").reshape(32, 24, 32).transpose(0, 2, 1)
        with h5py.File(self.folder / "source.h5", "w") as source:
            layout = h5py.VirtualLayout(samples.shape, samples.dtype)
            layout[:] = h5py.VirtualSource(source.create_dataset("cube", data=samples))
        with h5py.File(self.folder / "archive/virtual.h5", "w") as virtual:
            virtual.create_virtual_dataset("cube", layout)
        self.write_campaign(THREE, inputs="archive/*.h*")
        self.assertEqual(self.report("run")["done"], 2)
        os.utime(self.folder / "source.h5", ns=(DAY_NS, DAY_NS))
        self.assertEqual(self.reasons(), {"input changed": 1})
        (self.folder / "archive/a.prj").write_text('LOCAL_CS["site"]')
        self.assertEqual(self.reasons(), {"input changed": 2})

    def test_pool_takes_only_current_results_even_once_they_are_moved_away(self):
        for seed, name in enumerate("abc"):
            self.add_scenes(name, seed=seed)
        self.write_campaign(THREE)
        self.report("run")
        (self.folder / "archive/c.hdr").unlink()
        self.assertEqual(self.succeed("pool", "results", "-o", "here.h5")["scenes"], 2)
        self.report("summarize")
        (self.folder / "away").mkdir()
        self.results.rename(self.folder / "away/results")
        self.assertEqual(self.succeed("pool", "away/results", "-o", "away.h5")["scenes"], 2)

    def test_a_renamed_class_folder_is_a_change_even_to_a_result_of_0_1(self):
        for name in ["cats/1", "cats/2", "dogs/1", "dogs/2"]:
            write_image(self.folder / f"pets/{name}.pgm")
        self.write_campaign(job="classify-train", inputs="pets")
        # The name and the identity are those that release 0.1 gave this task.
        result = self.results / "7d/pets_7db766b8c0fb81d0.h5"
        result.parent.mkdir(parents=True)
        with h5py.File(result, "w") as file:
            file.attrs.update(task_identity="bc4ae542a54ca5a6", tessera_version="0.1.0", summary='{"warnings":[]}')
        self.assertEqual(self.report("summarize")["done"], 1)
        (self.folder / "pets/dogs").rename(self.folder / "pets/foxes")
        self.assertEqual(self.reasons("--adopt"), {"input changed": 1})


class Outdated(InCampaign):
    def make_results_of_0_1(self):
        for path in self.stamps():
            with h5py.File(path, "r+") as result:
                identity = result.attrs["task_identity"]
                identity = identity.decode() if isinstance(identity, bytes) else identity
                result.attrs.update(tessera_version="0.1.0+1a2b3c4", task_identity=identity.split()[0])
        shutil.rmtree(self.results / ".tessera")

    def test_only_a_result_that_relied_on_a_corrected_default_is_outdated(self):
        write_image(self.folder / "left.pgm", 200)
        (self.folder / "pairs.csv").write_text("left,right\nleft.pgm,left.pgm\n")
        self.write_campaign("[[sweep.cases]]\np1 = 20\n[[sweep.cases]]\ndisparities = 32", "stereo", "pairs.csv")
        self.assertEqual(self.report("run")["outdated"], 0)
        self.make_results_of_0_1()
        before = self.stamps()
        plan = self.report("plan")
        (task,) = plan["tasks"]
        self.assertEqual((plan["to_run"], plan["done"], task["reason"], task["will_run"]), (0, 2, "outdated", False))
        self.assertIn("p1 = 20", task["task"])
        self.assertRegex(self.call("plan", "c.toml").stdout, "--redo-outdated\n.*range of disparities was 64")
        self.assertEqual((self.report("run")["outdated"], self.stamps()), (1, before))
        self.assertEqual([row["outdated"] for row in self.table()], ["true", "false"])

        self.assertEqual(self.report("plan", "--redo-outdated")["to_run"], 1)
        self.assertEqual([self.report("run", "--redo-outdated")["tasks_run"] for _ in range(2)], [1, 0])
        own = self.call("--version").stdout.split()[1]
        self.assertEqual([row["version"] for row in self.table()], [own, "0.1.0+1a2b3c4"])

    def test_stating_the_former_default_keeps_an_earlier_result_but_not_a_new_one(self):
        self.add_scenes("a")
        self.write_campaign(THREE)
        self.report("run")
        self.write_campaign(THREE + "estimator = 'hfc'")
        self.assertEqual(self.reasons(), {"parameters changed": 1})
        self.make_results_of_0_1()
        self.assertEqual(self.report("run")["tasks_run"], 0)

    def test_the_former_count_keeps_an_earlier_result_and_the_summary_gives_its_values(self):
        self.add_scenes("a")
        self.write_campaign()
        self.report("run")
        self.make_results_of_0_1()
        before = self.stamps()
        for stated, outdated in [
            ("", 1),
            ("endmembers = 'auto'\nscreen = 'on'", 1),
            ("endmembers = 'dimensionality'", 1),
            ("endmembers = 'dimensionality'\nscreen = 'off'", 0),
        ]:
            self.write_campaign("[parameters]\n" + stated)
            self.assertEqual((self.report("run")["outdated"], self.stamps()), (outdated, before), stated)
            (row,) = self.table()
            self.assertEqual((row["endmembers"], row["screen"], row["estimator"]), ("dimensionality", "off", "hfc"))
            self.assertEqual(self.report("clean")["files"], [])

    def test_spelling_out_a_corrected_default_runs_nothing_but_its_former_value_does(self):
        self.add_scenes("a")
        self.write_campaign()
        self.report("run")
        self.write_campaign("[parameters]\nscreen = 'on'\nendmembers = 'auto'")
        self.assertEqual((self.report("run")["tasks_run"], self.table()[0]["screen"]), (0, "on"))
        for former in ["screen = 'off'", "endmembers = 'dimensionality'"]:
            self.write_campaign("[parameters]\n" + former)
            self.assertEqual(self.reasons(), {"parameters changed": 1})
        self.write_campaign("[sweep]\nscreen = ['on', 'off']\nendmembers = ['auto', 'dimensionality']")
        self.assertEqual(self.report("plan")["total"], 4)

    def test_adopt_refuses_a_copy_of_results_that_lack_sizes(self):
        self.add_scenes("a")
        self.write_campaign(THREE)
        self.report("run")
        self.make_results_of_0_1()
        os.utime(self.folder / "archive/a.img", ns=(DAY_NS, DAY_NS))
        before = self.stamps()
        self.assertIn("summarize on the original", self.refusal("run", "c.toml", "--adopt", "--quiet"))
        self.assertEqual(self.stamps(), before)
        self.assertEqual(self.report("run")["tasks_run"], 1)

    def test_the_former_default_and_the_new_one_are_two_tasks(self):
        self.add_scenes("a")
        self.write_campaign(THREE + "[[sweep.cases]]\nseed = 0\n[[sweep.cases]]\nestimator = 'hfc'")
        self.assertEqual((self.report("run")["done"], len(self.stamps())), (2, 2))

    def test_no_result_is_renamed_by_a_default_that_has_changed_since_0_1(self):
        write_image(self.folder / "a.pgm")
        (self.folder / "pairs.csv").write_text("left,right\na.pgm,a.pgm\n")
        for job, defaults in tomllib.loads((ROOT / "tests/release/format-1/defaults.toml").read_text()).items():
            inputs = {"synth": [], "stereo": ["pairs.csv"], "ipu": ["pairs.csv"]}.get(job, ["a.pgm"])
            for stated in ["", "[parameters]\n" + "".join(f"{key} = '{value}'\n" for key, value in defaults.items())]:
                (self.folder / "c.toml").write_text(f"job = '{job}'\ninputs = {inputs}\noutput = 'results'\n{stated}")
                (task,) = self.report("plan")["tasks"]
                with self.subTest(job=job):
                    self.assertNotIn("=", task["result"], "it needs a row in src/campaign/corrections.cpp")


class Memory(InCampaign):
    def test_more_memory_retries_what_failed_for_lack_of_it_and_nothing_else(self):
        self.add_scenes("a", "b")
        os.truncate(self.folder / "archive/b.img", 1000)
        for memory, tasks_run, done in [("2K", 2, 0), ("2K", 0, 0), ("1K", 0, 0), ("3K", 1, 0), ("auto", 1, 1)]:
            self.write_campaign(THREE + f"memory = '{memory}'")
            tally = self.report("run", code=3)
            self.assertEqual((tally["tasks_run"], tally["done"]), (tasks_run, done), memory)

    def test_more_memory_retries_a_task_that_skipped_items_for_lack_of_it(self):
        write_image(self.folder / "photos/small.pgm")
        write_image(self.folder / "photos/large.pgm", 1000, 800)
        model = ROOT / "tests/fuzz/seeds/opencv_dpm/one-part"
        shutil.copy(model, self.folder / "model.xml")
        for memory, tasks_run, skipped in [("8M", 1, 1), ("8M", 0, 1), ("7M", 0, 1), ("1G", 1, 0), ("2G", 0, 0)]:
            more = f"[parameters]\nmodel = 'model.xml'\nthreshold = 1e9\nmemory = '{memory}'"
            self.write_campaign(more, "detect", "photos")
            tally = self.report("run", code=3 if skipped else 0)
            self.assertEqual((tally["tasks_run"], tally["failed_items"]), (tasks_run, skipped), memory)


class Reports(InCampaign):
    def test_warnings_are_counted_and_shown(self):
        for folder in ["a", "b", "c"]:
            write_image(self.folder / f"frames/{folder}/1.pgm")
        (self.folder / "frames/a/2.pgm").write_text("P5 96 64 255\n<b>")
        (self.folder / "pairs.csv").write_text("left,right\n" + "".join(f"frames/{n},frames/{n}\n" for n in "abc"))
        self.write_campaign("[parameters]\ndisparities = 16\n[sweep]\np1 = [10, 20]", "stereo", "pairs.csv")
        told = {command: self.call(command, "c.toml") for command in ["run", "status"]}
        listed = [row["warnings"].split(" | ") for row in self.table() if row["warnings"]]
        counts = f"{sum(map(len, listed))} warning(s) in {len(listed)} task(s)"
        for finished in told.values():
            self.assertIn(counts, finished.stdout)
            self.assertRegex(finished.stdout + finished.stderr, r"Warning: frames/a.* and 1 more\n +skipped .*2\.pgm")
        status = self.report("status")
        self.assertEqual(status["tasks_with_warnings"], len(listed))
        self.assertEqual([shared["tasks"] for shared in status["task_warnings"] if "2.pgm" in shared["text"]], [2])
        self.succeed("report", "c.toml", "-o", "page.html")
        self.assertRegex((self.folder / "page.html").read_text(), r"warning\(s\) in(.|\n)*2\.pgm")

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


class UsersFiles(InCampaign):
    def write_campaign_in_place(self, inputs, more=THREE):
        (self.folder / "c.toml").write_text(f"job = 'unmix'\ninputs = '{inputs}'\noutput = '.'\n{more}")
        self.results = self.folder

    def test_no_file_is_removed_or_replaced_for_having_the_name_of_a_table(self):
        self.add_scenes("a", "b")
        theirs = {"selection.csv": "cube\narchive/a.hdr\n", "best.json": "{}", "scaling.csv": "kind,gain\n"}
        for name, text in (theirs | {"summary.csv": "site,status\n"}).items():
            (self.folder / name).write_text(text)
        self.write_campaign_in_place("selection.csv")
        self.assertIn("summary.csv, which it did not write", self.refusal("run", "c.toml"))
        self.assertEqual((self.folder / "summary.csv").read_text(), "site,status\n")
        (self.folder / "summary.csv").unlink()
        self.report("run")
        self.write_campaign_in_place("archive/b.hdr")
        self.assertTrue(self.report("clean", "--delete")["deleted"])
        self.write_campaign_in_place("selection.csv", "[sweep]\nendmembers = [2, 3]\n[select]\nminimise = 'endmembers'")
        self.assertIn("selection.csv, which it did not write", self.refusal("run", "c.toml"))
        self.assertEqual({name: (self.folder / name).read_text() for name in theirs}, theirs)

    def test_a_glob_passes_over_the_results_but_not_over_folders_named_like_theirs(self):
        self.add_scenes("a")
        names = ["01", "ab", "100", "slurm"]
        for name in names:
            shutil.copytree(self.folder / "archive", self.folder / name)
        self.write_campaign_in_place("*/a.hdr")
        self.assertEqual(self.report("run")["done"], len(names) + 1)
        shard = next(iter(self.stamps())).parent
        shutil.copytree(self.folder / "archive", shard, dirs_exist_ok=True)
        self.write_campaign_in_place("**/*.h*")
        self.report("summarize", code=75)
        cubes = {os.path.relpath(row["cube"], self.folder.resolve()) for row in self.table()}
        expected = {f"{name}/a.hdr" for name in [*names, "archive", shard.name]}
        self.assertEqual(cubes, expected | {"made.hdr", "made.truth.h5"})

    def test_clean_keeps_a_result_that_a_task_reads_and_a_copy_under_another_name(self):
        self.add_scenes("a", "b")
        self.write_campaign(THREE)
        self.report("run")
        used, unused = self.stamps()
        copy = shutil.copy2(unused, unused.with_name("for-paper_" + unused.name))
        (self.folder / "spectra.h5").symlink_to(used)
        for name in [used, f"{used}:endmembers", "spectra.h5"]:
            self.write_campaign(f"[parameters]\nendmembers = '{name}'")
            self.assertEqual(self.report("clean")["files"], [str(unused)])
        shutil.rmtree(self.results / ".tessera/journals")
        self.report("clean", "--delete")
        self.assertEqual(set(self.stamps()), {used, copy})

    def test_clean_deletes_nothing_while_a_linked_folder_is_away(self):
        self.add_scenes("a")
        shutil.copytree(self.folder / "archive", self.folder / "disk")
        shutil.copytree(self.folder / "disk", self.folder / "archive/north")
        (self.folder / "archive/south").symlink_to("../disk")
        for pattern in ["archive/**/*.hdr", "archive/*/a.hdr"]:
            self.write_campaign(THREE, inputs=pattern)
            self.assertNotIn("leads nowhere", self.call("run", "c.toml").stderr)
            before = self.stamps()
            (self.folder / "disk").rename(self.folder / "away")
            self.assertRegex(self.call("run", "c.toml").stderr, "warning: .*archive/south is a link that leads nowhere")
            self.assertIn("archive/south", self.refusal("clean", "c.toml", "--delete", "--quiet"))
            self.assertEqual(self.stamps(), before)
            (self.folder / "away").rename(self.folder / "disk")

    def test_clean_deletes_nothing_in_a_folder_that_another_file_used_last(self):
        self.add_scenes("a", "b")
        self.write_campaign(THREE, inputs="archive/a.hdr")
        (self.folder / "c.toml").rename(self.folder / "first.toml")
        self.succeed("run", "first.toml")
        (self.folder / "first.toml").rename(self.folder / "renamed.toml")
        self.write_campaign(THREE, inputs="archive/b.hdr")
        for _ in range(2):
            self.assertIn("another campaign's results", self.refusal("clean", "c.toml", "--delete"))
        self.assertEqual(self.succeed("run", "renamed.toml")["tasks_run"], 0)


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


class InputsTables(InCampaign):
    def setUp(self):
        super().setUp()
        self.add_scenes("a", "b")
        self.write_campaign(inputs="list.csv")

    def tasks(self, text):
        (self.folder / "list.csv").write_bytes(text)
        return [task["task"] for task in self.report("plan")["tasks"]]

    def refusal_of(self, text):
        (self.folder / "list.csv").write_bytes(text)
        return self.refusal("plan", "c.toml")

    def test_totals_line_breaks_and_stray_bytes_change_no_task(self):
        clean = self.tasks(b"cube,endmembers\narchive/a.hdr,3\narchive/b.hdr,4\n")
        self.assertEqual(len(clean), 2)
        for text in [
            b"cube,endmembers\narchive/a.hdr,3\narchive/b.hdr,4\nTotal,7\n",
            b"cube;endmembers\narchive/a.hdr;3\nSubtotal;3\narchive/b.hdr;4\n;\nGRAND TOTAL:;3,5\n",
            b"# site,cube,endmembers\nnorth,archive/a.hdr,3\nsouth,archive/b.hdr,4\nTotal,,7\nCount,2,2\n",
            b'"# field\nnotes",cube,endmembers\n,archive/a.hdr,3\n,archive/b.hdr,4\n',
            b'cube,endmembers,# notes\narchive/a.hdr,3,"see the\r\nfile\r\nof May"\r\narchive/b.hdr,4,\r\n',
            b'"Scenes\nof May"\n\ncube,"# a;\nb",endmembers\narchive/a.hdr,,3\narchive/b.hdr,,4\n',
            b"Sc\xe8nes\ncube,endmembers,# m\xe9t\xe9o\narchive/a.hdr,3,ensoleill\xe9\narchive/b.hdr,4,\n",
        ]:
            self.assertEqual(self.tasks(text), clean, text)

    def test_a_file_that_is_named_total_is_a_task(self):
        shutil.copy(self.folder / "made.img", self.folder / "total")
        self.assertEqual(self.tasks(b"cube\ntotal\ntotal 2.hdr\n"), ["total", "total 2.hdr"])

    def test_a_byte_that_is_not_utf8_in_a_used_cell_is_refused_by_its_line(self):
        for text, line in [
            (b"cube,variable\narchive/a.hdr,x\narchive/b.hdr,r\xe9flectance\n", 3),
            (b"cube,mask\narchive/a.hdr,\xe9.hdr\n", 2),
            (b"cube,\xe9chelle\narchive/a.hdr,1\n", 1),
        ]:
            self.assertRegex(self.refusal_of(text), f"list.csv: line {line}: .* is not UTF-8 text")

    def test_a_point_that_may_group_thousands_is_refused(self):
        self.assertIn("line 2: scale: ", self.refusal_of(b"cube;scale\narchive/a.hdr;10.000\n"))
        tasks = self.tasks(b"cube;scale\narchive/a.hdr;0.125\narchive/b.hdr;1,125\n")
        self.assertEqual(tasks, ["archive/a.hdr (scale = 0.125)", "archive/b.hdr (scale = 1.125)"])

    def test_a_value_that_only_the_job_can_read_is_refused_by_its_line(self):
        for column in [b"window", b"exclude_wavelengths"]:
            refusal = self.refusal_of(b"cube," + column + b"\narchive/a.hdr,\narchive/b.hdr,oops\n")
            self.assertRegex(refusal, f"list.csv: line 3: {column.decode()}: [^-]")
        self.write_campaign("[parameters]\nexclude_wavelengths = 'oops'")
        self.assertIn("c.toml: line 5: exclude_wavelengths: ", self.refusal("plan", "c.toml"))
        self.write_campaign("[sweep]\nexclude_wavelengths = ['400-500', 'oops']")
        self.assertIn("c.toml: line 4: exclude_wavelengths: ", self.refusal("plan", "c.toml"))


if __name__ == "__main__":
    unittest.main()
