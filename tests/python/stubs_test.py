"""The package's types, as mypy sees them."""

import shutil
import subprocess
import sys
import unittest
from pathlib import Path

import tessera
from checks import InPython

# Under --strict an ignore that is not needed is an error, so each of these lines must be refused.
USE = """
import numpy as np
import tessera
import xarray as xr

maps: xr.Dataset = tessera.unmix(np.ones((4, 4, 9)), endmembers=4, window=(0, 0, 2, 2), screen=False, memory="1G")
cube: xr.DataArray = tessera.open_cube("scene.hdr")
maps = tessera.unmix(cube, endmembers=maps, constraint="nnls")
maps = tessera.Detector("models", threshold=0.5)(np.ones((4, 4)))
done: int = tessera.campaign("archive.toml").run(fail_fast=True)["done"]
tessera.unmix(cube, constraint="fclss")  # type: ignore[arg-type]
tessera.unmix(cube, restarts="many")  # type: ignore[arg-type]
tessera.stereo("left", "right", endmembers=3)  # type: ignore[call-arg]
"""


class Stubs(InPython):
    def check(self, *command):
        finished = subprocess.run([sys.executable, "-B", "-m", *command], capture_output=True, text=True)
        self.assertEqual(finished.returncode, 0, finished.stdout + finished.stderr)

    def test_they_are_strict_and_true(self):
        shutil.copytree(
            Path(tessera.__file__).parent,
            "tessera",
            ignore=shutil.ignore_patterns("tessera", "tessera-*"),
            symlinks=True,
        )
        Path("use.py").write_text(USE)
        # Debian 12 has no stubs for pandas, and parts of its NumPy and xarray have no types.
        settings = "[mypy]\nuntyped_calls_exclude = numpy, xarray\n[mypy-pandas]\nignore_missing_imports = True\n"
        Path("mypy.ini").write_text(settings)
        self.check("mypy", "--strict", "tessera", "use.py")
        self.check("mypy.stubtest", "--mypy-config-file", "mypy.ini", "tessera")


if __name__ == "__main__":
    unittest.main()
