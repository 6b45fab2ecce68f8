"""Runs the tests of the Highway kernels for aarch64 under qemu-user:  run.py BUILD KOKKOS_SOURCE FOLDER [TEST_FLAG...]

It repeats the compile commands of BUILD, a configured CPU build, with the cross compiler. FOLDER keeps what it makes,
so empty it after a header changes. Needs g++-aarch64-linux-gnu and qemu-user.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

COMPILER = "aarch64-linux-gnu-g++"
PACKAGES = [
    "libhwy-dev",
    "libgtest-dev",
    "libgmock-dev",
    "libfmt-dev",
    "libxxhash-dev",
    "libopenblas-openmp-dev",
    "libgfortran5",
]
PACKAGES += ["libhwy1", "libfmt9", "libxxhash0", "libopenblas0-openmp"]
LIBRARIES = ["kokkoscore", "gmock_main", "gmock", "gtest", "hwy", "fmt", "xxhash", "openblas"]
TARGETS = r"tessera_(base|backend|device|kernels|simd|core|test_support)\.dir/(?!units/(ipu|mcu)\.)"
TESTS = [
    "tests/stereo/kernels_test.cpp",
    "tests/hsi/statistics_test.cpp",
    "tests/dpm/kernels_test.cpp",
    "tests/faces/kernels_test.cpp",
    "tests/nn/networks_test.cpp",
    "tests/hsi/abundances_test.cpp",
    "tests/hsi/endmembers_test.cpp",
]
ROOT = Path(__file__).resolve().parents[2]


def run(*command, folder=None):
    subprocess.run([str(word) for word in command], cwd=folder, check=True)


def unpack_packages(folder):
    """Debian's arm64 builds, with lists of their own, so that the system stays as it is."""
    (folder / "apt/lists/partial").mkdir(parents=True, exist_ok=True)
    options = ["APT::Architecture=arm64", "APT::Architectures=arm64", f"Dir::State::Lists={folder}/apt/lists"]
    apt = ["apt-get", "-qq", *(f"-o{option}" for option in [*options, f"Dir::Cache={folder}/apt"])]
    run(*apt, "update")
    run(*apt, "download", *PACKAGES, folder=folder / "apt")
    for package in (folder / "apt").glob("*.deb"):
        run("dpkg", "-x", package, folder)


def build_kokkos(source, folder):
    settings = ["CMAKE_SYSTEM_NAME=Linux", "CMAKE_SYSTEM_PROCESSOR=aarch64", f"CMAKE_CXX_COMPILER={COMPILER}"]
    settings += ["CMAKE_BUILD_TYPE=None", "CMAKE_CXX_STANDARD=20", "Kokkos_ENABLE_OPENMP=ON"]
    settings += [f"CMAKE_INSTALL_PREFIX={folder}/kokkos", "CMAKE_INSTALL_LIBDIR=lib"]
    run("cmake", "-S", source, "-B", folder / "kokkos-build", "--log-level=ERROR", *(f"-D{one}" for one in settings))
    run("cmake", "--build", folder / "kokkos-build", "--target", "install", "-j", os.cpu_count(), "--", "-s")


def compile_like(entry, source, folder):
    source = Path(entry["directory"], source)
    output = folder / "objects" / f"{source.parts[-3]}-{source.parts[-2]}-{source.stem}.o"
    if output.exists() and output.stat().st_mtime > source.stat().st_mtime:
        return output
    command = re.sub(r" -isystem \S*kokkos\S*| -m\S+| -o \S+ -c \S+$", "", entry["command"])
    flags = [*shlex.split(command)[1:], "-isystem", folder / "kokkos/include", "-isystem", folder / "usr/include"]
    # Only the Highway kernels are under test, and the rest is quicker to compile so.
    flags += [] if "_simd" in source.name or "-O0" in flags else ["-O1", "-Wno-error"]
    run(COMPILER, *flags, "-ffunction-sections", "-c", source, "-o", output, folder=entry["directory"])
    return output


def main(build, kokkos_source, folder, test_flags):
    if not (folder / "usr").exists():
        unpack_packages(folder)
    if not (folder / "kokkos").exists():
        build_kokkos(kokkos_source, folder)
    (folder / "objects").mkdir(exist_ok=True)
    entries = json.loads((build / "compile_commands.json").read_text())
    jobs = [(entry, entry["file"]) for entry in entries if re.search(TARGETS, entry["command"])]
    units = [entry for entry in entries if entry["file"].endswith("_tests.cpp")]
    jobs += [(next(unit for unit in units if test in Path(unit["file"]).read_text()), ROOT / test) for test in TESTS]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        builds = [pool.submit(compile_like, *job, folder) for job in jobs]
    objects = [build.result() for build in builds]

    places = [folder / "kokkos/lib", folder / "usr/lib/aarch64-linux-gnu"]
    places.append(places[-1] / "openblas-openmp")
    linking = [f"{flag}{place}" for place in places for flag in ["-L", "-Wl,-rpath,"]]
    # These tests call neither MPI nor the readers of files, which are left out.
    linking += ["-no-pie", "-fopenmp", "-Wl,--disable-new-dtags,--gc-sections,--unresolved-symbols=ignore-all"]
    run(COMPILER, *objects, *linking, *(f"-l{name}" for name in LIBRARIES), "-o", folder / "tests")
    emulator = ["qemu-aarch64", "-cpu", "neoverse-n1", "-L", "/usr/aarch64-linux-gnu", "-E", "OMP_WAIT_POLICY=passive"]
    return subprocess.run([*emulator, folder / "tests", *test_flags]).returncode


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    sys.exit(main(*(Path(name).resolve() for name in sys.argv[1:4]), sys.argv[4:]))
