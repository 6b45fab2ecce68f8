"""Times `plumes` on a swath of EMIT's size, 1,280 x 1,242 x 285 float32, with its uncertainty.

peer      the whole process beside careful NumPy, within --memory 1G, on the bands of both tables
campaign  a task of a campaign that writes to tmpfs; its target is for a GPU
ranks     lines dealt to two ranks, which add up their moments, beside two processes with half of the columns each
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import h5py
import numpy as np
from harness import DATA, Figures, argument_parser, cores, report, run_timed

LINES, SAMPLES, BANDS = 1280, 1242, 285
METHANE = DATA / "hsi/methane"
TABLES = {"radiances": METHANE / "ch4.hdr", "unit_absorption": METHANE / "ang_ch4_unit_3col_425chan.txt"}
NOISE = METHANE / "emit_noise.txt"
MIN_RATIO = 3
MAX_GPU_SECONDS = 0.15
TASKS = 12


@dataclass
class Bench:
    program: Path
    folder: Path
    tmpfs: Path
    runs: int

    @property
    def scene(self) -> Path:
        header = self.folder / "swath.hdr"
        if not header.exists():
            size = f"--lines {LINES} --samples {SAMPLES} --bands {BANDS} --type float32 --interleave bip".split()
            gas: list[str | Path] = ["--absorption", TABLES["radiances"], "--noise", NOISE, "--plume", "4000"]
            run_timed([self.program, "synth", *size, *gas, "-o", header, "--quiet"])
            os.sync()
        return header

    def command(self, table: Path, result: str) -> list[str | Path]:
        files: list[str | Path] = ["--absorption", table, "--noise", NOISE, "-o", self.folder / result]
        return [self.program, "plumes", self.scene, *files, "--overwrite", "--quiet"]

    def seconds(self, *commands: list[str | Path], **environment: str) -> float:
        """The median time until all of the commands, started together, have ended."""
        times = []
        for _ in range(self.runs):
            start = time.perf_counter()
            processes = [subprocess.Popen(command, env=os.environ | environment) for command in commands]
            if any([process.wait() for process in processes]):
                raise RuntimeError(f"failed: {commands}")
            times.append(time.perf_counter() - start)
        return round(median(times), 3)


def peer(bench: Bench) -> Figures:
    figures: Figures = {}
    ours, theirs = bench.folder / "ours.h5", bench.folder / "theirs.h5"
    for name, table in TABLES.items():
        command = [*bench.command(table, ours.name), "--memory", "1G"]
        summary, cost = run_timed(command, with_memory=Path("/usr/bin/time").exists())
        numpy: list[str | Path] = [sys.executable, Path(__file__).with_name("numpy_plumes.py"), bench.scene, ours]
        figures[name] = {
            "bands": summary["bands_used"],
            "resident_mb": cost.get("resident_mb"),
            "seconds": bench.seconds(command),
            "numpy_seconds": bench.seconds([*numpy, NOISE, theirs, "1"], OPENBLAS_NUM_THREADS="1"),
            "numpy_in_threads_seconds": bench.seconds([*numpy, NOISE, theirs, str(cores())], OPENBLAS_NUM_THREADS="1"),
        }
        with h5py.File(ours) as one, h5py.File(theirs) as other:
            errors = {key: float(np.abs(one[key][()] - other[key][()]).max()) for key in other}
        own = figures[name]
        ratio = min(own["numpy_seconds"], own["numpy_in_threads_seconds"]) / own["seconds"]
        own |= {
            "differences": errors,
            "ratio": round(ratio, 2),
            "met": ratio >= MIN_RATIO and max(errors.values()) <= 1,
        }
    return figures | {"target": f"ratio >= {MIN_RATIO}", "met": all(own["met"] for own in figures.values())}


def campaign(bench: Bench) -> Figures:
    figures: Figures = {}
    for task in range(TASKS):
        for suffix in (".hdr", ".img"):
            (bench.folder / f"copy-{task}{suffix}").hardlink_to(bench.scene.with_suffix(suffix))
    for name, table in TABLES.items():
        settings, output = bench.folder / f"{name}.toml", bench.tmpfs / name
        settings.write_text(
            f'job = "plumes"\ninputs = ["copy-*.hdr"]\noutput = "{output}"\n'
            f'[parameters]\nabsorption = "{table}"\nnoise = "{NOISE}"\n'
        )
        subprocess.run([bench.program, "run", settings, "--quiet"], check=True)
        subprocess.run([bench.program, "summarize", settings], check=True, stdout=subprocess.DEVNULL)
        with (output / "summary.csv").open() as file:
            rows = list(csv.DictReader(file))
        ends = sorted(path.stat().st_mtime for path in output.rglob("*.h5"))[2:]
        stages = {key: round(median(float(row[key]) for row in rows), 4) for key in rows[0] if "seconds." in key}
        figures[name] = {"seconds_a_task": round((ends[-1] - ends[0]) / (len(ends) - 1), 4), **stages}
    is_met = all(own["seconds_a_task"] <= MAX_GPU_SECONDS for own in figures.values())
    return figures | {"device": rows[0]["device"], "met": is_met if rows[0]["backend"] == "cuda" else None}


def ranks(bench: Bench) -> Figures:
    table, half = TABLES["unit_absorption"], SAMPLES // 2
    threads = str(max(1, cores() // 2))
    by_lines: list[str | Path] = ["mpirun", "--bind-to", "none", "-n", "2", *bench.command(table, "lines.h5")]
    by_columns = [[*bench.command(table, f"{x}.h5"), "--window", f"{x},0,{half},{LINES}"] for x in (0, half)]
    return {
        "lines_seconds": bench.seconds(by_lines, OMP_NUM_THREADS=threads),
        "columns_seconds": bench.seconds(*by_columns, OMP_NUM_THREADS=threads),
        "met": None,
    }


def main() -> int:
    benchmarks: dict[str, Callable[[Bench], Figures]] = {"peer": peer, "campaign": campaign, "ranks": ranks}
    parser = argument_parser(__doc__, list(benchmarks))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--tmpfs", type=Path, default=Path("/dev/shm"), help="a folder in memory; it needs 500 MB")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(dir=options.folder) as folder,
        tempfile.TemporaryDirectory(dir=options.tmpfs) as tmp,
    ):
        bench = Bench(options.programs.resolve() / "tessera", Path(folder), Path(tmp), options.runs)
        return report(options.programs, {name: benchmarks[name](bench) for name in options.only})


if __name__ == "__main__":
    sys.exit(main())
