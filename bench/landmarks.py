"""Measures landmarks and its trainings, and prints one JSON object. Exits 1 if a target is missed.

training     time and memory of landmarks-train on the 300-W training faces
accuracy     both methods on the test sets; from worse boxes; on the colour originals
peer         accuracy beside dlib's shape predictor with its defaults, which takes a quarter of an hour to train
detection    the photographs of dlib_faces
tracking     the video, whole and with a gap; roll under turning, and yaw under mirroring
expression   trains on one split of the expressions, and tests on the other
"""

import csv
import json
import subprocess
import sys
import tempfile
import xml.etree.ElementTree as ElementTree
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import h5py
import numpy as np
from harness import DATA, Figures, argument_parser, cores, on_cores, report, run_timed, unpack_data
from numpy.typing import NDArray

FACES = DATA / "faces"
BOX_COLUMNS = ["box_x0", "box_y0", "box_x1", "box_y1"]

MAX_ERROR = 4.5
DLIB_DEFAULT_OVERSAMPLING = 20

Array = NDArray[np.float64]
Words = Sequence[str | Path]


def true_points(image: Path) -> Array:
    """The 66 points, counted from 0."""
    return np.delete(np.loadtxt(image.with_suffix(".pts"), skiprows=3, max_rows=68), [60, 64], axis=0) - 1


def error_percent(fitted: Array, truth: Array) -> float:
    eye_distance = np.linalg.norm(truth[:, 36] - truth[:, 45], axis=1)
    return round(100 * float(np.mean(np.linalg.norm(fitted - truth, axis=2).mean(axis=1) / eye_distance)), 2)


def overlap(a: Array, b: Array) -> float:
    shared = np.prod(np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0))
    return float(shared / (np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2]) - shared))


@dataclass
class Split:
    images: list[Path]
    boxes: Array  # counted from 1

    @cached_property
    def truth(self) -> Array:
        return np.array([true_points(image) for image in self.images])


@dataclass
class Bench:
    programs: Path
    folder: Path

    def unpack(self, pattern: str, name: str) -> Path:
        folder = self.folder / name
        return folder if folder.exists() else unpack_data(f"faces/{pattern}", folder)

    @cached_property
    def index(self) -> dict[str, dict[str, str]]:
        return {row["name"]: row for row in csv.DictReader((FACES / "index.csv").read_text().splitlines())}

    def split(self, name: str) -> Split:
        root = self.unpack("train_*.tar.xz", "train") if name == "train" else self.unpack("test_*.tar.xz", "test")
        rows = [row for row in self.index.values() if row["split"] == name]
        boxes = np.array([[float(row[column]) for column in BOX_COLUMNS] for row in rows])
        return Split([root / f"{row['name']}.jpg" for row in rows], boxes)

    def run(self, job: str, inputs: Words, output: str, *flags: str | Path, with_memory: bool = False) -> Figures:
        command: Words = [
            self.programs / "tessera",
            job,
            *inputs,
            "-o",
            self.folder / output,
            "--overwrite",
            "--quiet",
            *flags,
        ]
        summary, cost = run_timed(command, with_memory)
        return {**summary, "process": cost}

    def train(self) -> Figures:
        faces = self.unpack("train_*.tar.xz", "train")
        return self.run("landmarks-train", [faces], "model.h5", "--shape-model", FACES / "pdm66", with_memory=True)

    @property
    def model(self) -> Path:
        if not (self.folder / "model.h5").exists():
            self.train()
        return self.folder / "model.h5"

    def fit(self, inputs: Words, *flags: str | Path) -> Figures:
        """The summary, and the result's arrays by their last names."""
        summary = self.run("landmarks", inputs, "fit.h5", "--model", self.model, *flags)
        with h5py.File(self.folder / "fit.h5") as result:
            arrays = {
                name: result[name][()] for name in ["landmarks", "pose", "expression", "classes"] if name in result
            }
            return {**summary, **arrays, **{name: column[()] for name, column in result["faces"].items()}}

    def fit_boxes(self, split: Split, *flags: str | Path) -> Figures:
        rows = [
            f"{image.absolute()},{','.join(map(str, box))}\n"
            for image, box in zip(split.images, split.boxes, strict=True)
        ]
        (self.folder / "boxes.csv").write_text(f"name,{','.join(BOX_COLUMNS)}\n{''.join(rows)}")
        (self.folder / "images.txt").write_text("".join(f"{image.absolute()}\n" for image in split.images))
        return self.fit([self.folder / "images.txt"], "--boxes", self.folder / "boxes.csv", *flags)

    def error(self, split: Split, *flags: str) -> float:
        return error_percent(self.fit_boxes(split, *flags)["landmarks"], split.truth)

    def face_list(self, split: Split, times: int = 1) -> Path:
        """As bench/landmarks/face_list.hpp reads it."""
        numbers = np.hstack([split.boxes - 1, split.truth.reshape(len(split.images), -1)])
        lines = [f"{image}\t{' '.join(map(str, row))}\n" for image, row in zip(split.images, numbers, strict=True)]
        path = self.folder / f"faces-{len(lines)}x{times}.txt"
        path.write_text("".join(lines) * times)
        return path

    def dlib(self, *arguments: str | Path) -> Figures:
        return dict(json.loads(subprocess.check_output([self.programs / "dlib-shapes", *arguments]) or "{}"))

    def dlib_model(self, oversampling: int) -> Path:
        path = self.folder / f"dlib-{oversampling}.dat"
        if not path.exists():
            self.dlib("train", self.face_list(self.split("train")), path, str(cores()), str(oversampling))
        return path


