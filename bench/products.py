"""Times transform, anomalies and targets, and prints one JSON object. Exits 1 if a target is missed.

peer     the whole process beside Spectral Python on the benchmark scene, taking turns; the answers must agree
local    local RX likewise, on a real scene, of which the peer scores only a corner
memory   a scene ten times as large under --memory 256M
scenes   benchmark scenes through one worker of a campaign, to tmpfs; the target is for a GPU
"""

import csv
import json
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import h5py
import numpy as np
import scipy.io
import spectral
from harness import DATA, Figures, argument_parser, report, run_timed
from numpy.typing import NDArray
from unmix import LIBRARY, LINES, Bench

from campaign import TMPFS

COMPONENTS, TARGETS = 20, 16
WINDOWS, PEER_SIDE = (5, 21), 32
MIN_RATIOS = {"rx": 5, "mnf": 5, "ace": 40, "local": 30}
SCENES, WARM_UP_SCENES, MAX_GPU_MS = 40, 5, 15

Array = NDArray[Any]


def write_targets(bench: Bench) -> Path:
    path = bench.folder / "targets.npy"
    np.save(path, scipy.io.loadmat(bench.library)["B"].T[:TARGETS])
    return path


def workloads(bench: Bench) -> dict[str, tuple[str, dict[str, Any]]]:
    return {
        "rx": ("anomalies", {}),
        "mnf": ("transform", {"components": COMPONENTS}),
        "ace": ("targets", {"spectra": str(write_targets(bench))}),
    }


def run_process(bench: Bench, job: str, cube: Path, parameters: dict[str, Any], with_memory: bool = False) -> Figures:
    """From before the process starts until after it has synced its result and exited."""
    result = bench.folder / "tessera.h5"
    result.unlink(missing_ok=True)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in parameters.items()]
    return run_timed([bench.programs / "tessera", job, cube, "-o", result, "--quiet", *flags], with_memory)[1]


def stored(bench: Bench, name: str) -> Array:
    with h5py.File(bench.folder / "tessera.h5") as result:
        return np.asarray(result[name])


def peer_product(name: str, image: Array, targets: Array) -> Array:
    """(line, sample), or (line, sample, plane)"""
    if name == "rx":
        return np.asarray(spectral.rx(image))
    if name == "ace":
        return np.asarray(spectral.ace(image, list(targets)))
    noise = spectral.noise_from_diffs(image, direction="right")
    return np.asarray(spectral.mnf(spectral.calc_stats(image), noise).reduce(image, num=COMPONENTS))


def timed(work: Callable[..., Array], *arguments: Any) -> tuple[Array, float]:
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def difference(ours: Array, theirs: Array) -> float:
    """As a share of the largest value. A component's sign is arbitrary."""
    planes = ours if ours.ndim == 2 else ours.transpose(1, 2, 0)
    return float(f"{np.abs(np.abs(planes) - np.abs(theirs)).max() / np.abs(theirs).max():.2g}")


def beside_peer(bench: Bench) -> Figures:
    header = bench.synthesise("scene", LINES)
    targets = np.load(write_targets(bench))

    def run_peer(name: str) -> Array:
        return peer_product(name, spectral.open_image(str(header)).load(), targets)

    figures: Figures = {}
    for name, (job, parameters) in workloads(bench).items():
        run_process(bench, job, header, parameters)
        ours, theirs = [], []
        for _ in range(bench.runs):
            answer, seconds = timed(run_peer, name)
            theirs.append(seconds)
            ours += [run_process(bench, job, header, parameters)["seconds"] for _ in range(3)]
        figures[name] = {
            "tessera": median(ours),
            "spectral_python": round(median(theirs), 3),
            "ratio": round(median(theirs) / median(ours), 1),
            "difference": difference(stored(bench, "components" if name == "mnf" else "score"), answer),
        }
    # The peer holds the cube and its mean in single precision.
    met = all(row["ratio"] >= MIN_RATIOS[name] and row["difference"] < 1e-2 for name, row in figures.items())
    return {**figures, "target": f"ratios >= {MIN_RATIOS}", "met": met}


