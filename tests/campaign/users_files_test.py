"""A campaign leaves its user's own files alone."""

import os
import shutil
import unittest

from campaigns import THREE, InCampaign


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


if __name__ == "__main__":
    unittest.main()
