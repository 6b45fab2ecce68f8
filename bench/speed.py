"""The headline figures: each job's time beside its peer's, its floor and its target."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import mean, median

import ceilings
import detect
import h5py
import landmarks
import neural
import unmix
from harness import DATA, Figures, cores

import campaign
import stereo

PIXELS = unmix.LINES * unmix.SAMPLES
SCENE_BYTES = 2 * PIXELS * unmix.BANDS
MAP_BYTES = 4 * PIXELS * (unmix.MATERIALS + 1)


@dataclass(frozen=True)
class Setup:
    programs: Path
    folder: Path
    runs: int
    on_gpu: bool

    def own(self, name: str) -> Path:
        (self.folder / name).mkdir(exist_ok=True)
        return self.folder / name

    @cached_property
    def scene(self) -> unmix.Bench:
        return unmix.Bench(self.programs, unmix.LIBRARY, self.own("unmix"), self.runs)

    @cached_property
    def rates(self) -> ceilings.Rates:
        files = ceilings.file_rates(self.scene.synthesise("scene", unmix.LINES).with_suffix(".img"))
        return files | (ceilings.gpu_rates() if self.on_gpu else ceilings.cpu_rates())


def beside(work: str, seconds: float, floor: float, peer: str, peer_seconds: float, least_ratio: float) -> Figures:
    return {
        "work": work,
        "seconds": seconds,
        "floor": floor,
        "peer": peer,
        "peer_seconds": peer_seconds,
        "least_ratio": least_ratio,
        "met": peer_seconds >= least_ratio * seconds,
    }


def alone(work: str, seconds: float, floor: float, most_seconds: float) -> Figures:
    return {
        "work": work,
        "seconds": seconds,
        "floor": floor,
        "most_seconds": most_seconds,
        "met": seconds <= most_seconds,
    }


def unmixing(setup: Setup) -> list[Figures]:
    rates = setup.rates
    read, write = SCENE_BYTES / rates["read"], MAP_BYTES / rates["write"]
    if setup.on_gpu:
        warm = unmix.warm(setup.scene)
        with tempfile.TemporaryDirectory(dir=campaign.TMPFS) as in_memory:
            steady = campaign.scenes(setup.scene, Path(in_memory))
        print(json.dumps({"warm": warm, "scenes": steady}), file=sys.stderr)
        return [
            alone("Scene: statistics", warm["seconds"]["statistics"], read, unmix.MAX_GPU_SECONDS["statistics"]),
            alone("Scene: whole chain", warm["seconds_to_close"], read + write, unmix.MAX_GPU_SECONDS["total"]),
            *(
                alone(f"Scene in a campaign, to tmpfs, {workers}", steady[key] / 1e3, read, campaign.MAX_MS / 1e3)
                for workers, key in [
                    ("one worker", "ms_a_scene_to_tmpfs"),
                    ("two workers on the card", "ms_a_scene_to_tmpfs_by_two_workers"),
                ]
            ),
        ]
    figures = unmix.beside_peer(setup.scene)
    statistics = read + PIXELS * unmix.BANDS * (unmix.BANDS + 1) / 2 / rates["int16"]
    # Two projections of the cube, and 8 restarts of VCA. FCLS is not counted.
    products = PIXELS * unmix.MATERIALS * (2 * unmix.BANDS + 8 * unmix.MATERIALS)
    floors = {"statistics": statistics, "total": statistics + products / rates["float64"] + write / cores()}
    return [
        beside(work, figures["tessera"][key], floors[key], peer, figures["numpy"][key], unmix.MIN_RATIOS[key])
        for key, work, peer in [
            ("statistics", "Scene: statistics", "NumPy"),
            ("total", "Scene: whole chain, as a process", "NumPy and SciPy"),
        ]
    ]


def matching(setup: Setup) -> list[Figures]:
    figures = stereo.speed(stereo.Bench(setup.programs, DATA / "stereo", setup.own("stereo"), setup.runs, [cores()]))
    rows = []
    # For each disparity: 6 operations on bytes for a distance, then 2 for a box, or 7 for each of 8 paths.
    for method, name, work, peer, operations in [
        ("census", "640x480x64", "Census", "StereoBM", 8),
        ("sgm", "1242x375x128", "SGM with 8 paths", "StereoSGBM", 62),
    ]:
        case = stereo.CASES[name]
        cells = case.width * case.height * case.disparities
        if setup.on_gpu:
            # A GPU counts bits at an eighth of its rate for floats. Each path's costs are written and read once.
            floor = 8 * cells / setup.rates["float32"] if method == "census" else 16 * cells / setup.rates["memory"]
            ms = figures[f"{method} {name}"]["batched_ms"]
            rows.append(alone(f"{work}, {name}, in batches", ms / 1e3, floor, stereo.MAX_GPU_MS[method, name] / 1e3))
        else:
            own = figures[f"{method} {name}, {cores()} thread(s)"]
            floor = operations * cells / setup.rates["int8"]
            ours, theirs = own["one_pair_ms"] / 1e3, own["opencv_ms"] / 1e3
            rows.append(beside(f"{work}, {name}", ours, floor, peer, theirs, stereo.MIN_RATIOS[method, name]))
    return rows


def detection(setup: Setup) -> list[Figures]:
    bench = detect.Bench(setup.programs, setup.own("detect"), detect.CLASSES, setup.runs)
    if setup.on_gpu:
        images = bench.images_of_one_size * 8
        runs = [bench.run("detect", images, *bench.models, "--precision", "fast") for _ in range(setup.runs)]
        # 960 part filters of 6 x 6 x 31 over 130,000 cells.
        floor = 960 * 36 * 31 * 130_000 / setup.rates["float16"]
        seconds = 1 / median(run["images_per_second"] for run in runs)
        return [alone("DPM, 20 classes on 500x375, `--precision fast`", seconds, floor, detect.MAX_GPU_MS / 1e3)]
    ms = detect.beside_peer(bench)[f"threads_{cores()}"]["ms"]
    # The pyramid alone: 5 scales an octave, and 50 operations a pixel to resize it and bin its gradient.
    pixels = mean(stereo.read_grey(image).size for image in detect.street_images()[3::4]) / (1 - 4 ** (-1 / 5))
    floor = 50 * pixels / setup.rates["float64"]
    return [
        beside(f"DPM, {mode}", ms[mode] / 1e3, floor, "`cv::dpm`", ms["opencv"] / 1e3, least)
        for mode, least in detect.MIN_RATIOS.items()
    ]


def faces(setup: Setup) -> list[Figures]:
    bench = landmarks.Bench(setup.programs, setup.own("landmarks"), setup.runs)
    with h5py.File(bench.model) as model:
        levels, points, cells, atoms = model["dictionary"].shape
        experts = levels * points * cells * model["experts"].shape[-1]
        products = experts + len(model["regressors"]) * points * cells * atoms + model["regressors"].size
    floor = products / setup.rates["float32"]
    error = bench.error(bench.split("test"))
    work = f"Landmarks of a face, at {error}% error"
    if setup.on_gpu:
        row = alone(work, 1 / landmarks.speed(bench)["drmf"]["decoding_aside"], floor, 1 / landmarks.MIN_GPU_RATE)
    else:
        rates = landmarks.beside_peer(bench)[f"threads_{cores()}"]["faces_per_second"]
        row = beside(work, 1 / rates["drmf"], floor, "dlib", 1 / rates["dlib"], landmarks.MIN_RATIO)
    return [{**row, "met": row["met"] and error <= landmarks.MAX_ERROR}]


def networks(setup: Setup) -> list[Figures]:
    rows = []
    # How often each layer's weights are used: at each of 100 steps, or at each position of a map.
    for work, measure, job, uses in [
        ("LSTM, a window", neural.lstm, "falls-train", [100, 100, 100, 1]),
        ("CNN, an image", neural.cnn, "classify-train", [126**2, 60**2, 28**2, 1, 1]),
    ]:
        with tempfile.TemporaryDirectory(dir=setup.folder) as folder:
            figures = measure(neural.Bench(setup.programs, Path(folder)))
            with h5py.File(Path(folder) / f"{job}.h5") as model:
                sizes = [layer["weights"].size for layer in model["layers"].values()]
        floor = sum(size * times for size, times in zip(sizes, uses, strict=True)) / setup.rates["float32"]
        ours, theirs = 1 / figures["tessera_a_second"], 1 / figures["peer_a_second"]
        rows.append(beside(work, ours, floor, figures["peer"], theirs, neural.TARGET))
    return rows


def start_up(setup: Setup) -> list[Figures]:
    def seconds(*command: str | Path) -> float:
        times = []
        for _ in range(30):
            start = time.perf_counter()
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
            times.append(time.perf_counter() - start)
        return median(times)

    commands: dict[str, list[str | Path]] = {
        "`tessera --help`": ["--help"],
        "`tessera info` on an ENVI cube": ["info", setup.scene.synthesise("scene", unmix.LINES)],
    }
    return [
        alone(work, seconds(setup.programs / "tessera", *words), seconds("true"), 0.03)
        for work, words in commands.items()
        if not setup.on_gpu
    ]


PARTS: list[Callable[[Setup], list[Figures]]] = [unmixing, matching, detection, faces, networks, start_up]


def measure(setup: Setup) -> Figures:
    rows = [row for part in PARTS for row in part(setup)]
    return {"rows": rows, "rates": setup.rates, "met": all(row["met"] for row in rows)}