def training(bench: Bench) -> Figures:
    with on_cores(2):
        summary = bench.train()
    cost = summary["process"]
    return {
        "faces": summary["faces"],
        "stages": {name: round(seconds, 1) for name, seconds in summary["seconds"].items()},
        **cost,
        "target": "seconds <= 900 and resident_mb <= 4000, on two cores",
        "met": cost["seconds"] <= 900 and cost["resident_mb"] <= 4000,
    }


def originals_and_crops(bench: Bench) -> Figures:
    """Both start from the same box, and are training faces."""
    train = bench.split("train")
    crops = {
        f"{image.relative_to(bench.folder / 'train').parts[0]}_{image.stem}": i for i, image in enumerate(train.images)
    }
    originals = sorted(path for path in (FACES / "originals").iterdir() if path.suffix != ".pts")
    chosen = Split(
        [train.images[crops[path.stem]] for path in originals], train.boxes[[crops[path.stem] for path in originals]]
    )
    rows = [bench.index[str(image.relative_to(bench.folder / "train").with_suffix(""))] for image in chosen.images]
    scale, corner = (
        np.array([[float(row[key]) for key in keys * 2] for row in rows])
        for keys in [["scale_x", "scale_y"], ["crop_x0", "crop_y0"]]
    )
    return {
        "originals": bench.error(Split(originals, (chosen.boxes - 0.5) / scale + 0.5 + corner)),
        "crops": bench.error(chosen),
    }


def accuracy(bench: Bench) -> Figures:
    errors = {
        name: {method: bench.error(bench.split(name), "--method", method) for method in ["drmf", "rlms"]}
        for name in ["test", "test_hard"]
    }
    test = bench.split("test")
    centre, sides = (test.boxes[:, :2] + test.boxes[:, 2:]) / 2, test.boxes[:, 2:] - test.boxes[:, :2]
    changes = {f"shifted_{x:+}_{y:+}": (centre + 0.06 * sides * [x, y], sides) for x in [-1, 1] for y in [-1, 1]}
    changes |= {f"scaled_{factor}": (centre, sides * factor) for factor in [0.94, 1.06]}
    changes["square"] = (centre, np.repeat(sides.max(axis=1, keepdims=True), 2, axis=1))
    worse = {
        name: bench.error(Split(test.images, np.hstack([at - size / 2, at + size / 2])))
        for name, (at, size) in changes.items()
    }
    colour = originals_and_crops(bench)
    detected = bench.fit(test.images, "--truth")
    base = errors["test"]["drmf"]
    return {
        **errors,
        "worse_boxes": worse,
        **colour,
        "test_by_detection": {"error": round(100 * detected["mean_error"], 2), "missed": detected["missed_faces"]},
        "target": f"test: drmf <= {MAX_ERROR} and rlms <= 5.5; worse boxes and originals cost at most 0.5",
        "met": base <= MAX_ERROR
        and errors["test"]["rlms"] <= 5.5
        and max(worse.values()) <= base + 0.5
        and colour["originals"] <= colour["crops"] + 0.5,
    }


