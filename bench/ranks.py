"""Strong scaling from 1 to 8 ranks of one thread, on inputs that take one rank 10 s or more."""

import os
from pathlib import Path

import detect
import unmix
from harness import DATA, Figures, run_timed

import stereo

RANKS = 8
MIN_CORES = 16
MIN_SECONDS = 10
MIN_EFFICIENCY = 0.8


def tasks(programs: Path, folder: Path) -> dict[str, tuple[str, list[str | Path]]]:
    """For each job, its input in words and its arguments."""
    cube = unmix.Bench(programs, unmix.LIBRARY, folder, 1).synthesise("scene", unmix.LINES)
    frames = stereo.looped_sequence(stereo.Bench(programs, DATA / "stereo", folder, 1), 300)
    images = folder / "images.txt"
    voc = detect.Bench(programs, folder, detect.CLASSES, 1).parts["held_out"][::2] * 2
    images.write_text("".join(f"{image.absolute()}\n" for image in voc))
    person = detect.MODELS / "VOC2007/person_final.mat"
    return {
        "unmix": ("20 copies of the scene as one cube", [cube, *unmix.CHAIN, "--repeat", "20"]),
        "stereo": ("SGM on 300 PNG pairs of 1226x370", [*frames, "--disparities", "128"]),
        "detect": (f"one class on {len(voc)} VOC images", [images, "--model", person]),
    }


def measure(programs: Path, folder: Path) -> Figures:
    rows = []
    for job, (work, words) in tasks(programs, folder).items():
        result = folder / "ranks.h5"
        task, process = [], []
        for ranks in [1, RANKS]:
            os.sync()
            launcher = ["mpirun", "-n", str(ranks), "--bind-to", "core", "-x", "OMP_NUM_THREADS=1"]
            summary, cost = run_timed([*launcher, programs / "tessera", job, *words, "-o", result, "--quiet"])
            result.unlink()
            task.append(summary["seconds"]["total"])
            process.append(cost["seconds"])
        met = task[0] >= MIN_SECONDS and task[0] >= MIN_EFFICIENCY * RANKS * task[1]
        details = {"stages": summary["seconds"], "busy_seconds": summary["busy_seconds"]}
        rows.append({"job": job, "work": work, "task": task, "process": process, **details, "met": met})
    return {"ranks": RANKS, "rows": rows, "met": all(row["met"] for row in rows)}
