"""Times each tuned twin beside its portable kernel, on the back end of --programs."""

import importlib
import os
import pkgutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import twins
from harness import Figures, argument_parser, report

MIN_GAIN = 1.5
RUNS = 3


def region_seconds(programs: Path, command: Sequence[str | Path], kernels: str, result: Path) -> dict[str, float]:
    """The least of several runs, for each twin's region."""
    environment = {**os.environ, "KOKKOS_TOOLS_LIBS": str(programs / "region-timer.so"), "CUDA_MODULE_LOADING": "EAGER"}
    flags: list[str | Path] = ["--kernels", kernels, "-o", result, "--overwrite", "--quiet"]
    least: dict[str, float] = {}
    for _ in range(RUNS):
        run = subprocess.run(
            [programs / "tessera", *command, *flags], env=environment, stderr=subprocess.PIPE, text=True, check=True
        )
        for line in run.stderr.splitlines():
            if line.startswith("twin "):
                name, seconds = line.removeprefix("twin ").rsplit(maxsplit=1)
                least[name] = min(float(seconds), least.get(name, float("inf")))
    return least


def gains_of(subject: str, programs: Path, folder: Path) -> dict[str, Figures]:
    seconds: dict[str, Counter[str]] = {"tuned": Counter(), "portable": Counter()}
    for command in importlib.import_module(f"twins.{subject}").commands(programs / "tessera", folder):
        for kernels, sums in seconds.items():
            sums.update(region_seconds(programs, command, kernels, folder / "result.h5"))
    return {
        name: {
            "tuned_ms": round(1e3 * tuned, 3),
            "portable_ms": round(1e3 * seconds["portable"][name], 3),
            "gain": round(seconds["portable"][name] / tuned, 2),
            "met": seconds["portable"][name] >= MIN_GAIN * tuned,
        }
        for name, tuned in sorted(seconds["tuned"].items())
    }


def main() -> int:
    options = argument_parser(__doc__, [module.name for module in pkgutil.iter_modules(twins.__path__)]).parse_args()
    figures: dict[str, Figures] = {}
    for subject in options.only:
        with tempfile.TemporaryDirectory(dir=options.folder) as folder:
            figures |= gains_of(subject, options.programs.resolve(), Path(folder))
    return report(options.programs, figures)


if __name__ == "__main__":
    sys.exit(main())