def beside_peer(bench: Bench) -> Figures:
    errors = {}
    for name in ["test", "test_hard"]:
        split = bench.split(name)
        peer = bench.dlib("fit", bench.face_list(split), bench.dlib_model(DLIB_DEFAULT_OVERSAMPLING), "1")
        errors[name] = {
            "drmf": bench.error(split),
            "dlib": error_percent(np.reshape(peer["points"], split.truth.shape), split.truth),
        }
    met = all(own["drmf"] <= own["dlib"] for own in errors.values())
    return {"dlib": peer["version"], **errors, "target": "drmf <= dlib", "met": met}


def detection(bench: Bench) -> Figures:
    folder = FACES / "dlib_faces"
    images = [
        image for name in ["training.xml", "testing.xml"] for image in ElementTree.parse(folder / name).iter("image")
    ]
    result = bench.fit([folder / image.attrib["file"] for image in images])
    faces = found = 0
    for number, image in enumerate(images):
        left = list(result["box"][result["image"] == number])
        for box in image.iter("box"):
            x, y, width, height = (float(box.attrib[key]) for key in ["left", "top", "width", "height"])
            overlaps = [overlap(own, np.array([x, y, x + width, y + height])) for own in left]
            faces += 1
            if max(overlaps, default=0) >= 0.3:
                found += 1
                del left[int(np.argmax(overlaps))]
    false = len(result["box"]) - found
    return {
        "faces": faces,
        "found": found,
        "false": false,
        "ms_an_image": round(1000 * result["seconds"]["fit"] / len(images), 1),
        "target": "found >= 39 and false <= 3",
        "met": found >= 39 and false <= 3,
    }


