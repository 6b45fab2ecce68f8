"""Times `tessera unmix` on the benchmark scene, and prints one JSON object. Exits 1 if a target is missed.

memory   a scene ten times as large under --memory 256M, beside the plain one
refined  the default extractor beside vca: with all the materials, and with too few, so that it averages
defaults screening and counting: no flags, beside --screen off with the count given
warm     the stages of a task that one process repeats, as a campaign's worker does
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import h5py
from harness import DATA, Figures, argument_parser, report, run_timed

LIBRARY = DATA / "hsi/USGS_pruned_10_deg.mat"
LINES, SAMPLES, BANDS, MATERIALS = 512, 614, 224, 23
CHAIN = ["--endmembers", str(MATERIALS)]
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
        "target": "ratio < 11 and resident_mb < 268",
        "met": ratio < 11 and resident < 268,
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
    return {
        "device": runs[0]["device"],
        **figures,
        "seconds": stages,
        "busy_seconds": medians([run["busy_seconds"] for run in runs], list(runs[0]["busy_seconds"])),
        "cold_process": medians([bench.run_process(header) for _ in range(bench.runs)], ["startup", *STAGES]),
        "met": None,
    }


BENCHMARKS: dict[str, Callable[[Bench], Figures]] = {
    "memory": bounded_memory,
    "refined": refined,
    "defaults": defaults,
    "warm": warm,
}


def main() -> int:
    parser = argument_parser(__doc__, list(BENCHMARKS), default=["memory", "refined", "defaults"])
    parser.add_argument("--library", type=Path, default=LIBRARY)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        bench = Bench(arguments.programs, arguments.library, Path(folder), arguments.runs)
        return report(arguments.programs, {name: BENCHMARKS[name](bench) for name in arguments.only})


if __name__ == "__main__":
    sys.exit(main())
