"""What the Python tests share."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("TESSERA_DATA", ROOT.parent / "shared/data"))
# Each MPI rejects the others' flags, but ignores their variables. After a rank exits with an error, Open MPI would wait
# a second for ranks that have left.
MPIRUN = [
    "env",
    "OMPI_ALLOW_RUN_AS_ROOT=1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
    "OMPI_MCA_rmaps_base_oversubscribe=1",
    "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
    "OMPI_MCA_odls_base_sigkill_timeout=0",
    *["mpirun", "--bind-to", "none"],
]
needs_data = unittest.skipUnless(DATA.is_dir() or "CI" in os.environ, "TESSERA_DATA does not name the data folder")


class InFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def call(self, *arguments):
        command = [os.environ["TESSERA_PROGRAM"], *map(str, arguments)]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True)

    def succeed(self, *arguments, code=0):
        """What the command prints under --json."""
        finished = self.call(*arguments, "--json")
        self.assertEqual(finished.returncode, code, finished.stderr)
        return json.loads(finished.stdout)

    def refusal(self, *arguments):
        finished = self.call(*arguments)
        self.assertEqual(finished.returncode, 2, finished.stderr)
        return finished.stderr
