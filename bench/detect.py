"""Measures detect, prefilter-train and tune, and prints one JSON object. Exits 1 if a target is missed.

threshold --threshold auto beside other rules on the VOC images with both years' models, then on Penn-Fudan
pruning   trains, tunes and evaluates on three separate parts of the VOC images
rotations the same for person and car on five such splits, side by side
tuning    tune beside one unpruned pass, and beside real runs at three of its thresholds
payoff    all classes on all the VOC images, pruned beside unpruned, and the AP that is lost; the target is for a GPU
memory    all classes on a 24-megapixel mosaic of photographs, and a small set beside a large one
"""

import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from statistics import mean, median

import cv2
import h5py
import numpy as np
from harness import DATA, Figures, argument_parser, cores, report, run_timed
from numpy.typing import NDArray

VOC, STREETS, MODELS = DATA / "dpm/voc", DATA / "dpm/pennfudan", DATA / "dpm/models"
XML_MODEL = MODELS / "opencv/inriaperson.xml"

CLASSES = [
    path.stem.removesuffix("_final") for path in sorted(MODELS.glob("VOC2007/*.mat")) if "grammar" not in path.stem
]

MIN_PAYOFF = 2
MAX_AP_LOSS = 0.005
DEFAULT_ENOUGH = "0.97"
PRUNING_TARGET = "person and car, by default: pruned >= 0.95 and ap_loss <= 0.01"

Words = Sequence[str | Path]


def voc_images(list_name: str) -> list[Path]:
    names = (VOC / f"ImageSets/Main/{list_name}.txt").read_text().split()
    return [VOC / f"JPEGImages/{name}.jpg" for name in names]


def street_images() -> list[Path]:
    return sorted((STREETS / "images").glob("*.jpg"))


@dataclass
class Bench:
    programs: Path
    folder: Path
    classes: list[str]
    runs: int
    rotation: int = 0

    def run(self, job: str, images: list[Path], *flags: str | Path, with_memory: bool = False) -> Figures:
        """The summary, with the whole process's cost under "process". The result is JOB.h5 in the folder."""
        (self.folder / "images.txt").write_text("".join(f"{image.absolute()}\n" for image in images))
        command: Words = [self.programs / "tessera", job, self.folder / "images.txt", "-o", self.folder / f"{job}.h5"]
        summary, cost = run_timed([*command, "--overwrite", "--quiet", *flags], with_memory)
        return {**summary, "process": cost}

    def keep(self, job: str, name: str) -> Path:
        return (self.folder / f"{job}.h5").replace(self.folder / name)

    @cached_property
    def models(self) -> Words:
        return ["--model", *(MODELS / f"VOC2007/{name}_final.mat" for name in self.classes)]

    @cached_property
    def annotated(self) -> Words:
        return [*self.models, "--annotations", VOC]

    @cached_property
    def parts(self) -> dict[str, list[Path]]:
        """Of every five images of trainval, two are held out, two tune and one trains, as do the images of test."""
        images = voc_images("trainval")
        fifths = [images[(self.rotation + i) % 5 :: 5] for i in range(5)]
        return {
            "held_out": fifths[0] + fifths[1],
            "tune": fifths[2] + fifths[3],
            "train": fifths[4] + voc_images("test"),
        }

    @cached_property
    def trained(self) -> Path:
        if not (self.folder / "voc-trained.h5").exists():
            self.run("prefilter-train", self.parts["train"], *self.annotated)
            self.keep("prefilter-train", "voc-trained.h5")
        return self.folder / "voc-trained.h5"

    def tuned(self, enough: str = DEFAULT_ENOUGH) -> Path:
        name = f"voc-tuned-{enough}.h5"
        if not (self.folder / name).exists():
            self.run(
                "tune", self.parts["tune"], *self.annotated, "--prefilter", self.trained, "--enough-pruned", enough
            )
            self.keep("tune", name)
        return self.folder / name

    @cached_property
    def street_prefilter(self) -> Path:
        """For the XML model. Of every four street scenes, two train it, one tunes it, and the last is held out."""
        if not (self.folder / "street-tuned.h5").exists():
            images = street_images()
            annotated: Words = ["--model", XML_MODEL, "--annotations", STREETS]
            self.run("prefilter-train", images[0::4] + images[1::4], *annotated)
            self.run("tune", images[2::4], *annotated, "--prefilter", self.folder / "prefilter-train.h5")
            self.keep("tune", "street-tuned.h5")
        return self.folder / "street-tuned.h5"

    def evaluate(self, *flags: str | Path) -> list[Figures]:
        return list(self.run("detect", self.parts["held_out"], *self.annotated, *flags)["classes"])

    def losses(self, settings: list[str]) -> Figures:
        """For each class, and each setting of --enough-pruned."""
        full = self.evaluate()
        table = {own["name"]: {"objects": own["objects"], "ap": own["ap"], "enough_pruned": {}} for own in full}
        for enough in settings:
            for before, after in zip(full, self.evaluate("--prefilter", self.tuned(enough)), strict=True):
                row = {"pruned": round(after["pruned"], 4), "ap_loss": round(before["ap"] - after["ap"], 4)}
                table[after["name"]]["enough_pruned"][enough] = row
        return table


