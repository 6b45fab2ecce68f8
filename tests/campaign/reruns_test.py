"""What a campaign keeps and what it makes again as its archive, its file and the program change."""

import os
import shutil
import tomllib
import unittest

import h5py
import numpy as np
from campaigns import DAY_NS, THREE, InCampaign, write_image
from runs import ROOT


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


if __name__ == "__main__":
    unittest.main()
