"""Measures every job, and writes docs/figures and the tables of docs/performance.md. Exits 1 if a target is missed.

speed     each job beside its peer, its floor and its target
cores     one input on many cores or ranks; for a CPU build on 16 cores
deadline  band selection against the time in which AVIRIS records a scene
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
from headline.rows import Setup


def device_of(programs: Path, folder: Path) -> str:
    scene, program = folder / "probe.hdr", programs / "tessera"
    run_timed([program, "synth", "-o", scene, "--lines", "16", "--samples", "16", "--overwrite", "--quiet"])
    summary, _ = run_timed([program, "unmix", scene, "-o", folder / "probe.h5", "--overwrite", "--quiet"])
    return str(summary["device"])


def parts(setup: Setup, subjects: list[str]) -> dict[str, Callable[[], Figures]]:
    """Those that suit this build and machine."""
    suited: dict[str, Callable[[], Figures]] = {
        "speed": lambda: speed.measure(setup, subjects, "rows"),
        "deadline": lambda: deadline.measure(setup.programs, setup.folder, setup.runs, setup.on_gpu),
    }
    if not setup.on_gpu:
        suited["growth"] = lambda: growth.measure(setup.programs, setup.folder, runs=setup.runs)
    if not setup.on_gpu and cores() >= ranks.MIN_CORES:
        suited["cores"] = lambda: speed.measure(setup, subjects, "many_cores")
        suited["ranks"] = lambda: ranks.measure(setup.programs, setup.folder)
    return suited


def save(name: str, figures: Figures) -> None:
    """A run of some subjects keeps the others' rows, if they are of the same hardware."""
    kind = "gpu" if figures["device"] != "CPU" else figures["vectors"] if name == "speed" else "cpu"
    path = tables.FIGURES / f"{name}-{kind}.json"
    if name in ["speed", "cores"] and path.exists():
        earlier = json.loads(path.read_text())
        if all(earlier.get(key) == figures[key] for key in ["device", "cpu", "cores", "vectors"]):
            figures = speed.merged(earlier, figures)
    tables.FIGURES.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(figures, indent=1) + "\n")


def measure(names: list[str], subjects: list[str], programs: Path, folder: Path, runs: int) -> dict[str, Figures]:
    device = device_of(programs, folder)
    suited = parts(Setup(programs, folder, runs, on_gpu=device != "CPU"), subjects)
    figures = {}
    for name in names:
        if name not in suited:
            print(f"{name}: left out, since it does not suit this build or machine", file=sys.stderr)
            continue
        figures[name] = suited[name]()
        save(name, {**machine(programs), "device": device, **figures[name]})
    return figures


def main() -> int:
    parser = argument_parser(__doc__, ["speed", "cores", "deadline", "growth", "ranks", "tables"])
    parser.add_argument("--subjects", nargs="+", choices=speed.SUBJECTS, default=speed.SUBJECTS, help="of speed, cores")
    parser.add_argument("--runs", type=int, default=5, help="of each measurement; at least 2")
    parser.add_argument("--keep", action="store_true", help="work in --folder itself, and use the models left there")
    arguments = parser.parse_args()
    names = [name for name in arguments.only if name != "tables"]
    with tempfile.TemporaryDirectory(dir=arguments.folder) as scratch:
        folder = arguments.folder if arguments.keep and arguments.folder else Path(scratch)
        figures = measure(names, arguments.subjects, arguments.programs, folder, arguments.runs) if names else {}
    if "tables" in arguments.only:
        tables.rewrite_page()
    return report(arguments.programs, figures)


if __name__ == "__main__":
    sys.exit(main())
