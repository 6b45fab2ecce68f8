"""cmake/debian-kokkos, with a stand-in for apt that serves a Kokkos which will not do."""

import os
import subprocess
import unittest

from runs import ROOT, InFolder

APT_GET = """#!/bin/sh
case "$*" in
  indextargets*) echo "$MIRROR" ;;
  *download*) cp "$PACKAGE" . ;;
esac
"""
CONFIGURATION = """set(Kokkos_VERSION {version})
set(Kokkos_ENABLE_OPENMP ON)
add_library(Kokkos::kokkos INTERFACE IMPORTED)
set_target_properties(Kokkos::kokkos PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "/usr/include/kokkos")
"""


class UnusableKokkos(InFolder):
    def put(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)

    def refusal(self, version, mirror="file:///mirror"):
        lib = "package/usr/lib/" + subprocess.check_output(["g++", "-print-multiarch"], text=True).strip()
        self.put(f"{lib}/cmake/Kokkos/KokkosConfig.cmake", CONFIGURATION.format(version=version))
        self.put("package/usr/include/kokkos/Kokkos_Core.hpp", "#include <header_of_a_later_compiler>\n")
        self.put("package/DEBIAN/control", "Package: libkokkos-dev\nVersion: 1\nArchitecture: all\n")
        self.put("bin/apt-get", APT_GET)
        self.put("bin/apt-cache", "#!/bin/sh\necho 'Depends: libkokkos9.0'\n")
        for command in [f"g++ -shared -x c++ /dev/null -o {lib}/libkokkoscore.so", "dpkg-deb -b package kokkos.deb"]:
            subprocess.run(command.split(), cwd=self.folder, check=True, capture_output=True)
        stand_in = {
            "PATH": f"{self.folder}/bin:{os.environ['PATH']}",
            "MIRROR": mirror,
            "PACKAGE": str(self.folder / "kokkos.deb"),
        }
        command = [ROOT / "cmake/debian-kokkos", self.folder / "prefix"]
        finished = subprocess.run(command, env=os.environ | stand_in, capture_output=True, text=True)
        self.assertNotEqual(finished.returncode, 0)
        self.assertIn("export Kokkos_ROOT=", finished.stderr)
        self.assertFalse((self.folder / "prefix").exists(), "the next build would find it")
        return " ".join(finished.stderr.split())

    def test_one_that_is_too_old(self):
        self.assertIn("needs Kokkos 4.7 or later", self.refusal("3.4.1"))

    def test_one_that_this_compiler_cannot_use(self):
        self.assertIn("header_of_a_later_compiler", self.refusal("9.0.0"))

    def test_no_mirror(self):
        self.assertIn("apt-get update", self.refusal("9.0.0", mirror=""))


if __name__ == "__main__":
    unittest.main()
