"""Times `tessera cover` with the Berlin library on 1,280 x 1,242 pixels, and prints one JSON object.

peer     MESMA's whole process, beside PyPI's mesma on a sample of the pixels and the same cores
others   MESMA with three classes and with 3,000 spectra, and Monte Carlo cover, on a part of the scene
warm     one process that repeats the task, as a campaign's worker does; the target is for a GPU

Exits 1 if a target is missed.
"""

import csv
import json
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
from numpy.typing import NDArray

LIBRARY = DATA / "hsi/libraries/library_berlin.sli"
BERLIN = ["--library", str(LIBRARY), "--classes", f"{LIBRARY.with_suffix('.csv')}:level_3"]
LINES, SAMPLES, BANDS, SCALE = 1280, 1242, 177, 10000
DISTINCT_LINES, PEER_LINES = 16, 2
MIN_RATIO, MAX_GPU_SECONDS = 500, 0.2


def berlin() -> tuple[NDArray[np.float64], list[str]]:
    with LIBRARY.with_suffix(".csv").open() as table:
        classes = [row["level_3"] for row in csv.DictReader(table)]
    return np.fromfile(LIBRARY, "<f8").reshape(-1, BANDS) / SCALE, classes


def mixed_lines() -> NDArray[np.int16]:
    """(line, band, sample) mixtures of three spectra and shade. Unrelated neighbours slow MESMA most."""
    random, (spectra, _) = np.random.default_rng(0), berlin()
    shape = (DISTINCT_LINES, SAMPLES)
    fractions = random.dirichlet([2, 1, 0.2], shape) * random.uniform(0.6, 1, (*shape, 1))
    pixels = np.einsum("lsk,lskb->lbs", fractions, spectra[random.integers(len(spectra), size=(*shape, 3))])
    return np.asarray(np.rint(SCALE * (pixels + random.normal(0, 0.002, pixels.shape))), np.int16)


@dataclass(frozen=True)
class Bench:
    programs: Path
    folder: Path
    runs: int

    def scene(self, lines: int) -> Path:
        header = self.folder / f"{lines}.hdr"
        if not header.exists():
            np.resize(mixed_lines(), (lines, BANDS, SAMPLES)).tofile(header.with_suffix(".img"))
            header.write_text(
                f"ENVI\nlines = {lines}\nsamples = {SAMPLES}\nbands = {BANDS}\ndata type = 2\ninterleave = bil\n"
                f"byte order = 0\nreflectance scale factor = {SCALE}\n"
            )
        return header

    def run_process(self, lines: int, *flags: str) -> tuple[Figures, Figures]:
        result = self.folder / "cover.h5"
        result.unlink(missing_ok=True)
        return run_timed([self.programs / "tessera", "cover", self.scene(lines), "-o", result, *flags])


def beside_peer(bench: Bench) -> Figures:
    from mesma.core.mesma import MesmaCore, MesmaModels

    spectra, classes = berlin()
    models = MesmaModels()
    models.setup(classes)
    table = models.return_look_up_table()
    sample = mixed_lines()[:PEER_LINES].transpose(1, 0, 2) / SCALE
    start = time.perf_counter()
    theirs = MesmaCore(cores()).execute(sample, spectra.T, table, models.em_per_class, log=lambda *_, **__: None)[0]
    peer_seconds = (time.perf_counter() - start) * LINES / PEER_LINES

    runs = [bench.run_process(LINES, *BERLIN) for _ in range(bench.runs)]
    with h5py.File(bench.folder / "cover.h5") as result:
        agree = np.all(result["model"][:, :PEER_LINES] == theirs, axis=0).mean()
    seconds = median(cost["seconds"] for _, cost in runs)
    return {
        "seconds": seconds,
        "stages": runs[-1][0]["seconds"],
        "modelled_percent": runs[-1][0]["modelled_percent"],
        "peer_seconds": round(peer_seconds),
        "same_models_percent": round(100 * agree, 2),
        "ratio": round(peer_seconds / seconds),
        "target": f"ratio >= {MIN_RATIO}",
        "met": peer_seconds / seconds >= MIN_RATIO,
    }


def others(bench: Bench) -> Figures:
    spectra, classes = berlin()
    tilts = 1 + np.random.default_rng(0).normal(0, 0.1, (40, len(spectra), 1)) * np.linspace(-1, 1, BANDS)
    np.save(bench.folder / "large.npy", (tilts * spectra).reshape(-1, BANDS))
    (bench.folder / "large.txt").write_text("\n".join(classes * len(tilts)))
    large = ["--library", str(bench.folder / "large.npy"), "--classes", str(bench.folder / "large.txt")]
    cases = {
        "three classes": (DISTINCT_LINES, [*BERLIN, "--max-classes", "3"]),
        "3000 spectra": (2, large),
        "monte-carlo": (DISTINCT_LINES, [*BERLIN, "--method", "monte-carlo"]),
        "monte-carlo, 3000 spectra": (DISTINCT_LINES, [*large, "--method", "monte-carlo"]),
    }
    figures: Figures = {"met": None}
    for name, (lines, flags) in cases.items():
        summary, _ = bench.run_process(lines, *flags)
        microseconds = 1e6 * summary["seconds"]["fractions"] / (lines * SAMPLES)
        figures[name] = {"models": summary.get("models"), "microseconds_per_pixel": round(microseconds, 2)}
    return figures


def warm(bench: Bench) -> Figures:
    command = [bench.programs / "tessera-repeat", "cover", bench.scene(LINES), "-o", bench.folder / "warm.h5", *BERLIN]
    output = subprocess.check_output([*map(str, command), "--runs", str(2 + 2 * bench.runs)])
    runs = [json.loads(line) for line in output.splitlines()][2:]
    seconds = median(run["seconds_to_close"] for run in runs)
    return {
        "device": runs[0]["device"],
        "seconds_to_close": round(seconds, 4),
        "stages": runs[-1]["seconds"],
        "busy_seconds": runs[-1]["busy_seconds"],
        "target": f"on a GPU, seconds_to_close <= {MAX_GPU_SECONDS}",
        "met": seconds <= MAX_GPU_SECONDS if runs[0]["backend"] == "cuda" else None,
    }


BENCHMARKS: dict[str, Callable[[Bench], Figures]] = {"peer": beside_peer, "others": others, "warm": warm}


def main() -> int:
    parser = argument_parser(__doc__, list(BENCHMARKS), default=["peer", "others"])
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        bench = Bench(arguments.programs, Path(folder), arguments.runs)
        return report(arguments.programs, {name: BENCHMARKS[name](bench) for name in arguments.only})


if __name__ == "__main__":
    sys.exit(main())
