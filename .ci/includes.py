"""Checks that includes run one way, through the layers of docs/architecture.md:  includes.py [ROOT]"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

MACHINE = {"base", "team", "engine", "linalg"}
SUBJECTS = {"hsi", "stereo", "dpm", "faces", "nn"}

# What each folder may include besides itself.
MAY_INCLUDE: dict[str, set[str]] = {
    "base": set(),
    "team": {"base"},
    "engine": {"base", "team"},
    "linalg": {"base", "team"},
    "learn": MACHINE,
    **{subject: MACHINE | {"learn"} for subject in SUBJECTS},
    "faces": MACHINE | {"learn", "dpm"},
    "emulate": {"base", "stereo", "nn"},
    "campaign": {"base", "team", "engine"},
    "slurm": {"base", "team"},
    "io": {"base", "team", "engine", "learn", "campaign", "emulate"} | SUBJECTS,
    "jobs": MACHINE | SUBJECTS | {"learn", "emulate", "campaign", "io"},
    "app": MACHINE | SUBJECTS | {"learn", "emulate", "campaign", "slurm", "io", "jobs"},
    "python": MACHINE | {"io", "jobs", "app"},
}
# These take only a subject's plain data, so none of their includes may lead to the device.
FREE_OF_THE_DEVICE = {"io", "emulate"}
# The folders that may use a library, directly or through a header.
LIBRARY_USERS = {"mpi.h": {"team", "io"}, "nccl.h": {"engine"}, "Kokkos_": SUBJECTS | {"engine"}}

INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]')


def read_includes(root: Path) -> dict[str, list[tuple[int, str]]]:
    """The lines and names of the includes of each source, which goes by the name that includes it."""
    includes = {}
    for top in ("src", "io", "slurm", "jobs", "app", "python"):
        for path in sorted((root / top).rglob("*")):
            if path.suffix in {".cpp", ".hpp", ".inl", ".h"}:
                matches = enumerate(map(INCLUDE.match, path.read_text().splitlines()), 1)
                name = path.relative_to(root).as_posix().removeprefix("src/")
                includes[name] = [(line, match[1]) for line, match in matches if match]
    return includes


def folder_of(name: str) -> str:
    return name.split("/")[0]


def reached_from(name: str, includes: dict[str, list[tuple[int, str]]]) -> list[str]:
    reached = [name]
    for header in reached:
        reached.extend([further for _, further in includes.get(header, []) if further not in reached])
    return reached


def fault_of(folder: str, included: str, includes: dict[str, list[tuple[int, str]]]) -> str | None:
    other = folder_of(included)
    if ".." in included.split("/") or other == "src":
        return "name a header from its layer's folder"
    if (included in includes or other in {"tests", "bench"}) and other not in MAY_INCLUDE[folder] | {folder}:
        return f"{folder} may not include {other}"
    for header in reached_from(included, includes):
        if folder in FREE_OF_THE_DEVICE and (header == "engine/device.hpp" or folder_of(header) == "linalg"):
            return f"{folder} takes only plain data, but this leads to {header}"
        if any(header.startswith(library) and folder not in users for library, users in LIBRARY_USERS.items()):
            return f"{folder} may not use {header}"
    return None


def faults(root: Path) -> Iterator[str]:
    includes = read_includes(root)
    for name, lines in includes.items():
        folder = folder_of(name)
        if folder not in MAY_INCLUDE:
            yield f"{name}: give the folder {folder} its layer in .ci/includes.py"
            continue
        for line, included in lines:
            if fault := fault_of(folder, included, includes):
                yield f"{name}:{line}: {included}: {fault}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1] if len(sys.argv) > 1 else "."))) or None)
