"""What the benchmarks share: their options, their data, timed processes, and the report."""

import argparse
import json
import os
import subprocess
import tarfile
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("TESSERA_DATA", ROOT.parent / "shared/data"))

Figures = dict[str, Any]


def argument_parser(about: str | None, names: list[str], default: list[str] | None = None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=about, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=names, default=default or names)
    parser.add_argument("--programs", type=Path, default=ROOT / "build", help="the folder that holds tessera")
    parser.add_argument("--folder", type=Path, help="where inputs and results go")
    return parser


def unpack_data(pattern: str, folder: Path) -> Path:
    archives = sorted(DATA.glob(pattern))
    if not archives:
        raise FileNotFoundError(DATA / pattern)
    for archive in archives:
        with tarfile.open(archive) as files:
            files.extractall(folder)
    return folder


def run_timed(command: Sequence[str | Path], with_memory: bool = False) -> tuple[Figures, Figures]:
    """What the command reports under --json, and what the whole process cost."""
    with tempfile.NamedTemporaryFile("r") as usage:
        # A child of this interpreter would inherit its peak memory; one of GNU time does not.
        timer = ["/usr/bin/time", "--format=%M", f"--output={usage.name}"] if with_memory else []
        start = time.perf_counter()
        output = subprocess.check_output([*timer, *command, "--json"])
        cost = {"seconds": round(time.perf_counter() - start, 4)}
        if with_memory:
            cost["resident_mb"] = round(int(usage.read()) * 1024 / 1e6)
    return json.loads(output), cost


def cores() -> int:
    return len(os.sched_getaffinity(0))


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def machine(programs: Path) -> Figures:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    flags = {flag for line in lines if line.startswith("flags") for flag in line.split()}
    return {
        "version": subprocess.check_output([programs / "tessera", "--version"], text=True).strip(),
        "cpu": next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), "unknown"),
        "cores": cores(),
        "vectors": "avx512" if "avx512bw" in flags else "avx2" if "avx2" in flags else "other",
    }


def report(programs: Path, figures: dict[str, Figures]) -> int:
    """Prints the figures with the machine's. Returns the exit code: 1 if a target was missed."""
    print(json.dumps({**machine(programs), **figures}, indent=2))
    return 1 if any(result["met"] is False for result in figures.values()) else 0
