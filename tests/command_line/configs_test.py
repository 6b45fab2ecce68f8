"""Each campaign in configs/ says what it needs. The tests of its job run it."""

import csv
import re
import shutil
import tomllib
import unittest

from runs import ROOT, InFolder

FILE_PARAMETERS = {"annotations", "core", "labels", "model", "prefilter", "shape_model", "target"}


class Configs(InFolder):
    def paths_of(self, campaign):
        values = [campaign.get("inputs", [])]
        values += [value for key, value in campaign.get("parameters", {}).items() if key in FILE_PARAMETERS]
        paths = [path for value in values for path in ([value] if isinstance(value, str) else value)]
        for table in [path for path in paths if path.endswith(".csv")]:
            rows = csv.DictReader((self.folder / table).read_text().splitlines())
            paths += [cell for row in rows for cell in row.values() if "/" in cell]
        return paths

    def test_each_can_be_planned_or_names_what_it_lacks(self):
        shutil.copytree(ROOT / "configs", self.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("results"))
        scenes = re.sub(r"(?m)^(lines|samples) = .*", r"\1 = 8", (self.folder / "scenes.toml").read_text())
        (self.folder / "scenes.toml").write_text(scenes)
        self.succeed("run", "scenes.toml")
        files = sorted(self.folder.glob("*.toml"))
        self.assertGreaterEqual(len(files), 17)
        for file in files:
            with self.subTest(file.name):
                comment = file.read_text().split("job = ")[0]
                self.assertIn("\n# Needs ", comment)
                paths = self.paths_of(tomllib.loads(file.read_text()))
                made = [path.split("/")[1] for path in paths if path.startswith("results/")]
                for campaign in made:
                    self.assertIn(f"{campaign}.toml first", comment)
                lacking = [path for path in paths if not any(self.folder.glob(path))]
                for path in lacking:
                    if not path.startswith("results/"):
                        self.assertIn(path.split("/")[0], comment.split("# Needs ")[1])
                self.assertEqual("Needs no data" in comment, not lacking and not made)
                if not lacking:
                    self.assertGreater(self.succeed("plan", file)["total"], 0)


if __name__ == "__main__":
    unittest.main()
