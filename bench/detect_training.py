"""Measures detect-train with its defaults, and prints one JSON object. Exits 1 if a target is missed.

plates  trains on number plates, and tests on other images
people  the same on the halves of Penn-Fudan, beside the roots alone and release 5's INRIA model
resume  trains on the plates with three ranks, kills them and resumes; the model must be that of one rank
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
import xml.etree.ElementTree as ElementTree
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from harness import DATA, Figures, argument_parser, report, run_timed

PLATES, STREETS, VOC = DATA / "dpm/plates", DATA / "dpm/pennfudan", DATA / "dpm/voc"
INRIA_MODEL = DATA / "dpm/models/INRIA/inriaperson_final.mat"
PLATE_INPUTS = (PLATES / "train", "--annotations", PLATES, "--class", "plate")
MAX_SECONDS = {"cuda": 60, "openmp": 900}

Words = Sequence[str | Path]


@dataclass
class Bench:
    program: Path
    folder: Path

    def list_images(self, name: str, images: list[Path]) -> Path:
        path = self.folder / f"{name}.txt"
        path.write_text("".join(f"{image.absolute()}\n" for image in images))
        return path

    def model(self, name: str) -> Path:
        return self.folder / f"{name}.h5"

    def training_command(self, name: str, inputs: Words) -> Words:
        return [self.program, "detect-train", *inputs, "-o", self.model(name), "--overwrite", "--quiet"]

    def train(self, name: str, inputs: Words) -> Figures:
        summary, cost = run_timed(self.training_command(name, inputs))
        with h5py.File(self.model(name)) as model:
            changes = np.diff(model["history/objective"])[np.diff(model["history/round"]) == 0]
        return {
            "device": summary["device"],
            "seconds": round(cost["seconds"], 1),
            "max_seconds": MAX_SECONDS[summary["backend"]],
            "objective_rises": int(np.sum(changes > 0)),
        }

    def test(self, model: Path, images: Path, annotations: Path) -> Figures:
        """The AP of the whole curve, and the precision and recall at the working threshold."""
        flags: Words = ["--model", model, "--annotations", annotations, "--overwrite", "--quiet", "--threshold"]
        whole, working = (
            run_timed([self.program, "detect", images, "-o", self.folder / f"{word}.h5", *flags, word])[0]["classes"][0]
            for word in ["model", "auto"]
        )
        figures = {"ap": whole["ap"]} | {name: working[name] for name in ["threshold", "precision", "recall"]}
        return {"objects": whole["objects"]} | {name: round(value, 3) for name, value in figures.items()}


def is_sound(training: Figures) -> bool:
    return bool(training["seconds"] < training["max_seconds"] and training["objective_rises"] == 0)


def plates(bench: Bench) -> Figures:
    figures = bench.train("plates", PLATE_INPUTS) | bench.test(bench.model("plates"), PLATES / "test", PLATES)
    return figures | {
        "target": "ap, precision and recall >= 0.9, within max_seconds, and no objective_rises",
        "met": min(figures["ap"], figures["precision"], figures["recall"]) >= 0.9 and is_sound(figures),
    }


def voc_images_without_people() -> list[Path]:
    def has_person(annotation: Path) -> bool:
        return any(name.text == "person" for name in ElementTree.parse(annotation).findall("object/name"))

    return [VOC / f"JPEGImages/{xml.stem}.jpg" for xml in sorted(VOC.glob("Annotations/*.xml")) if not has_person(xml)]


def people(bench: Bench) -> Figures:
    streets = sorted(STREETS.glob("images/*.jpg"))
    train, test = bench.list_images("train", streets[0::2]), bench.list_images("test", streets[1::2])
    negatives = bench.list_images("negatives", voc_images_without_people())
    inputs: Words = [train, "--annotations", STREETS, "--class", "person", "--negatives", negatives]
    parts, roots = (
        bench.train(name, [*inputs, *flags]) | bench.test(bench.model(name), test, STREETS)
        for name, flags in [("people", []), ("roots", ["--part-count", "0"])]
    )
    inria = bench.test(INRIA_MODEL, test, STREETS)
    return {
        "parts": parts,
        "roots": roots,
        "inria": inria,
        "target": "parts: ap > roots' and >= inria's - 0.05, within max_seconds, and no objective_rises",
        "met": parts["ap"] > roots["ap"] and parts["ap"] >= inria["ap"] - 0.05 and is_sound(parts),
    }


def resume(bench: Bench) -> Figures:
    if not bench.model("plates").exists():
        bench.train("plates", PLATE_INPUTS)
    own = bench.training_command("resumed", [*PLATE_INPUTS, "--checkpoint-seconds", "20"])
    command: Words = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", "3", *own]
    checkpoint = bench.folder / ".resumed.h5.checkpoint"
    with subprocess.Popen(command, stdout=sys.stderr) as launcher:
        while not checkpoint.exists():
            if launcher.poll() is not None:
                raise RuntimeError("the training ended before its first checkpoint")
            time.sleep(0.2)
        for rank in Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split():
            os.kill(int(rank), signal.SIGKILL)
    summary, _ = run_timed(command)
    with h5py.File(bench.model("plates")) as one, h5py.File(bench.model("resumed")) as three:
        names = [f"{group}/{name}" for group in ["model", "prefilter"] for name in one[group]]
        is_equal = all(np.array_equal(one[name], three[name]) for name in names)
    return {
        "resumed_after_rounds": summary["resumed_after"],
        "equal_to_the_bit": is_equal,
        "target": "equal_to_the_bit, and resumed_after_rounds > 0",
        "met": is_equal and summary["resumed_after"] > 0,
    }


BENCHMARKS: dict[str, Callable[[Bench], Figures]] = {"plates": plates, "people": people, "resume": resume}


def main() -> int:
    parser = argument_parser(__doc__, list(BENCHMARKS))
    parser.add_argument("--keep", action="store_true", help="work in --folder itself, and leave the models there")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as scratch:
        folder = arguments.folder if arguments.keep and arguments.folder else Path(scratch)
        bench = Bench(arguments.programs / "tessera", folder)
        return report(arguments.programs, {name: BENCHMARKS[name](bench) for name in arguments.only})


if __name__ == "__main__":
    sys.exit(main())
