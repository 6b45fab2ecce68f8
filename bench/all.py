"""Measures every job, and writes docs/figures and the tables of docs/performance.md. Exits 1 if a target is missed.

speed     each job beside its peer, its floor and its target; training dlib's model takes a quarter of an hour
deadline  the hyperspectral thesis's experiment
growth    each job's time and memory at ten times the work; for a CPU build
ranks     strong scaling from 1 to 8 ranks; for a CPU build on 16 cores
tables    measures nothing, and writes the tables from docs/figures
"""

import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import deadline
import growth
import ranks
import speed
import tables
from harness import Figures, argument_parser, cores, machine, report, run_timed


def device_of(programs: Path, folder: Path) -> str:
    scene, program = folder / "probe.hdr", programs / "tessera"
    run_timed([program, "synth", "-o", scene, "--lines", "16", "--samples", "16", "--overwrite", "--quiet"])
    summary, _ = run_timed([program, "unmix", scene, "-o", folder / "probe.h5", "--overwrite", "--quiet"])
    return str(summary["device"])


def measure(names: list[str], programs: Path, folder: Path, runs: int) -> dict[str, Figures]:
    device = device_of(programs, folder)
    on_gpu = device != "CPU"
    parts: dict[str, Callable[[], Figures]] = {
        "speed": lambda: speed.measure(speed.Setup(programs, folder, runs, on_gpu)),
        "deadline": lambda: deadline.measure(programs, folder, runs, on_gpu),
    }
    if not on_gpu:
        parts["growth"] = lambda: growth.measure(programs, folder)
    if not on_gpu and cores() >= ranks.MIN_CORES:
        parts["ranks"] = lambda: ranks.measure(programs, folder)
    figures = {}
    tables.FIGURES.mkdir(exist_ok=True)
    for name in names:
        if name not in parts:
            print(f"{name}: left out, since it does not suit this build or machine", file=sys.stderr)
            continue
        figures[name] = parts[name]()
        saved = {**machine(programs), "device": device, **figures[name]}
        (tables.FIGURES / f"{name}-{'gpu' if on_gpu else 'cpu'}.json").write_text(json.dumps(saved, indent=1) + "\n")
    return figures


def main() -> int:
    parser = argument_parser(__doc__, ["speed", "deadline", "growth", "ranks", "tables"])
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--keep", action="store_true", help="work in --folder itself, and use the models left there")
    arguments = parser.parse_args()
    names = [name for name in arguments.only if name != "tables"]
    with tempfile.TemporaryDirectory(dir=arguments.folder) as scratch:
        folder = arguments.folder if arguments.keep and arguments.folder else Path(scratch)
        figures = measure(names, arguments.programs, folder, arguments.runs) if names else {}
    tables.rewrite_page()
    return report(arguments.programs, figures)


if __name__ == "__main__":
    sys.exit(main())
