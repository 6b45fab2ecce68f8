"""Measures the accuracy and memory of `tessera stereo`, and prints one JSON object. Exits 1 if a target is missed.

accuracy  bad pixels on the tuning pairs and on the held-out ones
defaults  bad pixels with no flags, beside the right range and 8 bits; and what finding the range costs
memory    100 frames of video beside 1,000, and a 3840x2160 pair with 512 disparities under --memory 1G
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from typing import Any

import cv2
import numpy as np
from harness import DATA, Figures, argument_parser, report, run_timed

V2_SCENES = {"tsukuba": (16, 16), "venus": (20, 8), "teddy": (60, 4), "cones": (60, 4)}
MASKS = ["nonocc", "all", "disc"]
PEER_FIGURE = "StereoSGBM_HH_filled"


@dataclass(frozen=True)
class Bench:
    programs: Path
    data: Path
    folder: Path
    runs: int

    def stereo(self, *arguments: object, with_memory: bool = False) -> Figures:
        result = self.folder / "result.h5"
        command = [self.programs / "tessera", "stereo", "-o", result, "--quiet", *arguments]
        summary, cost = run_timed([str(word) for word in command], with_memory)
        result.unlink()
        return {**summary, "process": cost}


def kitti_files(data: Path, name: str) -> list[Path]:
    """The left image, the right one and the truth."""
    place = data / name
    return [place.parent / part / place.name for part in ["image_2", "image_3", "disp_noc_0"]]


def scoring_arguments(data: Path, name: str) -> list[object]:
    """How each data set is laid out, and what counts as bad in it."""
    place = data / name
    if name.startswith("middlebury_2006"):
        return [place / "view1.png", place / "view5.png", "--truth", place / "disp1.png", "--truth-scale", 3]
    if name.startswith("middlebury_2014"):
        return [
            place / "im0.png",
            place / "im1.png",
            "--truth",
            place / "disp0GT.pfm",
            "--mask",
            place / "mask0nocc.png",
        ]
    left, right, truth = kitti_files(data, name)
    return [left, right, "--truth", truth, "--bad-error", 3, "--bad-error-percent", 5]


def accuracy(bench: Bench) -> Figures:
    expected = json.loads((bench.data / "expected.json").read_text())
    v2: dict[str, dict[str, float]] = {}
    for scene, (disparities, scale) in V2_SCENES.items():
        place = bench.data / "middlebury_v2" / scene
        pair = [place / "imL.png", place / "imR.png", "--disparities", disparities]
        truth = ["--truth", place / "groundtruth.png", "--truth-scale", scale]
        v2[scene] = {
            mask: bench.stereo(*pair, *truth, "--mask", place / f"{mask}.png")["bad_percent"] for mask in MASKS
        }
    others = {}
    for name, known in expected["other"].items():
        summary = bench.stereo(*scoring_arguments(bench.data, name), "--disparities", known["disparities"])
        others[name] = {"tessera": round(summary["bad_percent"], 2), "opencv": known[PEER_FIGURE]}
    held_out = {name: pair for name, pair in others.items() if "2006" not in name}
    mean_of_12 = mean(figure for scene in v2.values() for figure in scene.values())
    wins = sum(pair["tessera"] < pair["opencv"] for pair in held_out.values())
    return {
        "middlebury_v2": {scene: [round(figures[mask], 2) for mask in MASKS] for scene, figures in v2.items()},
        "mean_of_12": {"tessera": round(mean_of_12, 2), "opencv": expected["opencv"][PEER_FIGURE]["mean_of_12"]},
        "middlebury_2006": {name: pair for name, pair in others.items() if name not in held_out},
        "held_out": held_out,
        "target": "mean_of_12 <= 7.5, and better than OpenCV on 5 of the held-out pairs",
        "met": mean_of_12 <= 7.5 and wins >= 5,
    }


def read_grey(path: Path) -> cv2.typing.MatLike:
    grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    if grey is None:
        raise FileNotFoundError(path)
    return grey


def looped_sequence(bench: Bench, frames: int) -> list[Path]:
    sides = [bench.folder / f"{side}-{frames}" for side in ["image_l", "image_r"]]
    for side in sides:
        sources = sorted((bench.data / "kitti_sequence" / side.name.partition("-")[0]).resolve().iterdir())
        if side.exists():
            continue
        side.mkdir()
        for frame in range(frames):
            (side / f"{frame}.png").symlink_to(sources[frame % len(sources)])
    return sides


def motorcycle_bad_percent(bench: Bench, enlarged: int, change: Callable[[Any], Any], *flags: object) -> float:
    place = bench.data / "middlebury_2014Q/Motorcycle"
    sides = [bench.folder / f"im{side}.pgm" for side in [0, 1]]
    for side in sides:
        grey = read_grey(place / f"{side.stem}.png")
        cv2.imwrite(str(side), change(cv2.resize(grey, None, fx=enlarged, fy=enlarged, interpolation=cv2.INTER_CUBIC)))
    is_seen = read_grey(place / "mask0nocc.png")[::-1] == 255
    stored = np.frombuffer((place / "disp0GT.pfm").read_bytes()[-4 * is_seen.size :], "<f4").reshape(is_seen.shape)
    values = np.where(is_seen, enlarged * stored, np.inf).repeat(enlarged, 0).repeat(enlarged, 1).astype("<f4")
    truth = bench.folder / "truth.pfm"
    truth.write_bytes(b"Pf\n%d %d\n-1\n" % values.shape[::-1] + values.tobytes())
    return float(bench.stereo(*sides, "--truth", truth, "--bad-error", enlarged, *flags)["bad_percent"])


def with_hot_pixel(grey: Any) -> Any:
    deep = 4 * grey.astype(np.uint16)
    deep[100, 100] = 65535
    return deep


def range_cost_percent(bench: Bench, frames: int) -> float:
    sides = looped_sequence(bench, frames)
    found, given = [], []
    for _ in range(bench.runs):
        summary = bench.stereo(*sides)
        found.append(summary["frames_per_second"])
        given.append(bench.stereo(*sides, "--disparities", summary["disparities"])["frames_per_second"])
    return float(round(100 * (median(given) / median(found) - 1), 1))


def defaults(bench: Bench) -> Figures:
    # Each row is the figure with no flags, the one that it is held to, and how far above that it may be.
    rows = {}
    for frame in [1, 14, 27]:
        pair = scoring_arguments(bench.data, f"kitti2015/{frame:06}_10.png")
        found, given = (bench.stereo(*pair, *flags)["bad_percent"] for flags in [(), ("--disparities", 128)])
        rows[f"KITTI {frame}"] = (found, given, 0.3)
    given = motorcycle_bad_percent(bench, 3, np.asarray, "--disparities", 210)
    rows["Motorcycle x3"] = (motorcycle_bad_percent(bench, 3, np.asarray), given, 1)
    plain = motorcycle_bad_percent(bench, 1, np.asarray)
    rows["low contrast"] = (motorcycle_bad_percent(bench, 1, lambda grey: 30000 + 5 * grey.astype(np.uint16)), plain, 1)
    rows["hot pixel"] = (motorcycle_bad_percent(bench, 1, with_hot_pixel), plain, 1)
    costs = {f"{frames} frames": range_cost_percent(bench, frames) for frames in [12, 120]}
    return {
        "bad_percent": {name: {"no_flags": round(row[0], 2), "beside": round(row[1], 2)} for name, row in rows.items()},
        "range_cost_percent": costs,
        "target": "KITTI within 0.3 points, Motorcycle within 1, and range_cost_percent < 10",
        "met": all(found <= given + margin for found, given, margin in rows.values()) and max(costs.values()) < 10,
    }


def looped_videos(bench: Bench, frames: int) -> list[Path]:
    videos = []
    for side in ["image_l", "image_r"]:
        source = ["-stream_loop", "-1", "-i", str(bench.data / "kitti_sequence" / side / "%06d.png")]
        videos.append(bench.folder / f"{side}-{frames}.mkv")
        coding = ["-frames:v", str(frames), "-c:v", "ffvhuff"]
        subprocess.run(["ffmpeg", "-nostdin", "-v", "error", *source, *coding, str(videos[-1])], check=True)
    return videos


def resized_pair(bench: Bench, width: int, height: int) -> list[Path]:
    sides = [bench.folder / f"im{side}.pgm" for side in [0, 1]]
    for side in sides:
        grey = read_grey(bench.data / "middlebury_2014Q/Motorcycle" / f"{side.stem}.png")
        cv2.imwrite(str(side), cv2.resize(grey, (width, height)))
    return sides


def memory(bench: Bench) -> Figures:
    runs = [bench.stereo(*looped_videos(bench, frames), with_memory=True) for frames in [100, 1000]]
    sides = resized_pair(bench, 3840, 2160)
    large = bench.stereo(*sides, "--disparities", 512, "--memory", "1G", with_memory=True)
    few, many, large_mb = (run["process"]["resident_mb"] for run in [*runs, large])
    return {
        "resident_mb": {"100 frames": few, "1000 frames": many, "3840x2160x512": large_mb},
        "3840x2160x512_seconds": round(large["seconds"]["match"], 2),
        "target": "1,000 frames within 5% of 100, and the large pair within 1 GiB",
        "met": many <= 1.05 * few and large_mb <= 2**30 / 1e6,
    }


BENCHMARKS: dict[str, Callable[[Bench], Figures]] = {
    "accuracy": accuracy,
    "defaults": defaults,
    "memory": memory,
}


def main() -> int:
    parser = argument_parser(__doc__, list(BENCHMARKS))
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        bench = Bench(arguments.programs, DATA / "stereo", Path(folder), arguments.runs)
        figures = {name: BENCHMARKS[name](bench) for name in arguments.only}
    return report(arguments.programs, figures)


if __name__ == "__main__":
    sys.exit(main())
