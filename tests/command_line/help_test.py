"""Help, its examples, and the answers to mistyped words."""

import re
import shlex
import shutil
import unittest

from runs import ROOT, InFolder


class Help(InFolder):
    def groups(self):
        listing = self.call("--help").stdout.split("A first run")[0]
        blocks = re.findall(r"^(\w[\w ]*):\n((?: .*\n)+)", listing, re.M)
        return {heading: re.findall(r"^  (\S+)", block, re.M) for heading, block in blocks}

    def helps(self):
        return {name: self.call(name, "--help").stdout for names in self.groups().values() for name in names}

    def test_commands_are_grouped_by_subject(self):
        groups = self.groups()
        self.assertEqual(groups["Hyperspectral"][0], "unmix")
        self.assertEqual(next(iter(groups)), "Hyperspectral")
        self.assertIn("submit", groups["Campaigns"])
        self.assertIn("detect-train", groups["Detection"])

    def test_a_jobs_own_flags_come_first(self):
        order = "Usage: +tessera unmix CUBE -o FILE.*--endmembers.*Reading a cube:.*--use-bands.*Every job:.*--seed"
        self.assertRegex(self.call("unmix", "--help").stdout, re.compile(order, re.S))

    def test_help_fits_the_page_and_names_no_unexplained_publication(self):
        for name, text in {**self.helps(), "tessera": self.call("--help").stdout}.items():
            self.assertLessEqual(max(map(len, text.splitlines())), 120, name)
            self.assertNotRegex(text, r"(?i)\b(thesis|paper)\b", name)

    def test_no_message_names_an_unexplained_publication(self):
        sources = [path for top in ("app", "io", "jobs", "slurm", "src") for path in (ROOT / top).rglob("*.[ch]pp")]
        self.assertGreater(len(sources), 100)
        for path in [*sources, *ROOT.glob("configs/**/*.toml")]:
            self.assertIsNone(re.search(r"(?i)\bthe (thesis|paper)\b", path.read_text()), path)

    def test_each_example_lacks_only_its_input(self):
        shutil.copytree(ROOT / "configs", self.folder / "configs", ignore=shutil.ignore_patterns("results"))
        (self.folder / "results").mkdir()
        helps = self.helps()
        self.assertGreaterEqual(len(helps), 34)
        del helps["synth"]  # The first run has its example.
        for name, text in helps.items():
            with self.subTest(name):
                program, command, *words = shlex.split(re.search(r"^Example: (.*)", text, re.M)[1])
                self.assertEqual((program, command), ("tessera", name))
                finished = self.call(command, *words)
                if name == "doctor":
                    self.assertEqual(finished.returncode, 0, finished.stderr)
                    continue
                # Flags are checked before any file is opened, and a refusal of one begins with the flag or the command.
                self.assertEqual(finished.returncode, 2, finished.stderr)
                blamed = finished.stderr.split(": ")[1]
                self.assertIn(blamed, [word for word in words if not word.startswith("-")], finished.stderr)

    def test_the_first_run_works_as_printed(self):
        lines = re.findall(r"^  tessera (.*)", self.call("--help").stdout, re.M)
        self.assertEqual([line.split()[0] for line in lines], ["synth", "unmix", "report"])
        for line in lines:
            self.assertEqual(self.succeed(*shlex.split(line)).get("warnings", []), [])
        self.assertTrue((self.folder / "unmixed.html").is_file())

    def test_a_missing_argument_shows_the_example(self):
        for words in (["unmix"], ["unmix", "a.hdr"], ["unmix", "a.hdr", "b.hdr", "-o", "r.h5"]):
            self.assertIn("Example: tessera unmix scene.hdr", self.refusal(*words))

    def test_common_slips_name_the_remedy(self):
        self.assertEqual(self.refusal("synth", "-o", "a.hdr", "--lines"), "tessera: --lines: needs a value\n")
        self.assertIn("tessera --help lists them", self.refusal("--verbose"))
        (self.folder / "c.toml").write_text("job = 'synth'\noutput = 'out'\n[parameters]\nlines = 2\nsamples = 2")
        self.succeed("run", "c.toml")
        self.assertIn("tessera plan", self.refusal("info", "c.toml"))
        self.assertIn("ends in .html", self.refusal("report", "c.toml", "-o", "page.pdf"))
        for command, *flags in ["status"], ["cancel"], ["report", "-o", "a.html"], ["export", "-o", "a.vrt"]:
            self.assertRegex(self.refusal(command, "out", *flags), r"give its file, .*/c\.toml")


class Suggestions(InFolder):
    def suggestion(self, *arguments):
        found = re.search(r"did you mean '?([^'?]*)", self.refusal(*arguments))
        return found and found[1]

    def test_commands(self):
        close = {"umnix": "unmix", "UNMIX": "unmix", "anomaly": "anomalies", "summarise": "summarize", "help": "--help"}
        close |= {"detect_train": "detect-train", "prefilter": "prefilter-train", "rnu": "run"}
        for typed, meant in (close | dict.fromkeys(["pca", "ls", "x", "list", "convert", "ndvi", "mosaic"])).items():
            self.assertEqual(self.suggestion(typed), meant, typed)
        self.assertIn("tessera transform --method pca", self.refusal("pca"))
        self.assertIn("tessera --help lists them", self.refusal("ndvi"))

    def test_flags(self):
        close = {"--endmember": "--endmembers", "--false_alarm": "--false-alarm", "--out": "--output"}
        for typed, meant in (close | dict.fromkeys(["--threads", "--verbose", "--gpus", "-n"])).items():
            self.assertEqual(self.suggestion("unmix", "a.hdr", "-o", "r.h5", typed), meant, typed)

    def test_words(self):
        command = ["unmix", "a.hdr", "-o", "r.h5", "--extractor"]
        self.assertEqual(self.suggestion(*command, "n-findr"), "nfindr")
        self.assertIsNone(self.suggestion(*command, "ppi"))
        self.assertIn("is not one of refined, vca", self.refusal(*command, "ppi"))

    def test_campaigns(self):
        for lines, meant, otherwise in [
            ("[parameters]\nmaterails = 3", "materials", ""),
            ("[parameters]\ncolour = 3", None, "the keys are lines, samples"),
            ("[select]\nminimise = 'noise_devation'", "noise_deviation", ""),
            ("[select]\nminimise = 'accuracy'", None, "its figures are"),
        ]:
            (self.folder / "c.toml").write_text(f"job = 'synth'\noutput = 'out'\n{lines}")
            self.assertEqual(self.suggestion("plan", "c.toml"), meant, lines)
            self.assertIn(otherwise, self.refusal("plan", "c.toml"))


if __name__ == "__main__":
    unittest.main()