def seconds_an_image(summary: Figures) -> float:
    """From the files to the finished result, once the process has started and read its models."""
    return float((summary["seconds"]["total"] - summary["seconds"]["startup"]) / summary["images"])


@dataclass
class Scored:
    """One model's detections down to its own threshold, and what it found under auto."""

    own_threshold: float
    scores: NDArray[np.float32]
    matches: NDArray[np.int8]
    objects: int
    auto_threshold: float

    def counts(self, threshold: float) -> list[int]:
        """True positives, false ones, and objects."""
        kept = self.matches[self.scores > threshold]
        return [int(np.sum(kept == 1)), int(np.sum(kept == 0)), self.objects]


def scored_models(bench: Bench, year: str) -> list[Scored]:
    models: Words = ["--model", MODELS / year, "--only", *bench.classes]
    auto = bench.run("detect", voc_images("all")[:1], *models)["classes"]
    classes = bench.run("detect", voc_images("all"), "--annotations", VOC, *models)["classes"]
    with h5py.File(bench.folder / "detect.h5") as file:
        owners, scores, matches = (file[f"detections/{name}"][:] for name in ["class", "score", "match"])
    return [
        Scored(own["threshold"], scores[owners == i], matches[owners == i], own["objects"], auto[i]["threshold"])
        for i, own in enumerate(classes)
    ]


def working_threshold(bench: Bench) -> Figures:
    """The VOC 2007 models were trained on most of these images, and the VOC 2010 ones on none."""
    models = scored_models(bench, "VOC2007") + scored_models(bench, "VOC2010")

    def figures_at(thresholds: list[float]) -> Figures:
        hits, false, objects = np.array([own.counts(at) for own, at in zip(models, thresholds, strict=True)]).T
        return {
            "mean_f1": round(float(np.mean(2 * hits / (hits + false + objects))), 4),
            "precision": round(float(hits.sum() / (hits + false).sum()), 3),
            "recall": round(float(hits.sum() / objects.sum()), 3),
        }

    rules = {
        "auto": figures_at([own.auto_threshold for own in models]),
        "model": figures_at([own.own_threshold for own in models]),
    }
    rules |= {str(step / 10): figures_at([step / 10] * len(models)) for step in range(-9, -3)}
    best_mirrored = max(
        figures_at([min(2 * mirror - own.own_threshold, highest) for own in models])["mean_f1"]
        for mirror, highest in product(np.arange(-96, -87) / 100, np.arange(-6, -1) / 10)
    )
    flags: Words = ["--model", MODELS / "VOC2007/person_final.mat", "--annotations", STREETS, "--threshold"]
    streets = {word: bench.run("detect", street_images(), *flags, word)["classes"][0] for word in ["auto", "model"]}
    return {
        "voc": rules,
        "best_mirrored_f1": best_mirrored,
        "penn_fudan": streets,
        "target": "auto has the best mean_f1, and on Penn-Fudan precision >= 0.55 and recall >= 0.8",
        "met": rules["auto"]["mean_f1"] >= max(best_mirrored, *(rule["mean_f1"] for rule in rules.values()))
        and streets["auto"]["precision"] >= 0.55
        and streets["auto"]["recall"] >= 0.8,
    }