def pose_changes(bench: Bench) -> Figures:
    """For every fourth test face, in degrees: how far roll is from moving by 15, and yaw from being negated."""
    test = bench.split("test")
    images, boxes = test.images[::4], test.boxes[::4]
    poses = {}
    for name in ["plain", "turned", "mirrored"]:
        paths, moved = [bench.folder / f"pose-{i}.png" for i in range(len(images))], boxes.copy()
        for image, path, box in zip(images, paths, moved, strict=True):
            pixels = np.asarray(cv2.imread(str(image), cv2.IMREAD_GRAYSCALE))
            if name == "turned":
                turn = cv2.getRotationMatrix2D(((box[0] + box[2]) / 2 - 1, (box[1] + box[3]) / 2 - 1), -15, 1)
                pixels = cv2.warpAffine(pixels, turn, pixels.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
            elif name == "mirrored":
                pixels, box[[0, 2]] = pixels[:, ::-1], pixels.shape[1] + 1 - box[[2, 0]]
            cv2.imwrite(str(path), pixels)
        poses[name] = bench.fit_boxes(Split(paths, moved))["pose"].astype(float)
    misses = {
        "roll": (poses["turned"][:, 2] - poses["plain"][:, 2] - 15, 2),
        "yaw": (poses["mirrored"][:, 1] + poses["plain"][:, 1], 3),
    }
    return {
        name: {
            "mean": round(np.abs(miss).mean(), 2),
            "max": round(np.abs(miss).max(), 2),
            "share_within": round(np.mean(np.abs(miss) <= limit), 3),
        }
        for name, (miss, limit) in misses.items()
    }


def tracking(bench: Bench) -> Figures:
    video = FACES / "video/demo-sbr.mp4"
    whole, raw = bench.fit([video]), bench.fit([video], "--no-smoothing")

    def jitter(result: Figures) -> float:
        return round(float(np.median(np.linalg.norm(np.diff(result["landmarks"], 2, axis=0), axis=2))), 2)

    frames = sorted(bench.unpack("video/frames.tar.xz", "video").rglob("*.jpg"))
    street = np.asarray(cv2.imread(str(DATA / "dpm/demo/000034.jpg")))
    cv2.imwrite(str(bench.folder / "gap.png"), cv2.resize(street, (180, 272)))
    gap = range(100, 120)
    spliced = bench.fit(
        [*frames[: gap.start], *[bench.folder / "gap.png"] * len(gap), *frames[gap.start :]], "--sequence"
    )["frame"]
    late = int(spliced[spliced >= gap.stop].min() - gap.stop)
    in_gap = int(np.isin(spliced, gap).sum())
    pose = pose_changes(bench)
    held = list(whole["frame"]) == list(range(275)) and not whole["track"].any()
    return {
        "held_as_one_track": held,
        "frames_per_second": round(whole["faces_per_second"]),
        "jitter_px": {"smoothed": jitter(whole), "raw": jitter(raw)},
        "max_lag_px": round(float(np.linalg.norm(whole["landmarks"] - raw["landmarks"], axis=2).mean(axis=1).max()), 2),
        "faces_in_gap": in_gap,
        "frames_late": late,
        **pose,
        "target": "held, faces_in_gap = 0, frames_late <= 3; mean roll <= 2 and yaw <= 3",
        "met": held and in_gap == 0 and late <= 3 and bool(pose["roll"]["mean"] <= 2 and pose["yaw"]["mean"] <= 3),
    }


def expression(bench: Bench) -> Figures:
    """An image in which no face is found counts as wrong."""
    root = bench.unpack("expressions.tar.xz", "expressions") / "expressions"
    rows = list(csv.DictReader((root / "labels.csv").read_text().splitlines()))
    for row in rows:
        copy = bench.folder / f"expressions-{row['split']}" / row["file"]
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes((root / row["file"]).read_bytes())
    trained = bench.run(
        "expression-train", [bench.folder / "expressions-train"], "expressions.h5", "--model", bench.model
    )
    test = [row for row in rows if row["split"] == "test"]
    result = bench.fit([root / row["file"] for row in test], "--expressions", bench.folder / "expressions.h5")
    classes = [name.decode() for name in result["classes"]]
    confusion = {name: dict.fromkeys([*classes, "no face"], 0) for name in classes}
    for number, row in enumerate(test):
        own = result["expression"][result["image"] == number]
        confusion[row["expression"]][classes[own[0].argmax()] if len(own) else "no face"] += 1
    right = sum(confusion[name][name] for name in classes) / len(test)
    return {
        "training": {
            "faces": trained["faces"],
            "cross_validated": round(trained["cross_validated_accuracy"], 3),
            **trained["process"],
        },
        "right": round(right, 3),
        "confusion": confusion,
        "target": "right >= 0.6",
        "met": right >= 0.6,
    }


BENCHMARKS: dict[str, Callable[[Bench], Figures]] = {
    "training": training,
    "accuracy": accuracy,
    "peer": beside_peer,
    "detection": detection,
    "tracking": tracking,
    "expression": expression,
}


def main() -> int:
    parser = argument_parser(__doc__, list(BENCHMARKS))
    parser.add_argument("--keep", action="store_true", help="work in --folder itself, and use the models left there")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as scratch:
        folder = arguments.folder if arguments.keep and arguments.folder else Path(scratch)
        bench = Bench(arguments.programs, folder)
        return report(arguments.programs, {name: BENCHMARKS[name](bench) for name in arguments.only})


if __name__ == "__main__":
    sys.exit(main())
