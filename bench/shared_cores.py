"""Times unmix on two cores with OpenMP's default wait. Exits 1 if a target is missed.

idle   against OMP_WAIT_POLICY=active, which it may trail by 3%
busy   beside one busy process, against one thread there, which it may trail by half
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from harness import Figures, argument_parser, on_cores, report, run_timed

CORES = 2


def against(setting: str, command: list[str | Path], runs: int, max_ratio: float) -> Figures:
    """Medians of whole processes, which take turns with and without the variable."""
    default, other = [], []
    for _ in range(runs):
        default.append(run_timed(["env", *command])[1]["seconds"])
        other.append(run_timed(["env", setting, *command])[1]["seconds"])
    ratio = median(default) / median(other)
    return {"default": median(default), setting: median(other), "ratio": round(ratio, 3), "met": ratio <= max_ratio}


def idle(command: list[str | Path]) -> Figures:
    return against("OMP_WAIT_POLICY=active", command, 20, 1.03)


def busy(command: list[str | Path]) -> Figures:
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as other:
        try:
            return against("OMP_NUM_THREADS=1", command, 7, 1.5)
        finally:
            other.kill()


def main() -> int:
    parts = {"idle": idle, "busy": busy}
    options = argument_parser(__doc__, list(parts)).parse_args()
    for name in ["OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "OMP_NUM_THREADS"]:
        os.environ.pop(name, None)
    program = options.programs / "tessera"
    with tempfile.TemporaryDirectory(dir=options.folder) as folder, on_cores(CORES):
        scene = Path(folder, "scene.hdr")
        run_timed([program, "synth", "-o", scene])
        command: list[str | Path] = [
            program,
            "unmix",
            scene,
            "-o",
            Path(folder, "unmixed.h5"),
            "--overwrite",
            "--quiet",
        ]
        run_timed(command)
        return report(options.programs, {name: parts[name](command) for name in options.only})


if __name__ == "__main__":
    sys.exit(main())
