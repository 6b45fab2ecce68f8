"""The main wheel of `./bootstrap package`, once it is installed."""

import os
import subprocess
import sys
import tomllib
import unittest
from pathlib import Path

import tessera
from checks import InPython
from runs import ROOT

BUILD = Path(os.environ["TESSERA_PROGRAM"]).parent
PACKAGER = os.environ.get("TESSERA_PACKAGER", ROOT / ".deps/python-build/bin/python")


class Wheel(InPython):
    def output_of(self, *command):
        finished = subprocess.run(command, capture_output=True, text=True)
        self.assertEqual(finished.returncode, 0, finished.stdout + finished.stderr)
        return finished.stdout

    def test_its_version_is_the_programs(self):
        project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
        self.assertEqual(project["version"], tessera.__version__.partition("+")[0])
        for name, needs in project["optional-dependencies"].items():
            self.assertEqual(needs, [f"tessera-imaging-{name}=={project['version']}"])

    @unittest.skipUnless(tessera.backend == "openmp" and os.path.exists(PACKAGER), "needs ./bootstrap's CPU build")
    def test_it_carries_its_libraries_and_the_command(self):
        self.output_of(PACKAGER, "-I", ROOT / "python/packaging/wheels.py", BUILD, "wheels", "main")
        self.output_of(sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", "own")
        python = str(self.folder / "own/bin/python")
        self.output_of(python, "-I", "-m", "pip", "install", "--no-index", "--no-deps", *Path("wheels").iterdir())
        (package,) = self.folder.glob("own/lib/*/site-packages/tessera")

        listing = self.output_of("ldd", package / "tessera", *package.glob("*.so"))
        outside = {
            line.split()[0].partition(".")[0] for line in listing.splitlines() if "=>" in line and "/own/" not in line
        }
        self.assertLessEqual(outside, {"libc", "libm", "libmvec", "libresolv", "libgcc_s", "libstdc++", "libz"})
        # The only library under the GPL that the program's own bring with them.
        (jbig,) = package.parent.glob("tessera_imaging.libs/libjbig*")
        self.assertIn(b"this build reads no JBIG", jbig.read_bytes())
        self.assertEqual(list(package.glob("tessera-*")), [])

        self.output_of("own/bin/tessera", *["synth", "-o", "scene.hdr", "--lines", "20", "--samples", "20"])
        self.succeed("unmix", "scene.hdr", "-o", "command.h5")
        use = "import tessera; tessera.unmix('scene.hdr', output='wheel.h5'); print(tessera.__file__)"
        self.assertIn(str(package), self.output_of(python, "-I", "-c", use))
        self.assert_same(tessera.open("wheel.h5"), "command.h5")


if __name__ == "__main__":
    unittest.main()
