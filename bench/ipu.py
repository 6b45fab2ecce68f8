"""Runs `tessera ipu` on the workload of Iorga's thesis, and prints one JSON object. Exits 1 if a target is missed.

tables  every row of Tables 5.4, 6.2, 7.1 and 7.2 beside Iorga's, and how long each core takes to emulate
fit     searches for the latencies that best give Tables 5.4, 6.2 and 7.1; Table 7.2 takes no part
"""

import re
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations, product
from math import log
from pathlib import Path
from statistics import median

from harness import DATA, ROOT, Figures, argument_parser, report, run_timed

CORES = ROOT / "configs/ipu"
TABLE_5_4 = {"census": 3058709, "hamming": 58393418, "aggregation": 152036167, "winner": 29511705}
TABLE_6_2 = {"accelerator": 58393418, "sparse-census": 42316456, "hamming-instruction": 27806841, "bamem": 6650425}
TABLE_7_1 = {
    "original": (245572800, 0),
    "accelerator": (124225553, 22),
    "sparse-census": (108148591, 22),
    "hamming-instruction": (93638976, 22.32),
    "bamem": (72482559, 90.75),
    "merged": (42258025, 90.75),
    "no-bamem-writes": (28749562, 90.75),
    "vmem-as-bamem": (28749562, 90.75),
}
TABLE_7_2_CYCLES = [
    *(28749562, 20122883, 20130563, 14224043, 13604245, 13604245),
    *(13056081, 11745561, 9720302, 14405741, 10014201, 9421262),
]
TABLE_7_2_AREAS = [90.75, 91.07, 91.39, 113.73, 114.05, 114.37, 136.71, 137.04, 137.36, 159.70, 160.02, 160.34]

# Each fitted value, and the keys of a core's [units] that hold it.
FITTED = {
    "alu": [("alu", "latency")],
    "shuffle": [("shuffle", "latency"), ("shuffle", "interval")],
    "load": [("vmem", "latency"), ("bamem", "latency")],
    "store": [("vmem", "store_latency"), ("bamem", "store_latency")],
    "hamming": [("hamming", "latency")],
    "accelerator": [("accelerator", "latency")],
    "accelerator_interval": [("accelerator", "interval")],
}
Latencies = dict[str, int]


@dataclass(frozen=True)
class Bench:
    programs: Path
    folder: Path

    def emulate(self, core: Path, *flags: str, height: int = 480) -> Figures:
        pair = [DATA / "stereo/middlebury_v2/teddy" / name for name in ["imL.png", "imR.png"]]
        result = ["-o", str(self.folder / "result.h5"), "--overwrite", "--quiet"]
        size = ["--width", "640", "--height", str(height), "--disparities", "64"]
        summary, cost = run_timed([self.programs / "tessera", "ipu", *pair, "--core", core, *result, *size, *flags])
        return {**summary, **summary["kernel_cycles"], "process_seconds": cost["seconds"]}


def beside(ours: float, published: float) -> Figures:
    return {"tessera": round(ours), "published": published, "error_percent": round(100 * (ours / published - 1), 1)}


def fitted_tables(runs: dict[str, Figures]) -> dict[str, Figures]:
    return {
        "5.4": {kernel: beside(runs["original"][kernel], cycles) for kernel, cycles in TABLE_5_4.items()},
        "6.2": {core: beside(runs[core]["hamming"], cycles) for core, cycles in TABLE_6_2.items()},
        "7.1": {core: beside(runs[core]["cycles"], cycles) for core, (cycles, _) in TABLE_7_1.items()},
    }


