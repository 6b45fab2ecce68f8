"""The lint's check of includes, on small trees."""

import subprocess
import sys
import unittest

from runs import ROOT, InFolder

TREE = {
    "src/base/error.hpp": "#include <string>",
    "src/engine/device.hpp": '#include "base/error.hpp"',
    "src/engine/exec.hpp": "#include <Kokkos_Core.hpp>",
    "src/dpm/model.hpp": '#include "base/error.hpp"',
    "src/dpm/detector.hpp": '#include "engine/device.hpp"',
    "src/faces/finder.cpp": '#include "dpm/detector.hpp"\n#include "engine/exec.hpp"',
    "io/models/files.hpp": '#include "dpm/model.hpp"',
    "app/command.hpp": '#include "base/error.hpp"',
    "jobs/detect.cpp": '#include "io/models/files.hpp"\n#include "dpm/detector.hpp"',
}


class Includes(InFolder):
    def check(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
        return subprocess.run([sys.executable, ROOT / ".ci/includes.py", self.folder], capture_output=True, text=True)

    def test_a_tree_in_layers_passes(self):
        self.assertEqual(self.check(TREE).returncode, 0)

    def test_each_wrong_include_is_named(self):
        for name, included, fault in [
            ("src/base/a.cpp", '"engine/device.hpp"', "base may not include engine"),
            ("src/dpm/a.cpp", '"io/models/files.hpp"', "dpm may not include io"),
            ("src/hsi/a.cpp", "<dpm/model.hpp>", "hsi may not include dpm"),
            ("src/hsi/a.cpp", '"../dpm/model.hpp"', "from its layer's folder"),
            ("io/a.cpp", '"dpm/detector.hpp"', "leads to engine/device.hpp"),
            ("jobs/a.cpp", '"engine/exec.hpp"', "jobs may not use Kokkos_Core.hpp"),
            ("jobs/a.cpp", '"app/command.hpp"', "jobs may not include app"),
            ("jobs/a.cpp", "<mpi.h>", "jobs may not use mpi.h"),
            ("src/sonar/a.cpp", '"base/error.hpp"', "give the folder sonar its layer"),
        ]:
            with self.subTest(fault):
                finished = self.check({**TREE, name: f"#include {included}"})
                (self.folder / name).unlink()
                self.assertEqual(finished.returncode, 1)
                self.assertIn(fault, finished.stderr)


if __name__ == "__main__":
    unittest.main()
