"""What the tests of ranks, hosts and Slurm share."""

import csv
import json
import os
import subprocess
import sys
import unittest
from pathlib import Path

import h5py
import numpy as np
from runs import MPIRUN, InFolder

HERE = Path(__file__).resolve().parent
PROGRAM = os.environ["TESSERA_PROGRAM"]
HANG_SECONDS = 120
UNMIX = ["unmix", "scene.hdr", "--endmembers", 4]


def main_within(*cluster):
    """Starts this script again under the command `cluster`, whose exit code 77 tells CTest of a skipped test."""
    if "WITHIN_CLUSTER" not in os.environ:
        os.environ["WITHIN_CLUSTER"] = "yes"
        os.execv(cluster[0], [*map(str, cluster), sys.executable, "-B", *sys.argv])
    unittest.main()


def datasets_of(path):
    found = {}
    with h5py.File(path) as result:
        result.visititems(lambda name, item: found.update({name: item[()]}) if isinstance(item, h5py.Dataset) else None)
    return found


class WithScene(InFolder):
    def setUp(self):
        super().setUp()
        self.add_scene("scene")

    def add_scene(self, name, seed=0):
        size = ["--lines", 61, "--samples", 40, "--bands", 32, "--materials", 4]
        self.succeed("synth", "-o", f"{name}.hdr", *size, "--seed", seed)

    def shell(self, *command, code=0, **variables):
        """Runs any command, which must end soon, with `code` unless that is None."""
        finished = subprocess.run(
            ["timeout", "--kill-after=5", str(HANG_SECONDS), *map(str, command)],
            cwd=self.folder,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if code is not None:
            logs = "".join(log.read_text() for log in self.folder.glob("**/*.log"))
            self.assertEqual(finished.returncode, code, finished.stdout + finished.stderr + logs)
        return finished

    def on_ranks(self, ranks, *arguments, code=0):
        return self.shell(*MPIRUN, "-n", ranks, PROGRAM, *arguments, code=code)

    def report(self, command, *flags, code=0, **variables):
        """What a command prints of campaign.toml."""
        return json.loads(
            self.shell(PROGRAM, command, "campaign.toml", "--json", *flags, code=code, **variables).stdout
        )

    def write_campaign(self, top="", tables=""):
        text = (
            f"job = 'unmix'\ninputs = ['scene*.hdr']\noutput = 'out'\n{top}\n[parameters]\nendmembers = 4\n{tables}\n"
        )
        (self.folder / "campaign.toml").write_text(text)

    def table(self, name):
        with (self.folder / "out" / name).open(newline="") as file:
            return list(csv.DictReader(file))

    def failing(self, call, after=0):
        """What goes before a rank's command to make that call fail."""
        library = self.folder / "failing.so"
        if not library.exists():
            self.shell("cc", "-shared", "-fPIC", "-o", library, HERE / "failing.c", "-ldl")
        sanitizer = f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0"
        return ["env", f"LD_PRELOAD={library}", sanitizer, f"FAILING_CALL={call}", f"FAILING_AFTER={after}"]

    def assert_same(self, first, second, tolerance=0):
        """Two results hold the same datasets, to the bit unless there is a tolerance."""
        expected, found = datasets_of(self.folder / first), datasets_of(self.folder / second)
        self.assertEqual(list(found), list(expected))
        self.assertTrue(expected)
        for name, values in expected.items():
            if tolerance and np.asarray(values).dtype.kind == "f":
                np.testing.assert_allclose(found[name], values, rtol=tolerance, atol=tolerance, err_msg=name)
            else:
                np.testing.assert_array_equal(found[name], values, err_msg=name)
