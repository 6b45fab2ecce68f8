"""Makes wheels that carry their libraries, from a finished build on Debian:  wheels.py BUILD FOLDER [PART...]

The parts are main, gdal, mcu and video; by default all that were built. Nothing of Tessera is compiled again.
"""

import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from scikit_build_core.build import prepare_metadata_for_build_wheel

ROOT = Path(__file__).resolve().parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
MODULES = {
    "gdal": "GeoTIFF and other rasters, through GDAL, some of whose drivers are under the GPL",
    "mcu": "the microcontroller's emulator, through Unicorn, which is under the GPL",
    "video": "video, through FFmpeg, which is under the GPL",
}
# These stay the system's own.
NOT_CARRIED = {"libc6", "libgcc-s1", "libstdc++6", "zlib1g"}
# auditwheel takes these for granted, as on a desktop. A server or a container may lack them.
DESKTOP_LIBRARIES = re.compile(r"lib(GL|ICE|SM|X11|Xext|Xrender|expat|g(lib|object|thread)-2\.0)\.so\.\d+")


def output_of(*command: str | Path, variables: dict[str, str] | None = None) -> str:
    finished = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **(variables or {})})
    if finished.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))}\n{finished.stdout}{finished.stderr}")
    return finished.stdout


def libraries_of(binaries: list[Path], first_folder: Path) -> set[Path]:
    listing = output_of("ldd", *binaries, variables={"LD_LIBRARY_PATH": str(first_folder)})
    return {Path(path).resolve() for path in re.findall(r"=> (/.*) \(0x", listing)}


def add_notices(files: set[Path], folder: Path) -> None:
    """The terms of each Debian package that the wheel draws on, and where its source is to be had."""
    # dpkg knows some libraries under /lib, and others under /usr/lib.
    patterns = ["*" + str(path).removeprefix("/usr") for path in files if path.is_relative_to("/usr")]
    packages = {line.partition(":")[0] for line in output_of("dpkg-query", "-S", *patterns).splitlines()} - NOT_CARRIED
    folder.mkdir(parents=True)
    for package in packages:
        shutil.copy(f"/usr/share/doc/{package}/copyright", folder / package)
    sources = output_of("dpkg-query", "-W", "-f=${Package}: ${source:Package}=${source:Version}\n", *sorted(packages))
    (folder / "SOURCES").write_text(f"Debian's packages, each with what `apt-get source` takes for it:\n{sources}")


def add_metadata(tree: Path, part: str) -> Path:
    python = f"cp{sys.version_info.major}{sys.version_info.minor}"
    if part == "main":
        folder = tree / str(prepare_metadata_for_build_wheel(str(tree)))
        data = folder.with_suffix(".data")
        data.mkdir()
        script = (tree / "scripts").rename(data / "scripts") / "tessera"
        # Installers put their own interpreter there.
        script.write_text("#!python\n" + script.read_text().partition("\n")[2])
    else:
        name, version = f"{PROJECT['name']}-{part}", PROJECT["version"]
        folder = tree / f"{name.replace('-', '_')}-{version}.dist-info"
        folder.mkdir()
        (folder / "METADATA").write_text(
            f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            f"Summary: Tessera's module for {MODULES[part]}\nRequires-Dist: {PROJECT['name']}=={version}\n"
        )
    tag = f"{python}-{python}" if part == "main" else "py3-none"
    # auditwheel would name a later glibc: the one that Debian's Kokkos asks for, and gets from its own shim.
    system = f"manylinux_{platform.libc_ver()[1].replace('.', '_')}_{platform.machine()}"
    (folder / "WHEEL").write_text(
        f"Wheel-Version: 1.0\nGenerator: tessera\nRoot-Is-Purelib: false\nTag: {tag}-{system}\n"
    )
    return folder


def make_wheel(build: Path, part: str, folder: Path, work: Path) -> None:
    tree, stand_ins = work / "tree", work / "stand-ins"
    component = "python" if part == "main" else f"python-{part}"
    output_of("cmake", "--install", build, "--component", component, "--prefix", tree, "--strip")
    stand_ins.mkdir()
    source = Path(__file__).with_name("no_jbig.c")
    output_of("cc", "-shared", "-fPIC", "-Wl,-soname,libjbig.so.0", source, "-o", stand_ins / "libjbig.so.0")

    built = [build / f"tessera-{part}.so"] if part in MODULES else [build / "tessera"]
    carried = libraries_of(built, stand_ins)
    if part == "gdal":
        shutil.copytree("/usr/share/gdal", tree / "tessera/gdal-data")
        shutil.copy(projections := Path("/usr/share/proj/proj.db"), tree / "tessera/gdal-data")
        carried |= {projections, Path("/usr/share/gdal/header.dxf")}
    metadata = add_metadata(tree, part)
    add_notices(carried, metadata / "licenses/libraries")
    libraries = tree / f"{metadata.name.partition('-')[0]}.libs"
    for path in carried:
        if soname := DESKTOP_LIBRARIES.match(path.name):
            libraries.mkdir(exist_ok=True)
            shutil.copy(path, libraries / soname[0])

    output_of(sys.executable, "-m", "wheel", "pack", tree, "--dest-dir", work)
    # An installed tree no longer names a Kokkos of the checkout.
    kokkos = {str(path.parent) for path in carried if "kokkos" in path.name}
    variables = {
        "LD_LIBRARY_PATH": ":".join([str(stand_ins), *kokkos]),
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    }
    output_of(
        sys.executable,
        "-m",
        "auditwheel",
        "repair",
        "--no-update-tags",
        *work.glob("*.whl"),
        "-w",
        work / "done",
        variables=variables,
    )
    (wheel,) = (work / "done").iterdir()
    print(f"Wheel: {folder / wheel.name} ({wheel.stat().st_size / 1e6:.0f} MB)")
    shutil.move(wheel, folder / wheel.name)


def main(build: Path, folder: Path, parts: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(ROOT)
    for part in parts or ["main", *(name for name in MODULES if (build / f"tessera-{name}.so").exists())]:
        with tempfile.TemporaryDirectory() as work:
            make_wheel(build, part, folder, Path(work))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), sys.argv[3:])