def tables(bench: Bench) -> Figures:
    runs = {core.stem: bench.emulate(core) for core in sorted(CORES.glob("*.toml"))}
    figures = fitted_tables(runs)
    for core, (_, area) in TABLE_7_1.items():
        figures["7.1"][core]["areas"] = [round(runs[core]["area_percent"], 2), area]
    figures["7.2"] = {}
    for units, cycles, area in zip(product("1234", "123"), TABLE_7_2_CYCLES, TABLE_7_2_AREAS, strict=True):
        run = bench.emulate(CORES / "vmem-as-bamem.toml", "--accelerators", units[0], "--hamming-units", units[1])
        figures["7.2"][", ".join(units)] = {
            **beside(run["cycles"], cycles),
            "areas": [round(run["area_percent"], 2), area],
        }
    fitted, predicted = list(figures["7.1"].values()), list(figures["7.2"].values())[1:]
    worst = max(abs(row["error_percent"]) for row in fitted)
    typical = median(abs(row["error_percent"]) for row in predicted)
    area_error = max(abs(row["areas"][0] - row["areas"][1]) for row in fitted + predicted)
    seconds = {core: run["process_seconds"] for core, run in runs.items()}
    return {
        **figures,
        "worst_of_7.1_percent": worst,
        "median_of_7.2_percent": typical,
        "worst_area_points": round(area_error, 2),
        "seconds": seconds,
        "target": "7.1 within 15%, 7.2 within 20% at the median, areas within 1 point, and each core under 20 s",
        "met": worst <= 15 and typical <= 20 and area_error <= 1 and max(seconds.values()) < 20,
    }


def setting(unit: str, key: str) -> re.Pattern[str]:
    return re.compile(rf"^({unit} = .*\b{key} = )(\d+)", re.MULTILINE)


def misfit(bench: Bench, latencies: Latencies) -> float:
    """The sum of the rows' absolute log ratios, which a row that no latency explains cannot dominate.

    Table 7.1's totals weigh ten times as much as a kernel.
    """
    runs = {}
    for name in TABLE_7_1:
        text = (CORES / f"{name}.toml").read_text()
        for fitted, cycles in latencies.items():
            for unit, key in FITTED[fitted]:
                text = setting(unit, key).sub(rf"\g<1>{cycles}", text)
        core = bench.folder / "core.toml"
        core.write_text(text)
        # Every further step of four lines takes as long as the second.
        one, two = bench.emulate(core, height=4), bench.emulate(core, height=8)
        runs[name] = {key: one[key] + 119 * (two[key] - one[key]) for key in ["cycles", *one["kernel_cycles"]]}
    return sum(
        (10 if table == "7.1" else 1) * abs(log(row["tessera"] / row["published"]))
        for table, rows in fitted_tables(runs).items()
        for row in rows.values()
    )


def fit(bench: Bench) -> Figures:
    """Descends from the shipped values, by moving one of them, or by trading one for another."""
    text = (CORES / "original.toml").read_text()
    shipped = {name: int(setting(*keys[0]).findall(text)[0][1]) for name, keys in FITTED.items()}
    moves = [{name: 1} for name in FITTED] + [{a: 1, b: -1} for a, b in combinations(FITTED, 2)]
    best, least, start = shipped, misfit(bench, shipped), None
    while best != start:
        start = best
        for move, sign in product(moves, [1, -1]):
            while True:
                trial = {name: cycles + sign * move.get(name, 0) for name, cycles in best.items()}
                is_possible = min(trial.values()) >= 1 and trial["accelerator_interval"] <= trial["accelerator"]
                if not is_possible or (found := misfit(bench, trial)) >= least:
                    break
                best, least = trial, found
    return {"latencies": best, "misfit": round(least, 4), "target": "the cores hold these", "met": best == shipped}


BENCHMARKS: dict[str, Callable[[Bench], Figures]] = {"tables": tables, "fit": fit}


def main() -> int:
    arguments = argument_parser(__doc__, list(BENCHMARKS), ["tables"]).parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        figures = {name: BENCHMARKS[name](Bench(arguments.programs, Path(folder))) for name in arguments.only}
    return report(arguments.programs, figures)


if __name__ == "__main__":
    sys.exit(main())
