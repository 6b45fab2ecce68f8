"""HFC, SNR and ID against the 5 s in which AVIRIS records a scene, at the sizes of Table 3.1 of Fontanella's thesis."""

import subprocess
from pathlib import Path
from statistics import median

from harness import Figures, cores, on_cores, run_timed
from unmix import LIBRARY

DEADLINE_SECONDS = 5
# Lines, samples and materials. Each scene has 224 bands in single precision.
SCENES = {
    "p15N2k": (50, 40, 15),
    "p15N10k": (100, 100, 15),
    "p15N20k": (100, 200, 15),
    "p15N50k": (500, 100, 15),
    "p20N75k": (750, 100, 20),
    "p20N100k": (200, 500, 20),
    "p20N200k": (500, 400, 20),
    "p25N500k": (500, 1000, 25),
}
# Every run counts the materials with HFC; ranking by variance adds nothing to that.
CRITERIA = {"HFC": "variance", "SNR": "snr", "ID": "id"}


def measure(programs: Path, folder: Path, runs: int, on_gpu: bool) -> Figures:
    """The seconds of the statistics, from the file's first byte, and of the slowest whole process."""
    scene, program = folder / "deadline.hdr", programs / "tessera"
    columns = {"GPU": cores()} if on_gpu else {"1 thread": 1, f"{cores()} threads": cores()}
    seconds: Figures = {}
    slowest = 0.0
    for name, (lines, samples, materials) in SCENES.items():
        size = f"--lines {lines} --samples {samples} --materials {materials} --type float32".split()
        subprocess.run(
            [program, "synth", "-o", scene, "--library", LIBRARY, *size, "--overwrite", "--quiet"], check=True
        )
        seconds[name] = {column: {} for column in columns}
        for method, criterion in CRITERIA.items():
            flags = ["--stop-after", "statistics", "--criterion", criterion, "--overwrite", "--quiet"]
            for column, count in columns.items():
                with on_cores(count):
                    timed = [
                        run_timed([program, "unmix", scene, "-o", folder / "deadline.h5", *flags]) for _ in range(runs)
                    ]
                seconds[name][column][method] = median(summary["seconds"]["statistics"] for summary, _ in timed)
                slowest = max(slowest, *(cost["seconds"] for _, cost in timed))
    return {"seconds": seconds, "slowest_process_seconds": slowest, "met": slowest <= DEADLINE_SECONDS}
