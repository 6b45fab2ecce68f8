"""Detection with deformable part models: beside OpenCV's cascade on a CPU, and pruned beside unpruned on a GPU."""

import json
import re
import subprocess
from pathlib import Path
from statistics import mean

import detect
import h5py
import numpy as np
from harness import Figures, cores
from numpy.typing import NDArray

from headline.rows import Setup, alone, beside

MIN_PEER_RATIO = 10
MAX_GPU_SECONDS = 1.2e-3


def street_precision(images: list[Path], detections: NDArray[np.float64]) -> float:
    """AP by the rule of VOC 2007. A detection is its image's index, its score, and x1, y1, x2, y2 from 1."""
    texts = [(detect.STREETS / f"Annotation/{image.stem}.txt").read_text() for image in images]
    truth = [np.array(re.findall(r"\((\d+), (\d+)\) - \((\d+), (\d+)\)", text), dtype=float) for text in texts]

    def areas(boxes: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(np.prod(np.maximum(boxes[:, 2:] - boxes[:, :2] + 1, 0), axis=1))

    found: set[tuple[int, int]] = set()
    hits = []
    for row in detections[np.argsort(-detections[:, 1], kind="stable")]:
        objects, box = truth[int(row[0])], row[None, 2:]
        shared = areas(np.hstack([np.maximum(objects[:, :2], box[:, :2]), np.minimum(objects[:, 2:], box[:, 2:])]))
        overlaps = shared / (areas(objects) + areas(box) - shared)
        if overlaps.max() >= 0.5:
            found.add((int(row[0]), int(overlaps.argmax())))
        hits.append(len(found))
    counts = np.array(hits)
    precisions = counts / np.arange(1, len(counts) + 1)
    return mean(float(precisions[10 * counts >= step * sum(map(len, truth))].max(initial=0)) for step in range(11))


class Streets:
    """Searches of some street scenes with the XML model. Each gives its seconds an image, and leaves its AP."""

    def __init__(self, bench: detect.Bench, images: list[Path]) -> None:
        self.bench, self.images = bench, images
        self.aps: dict[str, float] = {}
        self.mean_pixels = 0.0

    def ours(self, mode: str) -> float:
        flags: detect.Words = ["--prefilter", self.bench.street_prefilter] if mode == "pruned" else []
        summary = self.bench.run("detect", self.images, "--model", detect.XML_MODEL, *flags)
        with h5py.File(self.bench.folder / "detect.h5") as file:
            columns = [file[f"detections/{name}"][:] for name in ["image", "score", "box"]]
            self.mean_pixels = float(file["image_size"][:].prod(axis=1).mean())
        self.aps[mode] = street_precision(self.images, np.column_stack(columns))
        return detect.seconds_an_image(summary)

    def peer(self) -> float:
        command: detect.Words = [self.bench.programs / "opencv-dpm", detect.XML_MODEL, str(cores()), *self.images]
        report = json.loads(subprocess.check_output(command))
        image, score, x, y, width, height = np.array(report["detections"]).T
        detections = np.column_stack([image, score, x + 1, y + 1, x + width, y + height])
        self.aps["peer"] = street_precision(self.images, detections)
        return float(report["seconds"]) / len(self.images)


def precision_on_all_streets(bench: detect.Bench) -> dict[str, float]:
    """One detection moves the AP of a quarter of the scenes by more than the two programs differ."""
    kept = bench.folder / "street-aps.json"
    if not kept.exists():
        streets = Streets(bench, detect.street_images())
        streets.ours("unpruned")
        streets.peer()
        kept.write_text(json.dumps(streets.aps))
    return dict(json.loads(kept.read_text()))


def cpu_rows(setup: Setup, bench: detect.Bench) -> list[Figures]:
    """The timed scenes are those that the pre-filter has not seen, and on them it must lose nothing."""
    of_all = precision_on_all_streets(bench)
    timed = Streets(bench, detect.street_images()[3::4])
    pruned, unpruned, peer = setup.in_turns(lambda: timed.ours("pruned"), lambda: timed.ours("unpruned"), timed.peer)
    # The pyramid alone: 5 scales an octave, and 50 operations a pixel to resize it and bin its gradient.
    floor = 50 * timed.mean_pixels / (1 - 4 ** (-1 / 5)) / setup.rates["float64"]
    return [
        beside(
            f"DPM from JPEG files, {mode}",
            seconds,
            "`cv::dpm`",
            peer,
            min_ratio=min_ratio,
            floor=floor,
            accuracies=(
                f"AP {timed.aps[mode]:.3f}; {of_all['unpruned']:.3f} on all scenes",
                f"AP {timed.aps['peer']:.3f}; {of_all['peer']:.3f} on all scenes",
            ),
            is_accurate=timed.aps[mode] >= timed.aps["unpruned"] and of_all["unpruned"] >= of_all["peer"],
        )
        for mode, seconds, min_ratio in [("pruned", pruned, MIN_PEER_RATIO), ("unpruned", unpruned, None)]
    ]


def gpu_rows(setup: Setup, bench: detect.Bench) -> list[Figures]:
    images = bench.parts["held_out"][::2]
    modes: list[detect.Words] = [["--prefilter", bench.tuned()], []]
    pruned_ap, unpruned_ap = (bench.run("detect", images, *bench.annotated, *flags)["mean_ap"] for flags in modes)

    def timed(flags: detect.Words) -> float:
        return detect.seconds_an_image(bench.run("detect", images * 6, *bench.models, *flags))

    # The runs above have warmed the caches.
    pruned, unpruned = zip(*([timed(flags) for flags in modes] for _ in range(setup.runs)), strict=True)
    # In half precision: 120 roots and as many pre-filters of about 70 cells at 50,000 positions, or 960 parts of 36
    # cells at 130,000.
    root_floor = 240 * 70 * 31 * 50_000 / setup.rates["float16"]
    part_floor = 960 * 36 * 31 * 130_000 / setup.rates["float16"]
    work = "DPM, 20 classes from JPEG files"
    return [
        alone(
            f"{work}, pruned",
            pruned,
            max_seconds=MAX_GPU_SECONDS,
            floor=root_floor,
            accuracy=f"mean AP {pruned_ap:.3f}",
            is_accurate=unpruned_ap - pruned_ap < detect.MAX_AP_LOSS,
        ),
        beside(
            f"{work}, what pruning gains",
            pruned,
            "Tessera unpruned",
            unpruned,
            min_ratio=detect.MIN_PAYOFF,
            floor=None,
            accuracies=(f"mean AP {pruned_ap:.3f}", f"mean AP {unpruned_ap:.3f}"),
            is_accurate=unpruned_ap - pruned_ap < detect.MAX_AP_LOSS,
        ),
        alone(f"{work}, unpruned", unpruned, max_seconds=None, floor=part_floor, accuracy=f"mean AP {unpruned_ap:.3f}"),
    ]


def rows(setup: Setup) -> list[Figures]:
    bench = detect.Bench(setup.programs, setup.own("detect"), detect.CLASSES, setup.runs)
    return gpu_rows(setup, bench) if setup.on_gpu else cpu_rows(setup, bench)