def local(bench: Bench) -> Figures:
    path = DATA / "hsi/targets/abu-airport-2.mat"
    cube = scipy.io.loadmat(path)["data"].astype(np.float64, order="C")
    parameters = {"window_sizes": "{},{}".format(*WINDOWS)}
    ours, theirs = [], []
    for _ in range(bench.runs):
        answer, seconds = timed(lambda: spectral.rx(cube[:PEER_SIDE, :PEER_SIDE], window=WINDOWS))
        theirs.append(seconds / answer.size)
        ours.append(run_process(bench, "anomalies", path, parameters)["seconds"] / cube[..., 0].size)
    run_process(bench, "anomalies", path, parameters | {"window": f"0,0,{PEER_SIDE},{PEER_SIDE}"})
    ratio, apart = median(theirs) / median(ours), difference(stored(bench, "score"), answer)
    return {
        "tessera_us_a_pixel": round(1e6 * median(ours), 1),
        "spectral_python_us_a_pixel": round(1e6 * median(theirs)),
        "ratio": round(ratio, 1),
        "difference": apart,
        "target": f"ratio >= {MIN_RATIOS['local']} and difference < 1e-5",
        "met": ratio >= MIN_RATIOS["local"] and apart < 1e-5,
    }


def bounded_memory(bench: Bench) -> Figures:
    large = bench.synthesise("large", 10 * LINES)
    figures = {
        name: run_process(bench, job, large, parameters | {"memory": "256M"}, with_memory=True)
        for name, (job, parameters) in workloads(bench).items()
    }
    met = all(cost["resident_mb"] < 400 for cost in figures.values())
    return {**figures, "target": "resident_mb < 400", "met": met}


def scenes(bench: Bench) -> Figures:
    header = bench.synthesise("scene", LINES)
    (bench.folder / "archive").mkdir()
    for number in range(SCENES):
        for suffix in [".hdr", ".img"]:
            shutil.copyfile(header.with_suffix(suffix), bench.folder / f"archive/scene-{number}{suffix}")
    # The copies must not still be on their way to the disk.
    os.sync()
    figures: Figures = {}
    work = workloads(bench)
    # Several of the targets are materials of the scene, and make some 23,000 regions. As a rule, targets are rare.
    work["ace_with_few_regions"] = ("targets", work["ace"][1] | {"threshold": 0.9})
    for name, (job, parameters) in work.items():
        with tempfile.TemporaryDirectory(dir=TMPFS) as folder:
            output, campaign = Path(folder) / "results", bench.folder / "campaign.toml"
            keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in parameters.items())
            campaign.write_text(f'job = "{job}"\ninputs = "archive/*.hdr"\noutput = "{output}"\n[parameters]\n{keys}')
            run_timed([bench.programs / "tessera", "run", campaign, "--quiet"])
            ends = sorted(result.stat().st_mtime for result in output.glob("*/*.h5"))
            assert len(ends) == SCENES
            with (output / "summary.csv").open() as table:
                rows = list(csv.DictReader(table))
        stages = [key for key in rows[0] if "seconds." in key]
        figures[name] = {
            "ms_a_scene": round(1e3 * (ends[-1] - ends[WARM_UP_SCENES - 1]) / (SCENES - WARM_UP_SCENES), 1),
            "median_ms": {key: round(1e3 * median(float(row[key]) for row in rows), 1) for key in stages},
        }
    met = all(row["ms_a_scene"] <= MAX_GPU_MS for row in figures.values())
    return {
        "device": rows[0]["device"],
        **figures,
        "target": f"ms_a_scene <= {MAX_GPU_MS} on a GPU",
        "met": met if rows[0]["backend"] == "cuda" else None,
    }


BENCHMARKS: dict[str, Callable[[Bench], Figures]] = {
    "peer": beside_peer,
    "local": local,
    "memory": bounded_memory,
    "scenes": scenes,
}


def main() -> int:
    parser = argument_parser(__doc__, list(BENCHMARKS), default=["peer", "local", "memory"])
    parser.add_argument("--library", type=Path, default=LIBRARY)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    spectral.settings.show_progress = False
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        bench = Bench(arguments.programs, arguments.library, Path(folder), arguments.runs)
        return report(arguments.programs, {name: BENCHMARKS[name](bench) for name in arguments.only})


if __name__ == "__main__":
    sys.exit(main())