def is_well_pruned(row: Figures) -> bool:
    return bool(row["pruned"] >= 0.95 and row["ap_loss"] <= 0.01)


def pruning(bench: Bench) -> Figures:
    table = bench.losses([DEFAULT_ENOUGH])
    fast = max(abs(own["ap"] - table[own["name"]]["ap"]) for own in bench.evaluate("--precision", "fast"))
    checked = [table[name]["enough_pruned"][DEFAULT_ENOUGH] for name in ["person", "car"] if name in table]
    return {
        "images": {name: len(images) for name, images in bench.parts.items()},
        "classes": table,
        "fast_moves_ap_by": round(fast, 5),
        "target": f"{PRUNING_TARGET}; fast_moves_ap_by <= 0.005",
        "met": all(map(is_well_pruned, checked)) and fast <= 0.005,
    }


def rotations(bench: Bench) -> Figures:
    """One low-ranked detection moves an 11-point AP by a hundredth, so one split says little."""

    def measure(rotation: int) -> Figures:
        (bench.folder / f"rotation-{rotation}").mkdir(exist_ok=True)
        own = Bench(bench.programs, bench.folder / f"rotation-{rotation}", ["person", "car"], 1, rotation)
        return own.losses(["0.95", "0.97", "0.99"])

    with ThreadPoolExecutor(max(1, cores() // 3)) as pool:
        tables = list(pool.map(measure, range(5)))
    figures: Figures = {}
    for name in ["person", "car"]:
        figures[name] = {"objects": [table[name]["objects"] for table in tables]}
        for enough in tables[0][name]["enough_pruned"]:
            pruned, losses = (
                [table[name]["enough_pruned"][enough][key] for table in tables] for key in ["pruned", "ap_loss"]
            )
            figures[name][enough] = {
                "pruned": round(mean(pruned), 4),
                "ap_loss": round(mean(losses), 4),
                "ap_losses": losses,
            }
    return {
        **figures,
        "target": PRUNING_TARGET,
        "met": all(is_well_pruned(own[DEFAULT_ENOUGH]) for own in figures.values()),
    }


def tuning(bench: Bench) -> Figures:
    images, flags = bench.parts["tune"], [*bench.annotated, "--prefilter", bench.trained]
    pairs = [
        (bench.run("detect", images, *bench.annotated), bench.run("tune", images, *flags)) for _ in range(bench.runs)
    ]
    whole = [median(pair[i]["process"]["seconds"] for pair in pairs) for i in range(2)]
    working = [median(pair[i]["seconds"]["total"] - pair[i]["seconds"]["startup"] for pair in pairs) for i in range(2)]

    with h5py.File(bench.folder / "tune.h5") as default:
        grid = np.linspace(default["thresholds"][:, 0].min(), default["thresholds"][:, -1].max(), 31, dtype=np.float32)
    bench.run("tune", images, *flags, "--thresholds", *map(str, grid))
    equal = True
    for step in [10, 15, 20]:
        bench.run("detect", images, *flags, "--prefilter-threshold", str(grid[step]))
        with h5py.File(bench.folder / "tune.h5") as derived, h5py.File(bench.folder / "detect.h5") as real:
            for name in ["average_precision", "recall", "pruned"]:
                equal = equal and np.array_equal(derived[name][:, step], real[name], equal_nan=True)
    ratios = {"process": round(whole[1] / whole[0], 2), "after_startup": round(working[1] / working[0], 2)}
    return {
        "seconds_after_startup": {"detect": round(working[0], 3), "tune": round(working[1], 3)},
        "ratio": ratios,
        "equals_real_runs": equal,
        "target": "ratio <= 2 and equals_real_runs",
        "met": max(ratios.values()) <= 2 and equal,
    }


def payoff(bench: Bench) -> Figures:
    images = voc_images("all") * 2
    modes: dict[str, Words] = {
        "unpruned": [],
        "unpruned_fast": ["--precision", "fast"],
        "pruned": ["--prefilter", bench.tuned()],
    }
    runs = [
        {mode: bench.run("detect", images, *bench.models, *flags) for mode, flags in modes.items()}
        for _ in range(bench.runs)
    ]
    ms = {mode: 1000 * median(seconds_an_image(run[mode]) for run in runs) for mode in modes}
    aps = {mode: mean(own["ap"] for own in bench.evaluate(*flags)) for mode, flags in modes.items()}
    figures = {
        mode: {
            "ms": round(ms[mode], 2),
            "pruned": round(runs[0][mode]["pruned"], 4),
            "ratio": round(ms["unpruned"] / ms[mode], 2),
            "mean_ap_loss": round(aps["unpruned"] - aps[mode], 4),
        }
        for mode in modes
    }
    met = figures["pruned"]["ratio"] >= MIN_PAYOFF and figures["pruned"]["mean_ap_loss"] < MAX_AP_LOSS
    return {
        "device": runs[0]["unpruned"]["device"],
        **figures,
        "target": f"on a GPU, pruned: ratio >= {MIN_PAYOFF} and mean_ap_loss < {MAX_AP_LOSS}",
        "met": met if runs[0]["unpruned"]["backend"] == "cuda" else None,
    }


def bounded_memory(bench: Bench) -> Figures:
    tiles = [cv2.resize(np.asarray(cv2.imread(str(path))), (500, 400)) for path in voc_images("all")[:120]]
    cv2.imwrite(str(bench.folder / "large.jpg"), np.vstack([np.hstack(tiles[row::10]) for row in range(10)]))
    large = bench.run("detect", [bench.folder / "large.jpg"], *bench.models, "--memory", "2G", with_memory=True)

    flags: Words = ["--model", XML_MODEL, "--threshold", "-1.5", "--parts", "--memory", "2G"]
    few, many = (bench.run("detect", voc_images("test") * times, *flags, with_memory=True) for times in [4, 40])
    resident = [run["process"]["resident_mb"] for run in [large, few, many]]
    return {
        "24_megapixels": {"detections": large["detections"], **large["process"]},
        "sets": [{"images": run["images"], "detections": run["detections"], **run["process"]} for run in [few, many]],
        "target": "resident_mb <= 2147, and at most 10% more for ten times the images",
        "met": resident[0] <= 2147 and resident[2] <= 1.1 * resident[1],
    }


BENCHMARKS: dict[str, Callable[[Bench], Figures]] = {
    "threshold": working_threshold,
    "pruning": pruning,
    "rotations": rotations,
    "tuning": tuning,
    "payoff": payoff,
    "memory": bounded_memory,
}


def main() -> int:
    parser = argument_parser(__doc__, list(BENCHMARKS), ["payoff"])
    parser.add_argument("--classes", nargs="+", choices=CLASSES, default=CLASSES)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument(
        "--keep", action="store_true", help="work in --folder itself, and use the pre-filters left there"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as scratch:
        folder = arguments.folder if arguments.keep and arguments.folder else Path(scratch)
        bench = Bench(arguments.programs, folder, arguments.classes, arguments.runs)
        return report(arguments.programs, {name: BENCHMARKS[name](bench) for name in arguments.only})


if __name__ == "__main__":
    sys.exit(main())
