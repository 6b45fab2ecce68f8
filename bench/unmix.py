"""Times `tessera unmix` on the benchmark scene, and prints one JSON object. Exits 1 if a target is missed.

peer     the whole process beside the NumPy/SciPy chain, taking turns
memory   a scene ten times as large under --memory 256M, beside the plain one
refined  the default extractor beside vca: with all the materials, and with too few, so that it averages
defaults screening and counting: no flags, beside --screen off with the count given
warm     one process that repeats the task, as a campaign's worker does; the target is for a GPU
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import h5py
import numpy as np
import numpy_chain
from harness import DATA, Figures, argument_parser, report, run_timed

LIBRARY = DATA / "hsi/USGS_pruned_10_deg.mat"
LINES, SAMPLES, BANDS, MATERIALS = 512, 614, 224, 23
CHAIN = ["--endmembers", str(MATERIALS), "--extractor", "vca"]
MIN_RATIOS = {"statistics": 2.5, "total": 16}
MAX_GPU_SECONDS = {"statistics": 0.012, "total": 0.035}
STAGES = ["statistics", "endmembers", "abundances", "total"]


@dataclass(frozen=True)
class Bench:
    programs: Path
    library: Path
    folder: Path
    runs: int

    def synthesise(self, name: str, lines: int) -> Path:
        header = self.folder / f"{name}.hdr"
        if not header.exists():
            size = ["--lines", str(lines), "--samples", str(SAMPLES), "--materials", str(MATERIALS)]
            command = [str(self.programs / "tessera"), "synth", "-o", str(header), "--library", str(self.library)]
            subprocess.run([*command, *size, "--quiet"], check=True)
        return header

    def run_process(self, header: Path, *flags: str, chain: list[str] = CHAIN, with_memory: bool = False) -> Figures:
        """From before the process starts until after it has synced its result and exited."""
        result = self.folder / "tessera.h5"
        result.unlink(missing_ok=True)
        command: list[str | Path] = [self.programs / "tessera", "unmix", header, "-o", result, *chain, *flags]
        summary, cost = run_timed(command, with_memory)
        return {**summary["seconds"], **cost, "total": cost["seconds"]}


def medians(runs: list[Figures], keys: list[str]) -> Figures:
    return {key: round(median(run[key] for run in runs), 4) for key in keys}


def beside_peer(bench: Bench) -> Figures:
    header = bench.synthesise("scene", LINES)
    scene = numpy_chain.Scene(header.with_suffix(".img"), LINES, SAMPLES, BANDS, 10000)
    bench.run_process(header)
    ours, theirs = [], []
    for _ in range(bench.runs):
        theirs.append(numpy_chain.unmix(scene, MATERIALS, bench.folder / "peer.h5"))
        # The peer does not sync its result, and our sync must not pay for it.
        os.sync()
        ours.append(bench.run_process(header))
    with h5py.File(bench.folder / "peer.h5") as peer, h5py.File(bench.folder / "tessera.h5") as tessera:
        np.testing.assert_allclose(tessera["covariance"], peer["covariance"], atol=1e-12)
        np.testing.assert_array_equal(tessera["virtual_dimensionality"], peer["virtual_dimensionality"])
        np.testing.assert_array_equal(tessera["selected_bands"][:10], peer["selected_bands"][:10])
    figures = {"tessera": medians(ours, STAGES), "numpy": medians(theirs, STAGES)}
    ratios = {key: round(figures["numpy"][key] / figures["tessera"][key], 2) for key in MIN_RATIOS}
    met = all(ratios[key] >= least for key, least in MIN_RATIOS.items())
    return {**figures, "ratios": ratios, "target": f"ratios >= {MIN_RATIOS}", "met": met}


def bounded_memory(bench: Bench) -> Figures:
    plain, large = bench.synthesise("scene", LINES), bench.synthesise("large", 10 * LINES)
    bounded = ["--memory", "256M"]
    pairs = [
        (bench.run_process(plain), bench.run_process(large, *bounded, with_memory=True)) for _ in range(bench.runs)
    ]
    figures = {name: medians([pair[i] for pair in pairs], STAGES) for i, name in enumerate(["plain", "large"])}
    ratio = figures["large"]["total"] / figures["plain"]["total"]
    resident = max(pair[1]["resident_mb"] for pair in pairs)
    return {
        **figures,
        "ratio": round(ratio, 2),
        "resident_mb": round(resident),
        "target": "ratio <= 12 and resident_mb < 400",
        "met": ratio <= 12 and resident < 400,
    }


def refined(bench: Bench) -> Figures:
    header = bench.synthesise("scene", LINES)
    ratios = {}
    for count in [MATERIALS, MATERIALS // 2]:
        chains = [["--endmembers", str(count), "--extractor", name] for name in ["refined", "vca"]]
        pairs = [[bench.run_process(header, chain=chain)["total"] for chain in chains] for _ in range(bench.runs)]
        ratios[count] = round(median(ours / plain for ours, plain in pairs), 2)
    return {"ratio_by_endmembers": ratios, "target": "each <= 2", "met": max(ratios.values()) <= 2}


def defaults(bench: Bench) -> Figures:
    header = bench.synthesise("scene", LINES)
    chains = {"defaults": [], "plain": ["--screen", "off", "--endmembers", str(MATERIALS)]}
    bench.run_process(header, chain=[])
    with h5py.File(bench.folder / "tessera.h5") as result:
        count = len(result["endmembers"])
    pairs = [[bench.run_process(header, chain=chain) for chain in chains.values()] for _ in range(5 * bench.runs)]
    ratio = median(ours["total"] / plain["total"] for ours, plain in pairs)
    return {
        **{name: medians([pair[i] for pair in pairs], STAGES) for i, name in enumerate(chains)},
        "count": count,
        "ratio": round(ratio, 3),
        "target": f"ratio < 1.15 and count within 1 of {MATERIALS}",
        "met": ratio < 1.15 and abs(count - MATERIALS) <= 1,
    }


def warm(bench: Bench) -> Figures:
    header = bench.synthesise("scene", LINES)
    command = [str(bench.programs / "tessera-repeat"), "unmix", str(header), "-o", str(bench.folder / "warm.h5")]
    output = subprocess.check_output([*command, *CHAIN, "--overwrite", "--runs", str(2 + 4 * bench.runs)])
    runs = [json.loads(line) for line in output.splitlines()][2:]
    figures = medians(runs, ["seconds_to_close", "seconds_to_sync"])
    stages = medians([run["seconds"] for run in runs], STAGES)
    judged = {"statistics": stages["statistics"], "total": figures["seconds_to_close"]}
    met = all(judged[key] <= most for key, most in MAX_GPU_SECONDS.items())
    return {
        "device": runs[0]["device"],
        **figures,
        "seconds": stages,
        "busy_seconds": medians([run["busy_seconds"] for run in runs], list(runs[0]["busy_seconds"])),
        "cold_process": medians([bench.run_process(header) for _ in range(bench.runs)], ["startup", *STAGES]),
        "target": f"on a GPU, to the closed result: seconds <= {MAX_GPU_SECONDS}",
        "met": met if runs[0]["backend"] == "cuda" else None,
    }


BENCHMARKS: dict[str, Callable[[Bench], Figures]] = {
    "peer": beside_peer,
    "memory": bounded_memory,
    "refined": refined,
    "defaults": defaults,
    "warm": warm,
}


def main() -> int:
    parser = argument_parser(__doc__, list(BENCHMARKS), default=["peer", "memory", "refined", "defaults"])
    parser.add_argument("--library", type=Path, default=LIBRARY)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        bench = Bench(arguments.programs, arguments.library, Path(folder), arguments.runs)
        return report(arguments.programs, {name: BENCHMARKS[name](bench) for name in arguments.only})


if __name__ == "__main__":
    sys.exit(main())
