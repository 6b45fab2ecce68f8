"""Stereo matching."""

import json
import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean, median
from typing import Any

import cv2
import h5py
import numpy as np
from harness import DATA, Figures, cores, run_timed

import stereo
from headline.rows import Setup, alone, beside

DISPARITIES = 128
SEQUENCE_SHAPE = (370, 1226)
SCORED_PAIRS = [f"kitti2015/{frame:06}_10.png" for frame in [1, 14, 27]]
# On bytes, for each pixel and disparity: a cost, then each of 8 paths, then their sum and its minimum.
SGM_OPERATIONS = 15 + 8 * 6 + 10
# On a GPU, for each pixel and disparity: the cost is written once and read for four sweeps, and what three of those
# give is written and read once.
SGM_GPU_BYTES = 1 + 4 + 2 * (1 + 1 + 2)


def bench_of(setup: Setup) -> stereo.Bench:
    return stereo.Bench(setup.programs, DATA / "stereo", setup.own("stereo"), setup.runs)


def peer_disparity(left: Path, right: Path, matcher: Any) -> Any:
    return matcher.compute(stereo.read_grey(left), stereo.read_grey(right))


def peer_matcher() -> Any:
    """OpenCV's fastest mode, otherwise with the settings of the accuracy tables."""
    return cv2.StereoSGBM.create(0, DISPARITIES, 3, 72, 288, 1, 63, 10, 100, 2, cv2.StereoSGBM_MODE_SGBM_3WAY)


def peer_seconds(sides: list[Path], frames: int, result: Path) -> float:
    """A pair on each core, which is faster than OpenCV's own threads. Its 16-bit maps go into one raw file."""
    cv2.setNumThreads(1)
    start = time.perf_counter()
    with result.open("wb") as file, ThreadPoolExecutor(cores()) as pool:

        def match_share(first: int) -> None:
            matcher = peer_matcher()
            for frame in range(first, frames, cores()):
                disparity = peer_disparity(sides[0] / f"{frame}.png", sides[1] / f"{frame}.png", matcher)
                os.pwrite(file.fileno(), disparity.data, frame * disparity.nbytes)

        list(pool.map(match_share, range(cores())))
    seconds = time.perf_counter() - start
    result.unlink()
    return seconds


def peer_bad_percent(data: Path, name: str) -> float:
    """As Tessera does, each hole takes the lesser disparity of its two ends."""
    left, right, truth_file = stereo.kitti_files(data, name)
    disparity = peer_disparity(left, right, peer_matcher()) / 16
    disparity[disparity < 0] = np.inf

    def carried_rightwards(rows: Any) -> Any:
        last_known = np.maximum.accumulate(np.where(np.isfinite(rows), np.arange(rows.shape[1]), 0), axis=1)
        return np.take_along_axis(rows, last_known, axis=1)

    filled = np.minimum(carried_rightwards(disparity), carried_rightwards(disparity[:, ::-1])[:, ::-1])
    truth = np.asarray(cv2.imread(str(truth_file), cv2.IMREAD_UNCHANGED)) / 256
    return float(100 * (np.abs(filled - truth) > np.maximum(3, 0.05 * truth))[truth > 0].mean())


def bad_percent(bench: stereo.Bench) -> float:
    pairs = [stereo.scoring_arguments(bench.data, name) for name in SCORED_PAIRS]
    return float(mean(bench.stereo(*pair, "--disparities", DISPARITIES)["bad_percent"] for pair in pairs))


def cropped_pair(bench: stereo.Bench, sources: list[Path], rows: int, columns: int) -> list[Path]:
    """A smaller pair is repeated to fill the size."""
    sides = [bench.folder / f"{side}-{columns}x{rows}.pgm" for side in ["left", "right"]]
    for source, side in zip(sources, sides, strict=True):
        grey = stereo.read_grey(source)
        cv2.imwrite(
            str(side), np.tile(grey, (rows // grey.shape[0] + 1, columns // grey.shape[1] + 1))[:rows, :columns]
        )
    return sides


def kernel_seconds(bench: stereo.Bench, sides: list[Path], frames: int, threads: int, *settings: str) -> list[float]:
    """For each pair of a batch, from grey pixels in the device's memory to the maps."""
    command = [bench.programs / "tessera-stereo-bench", *sides, frames, bench.runs, *settings]
    output = subprocess.check_output(
        [str(word) for word in command], env={**os.environ, "OMP_NUM_THREADS": str(threads)}
    )
    return [ms / 1e3 for ms in json.loads(output)["ms_per_frame"]]


def kitti_pair(bench: stereo.Bench) -> list[Path]:
    return stereo.kitti_files(bench.data, SCORED_PAIRS[0])[:2]


def census_row(setup: Setup, bench: stereo.Bench) -> Figures:
    sides = cropped_pair(bench, kitti_pair(bench), 480, 640)
    work, settings = "Census, 640x480x64, kernels alone", ["method=census", "disparities=64"]
    # For each disparity, 6 operations on bytes for a distance and 2 for a box.
    operations = 8 * 480 * 640 * 64
    if setup.on_gpu:
        # A GPU counts bits at an eighth of its rate for floats.
        seconds = kernel_seconds(bench, sides, 16, 1, *settings)
        return alone(f"{work}, in batches", seconds, max_seconds=50e-6, floor=operations / setup.rates["float32"])
    cv2.setNumThreads(cores())
    matcher, greys = cv2.StereoBM.create(64, 9), [stereo.read_grey(side) for side in sides]

    def peer() -> float:
        start = time.perf_counter()
        matcher.compute(greys[0], greys[1])
        return time.perf_counter() - start

    ours, theirs = setup.in_turns(lambda: median(kernel_seconds(bench, sides, 1, cores(), *settings)), peer)
    return beside(work, ours, "StereoBM", theirs, min_ratio=8, floor=operations / setup.rates["int8"])


def cpu_rows(setup: Setup, bench: stereo.Bench) -> list[Figures]:
    # The peer is slower and has nothing to start, so it is timed on fewer pairs.
    frames, peer_frames = 120, 24
    sides = stereo.looped_sequence(bench, frames)
    ours, theirs = setup.in_turns(
        lambda: bench.stereo(*sides, "--disparities", DISPARITIES)["seconds"]["total"] / frames,
        lambda: peer_seconds(sides, peer_frames, bench.folder / "peer.raw") / peer_frames,
    )
    own_bad, peer_bad = bad_percent(bench), mean(peer_bad_percent(bench.data, name) for name in SCORED_PAIRS)
    return [
        beside(
            "SGM on KITTI's PNG files, 128 disparities, a pair",
            ours,
            "OpenCV's `SGBM_3WAY`",
            theirs,
            min_ratio=3,
            floor=SGM_OPERATIONS * SEQUENCE_SHAPE[0] * SEQUENCE_SHAPE[1] * DISPARITIES / setup.rates["int8"],
            accuracies=(f"{own_bad:.2f}% bad", f"{peer_bad:.2f}% bad"),
            is_accurate=own_bad <= peer_bad,
        )
    ]


def gpu_rows(setup: Setup, bench: stereo.Bench) -> list[Figures]:
    frames = 720
    sides = stereo.looped_sequence(bench, frames)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        command = [setup.programs / "tessera-repeat", "stereo", *sides, "-o", Path(folder) / "result.h5"]
        command += ["--disparities", DISPARITIES, "--runs", 1 + setup.runs]
        runs = subprocess.check_output([str(word) for word in command], text=True).splitlines()[1:]
    floor = SGM_GPU_BYTES * SEQUENCE_SHAPE[0] * SEQUENCE_SHAPE[1] * DISPARITIES / setup.rates["memory"]
    return [
        alone(
            "SGM on KITTI's PNG files, 128 disparities, a pair, to tmpfs",
            [json.loads(run)["seconds_to_close"] / frames for run in runs],
            max_seconds=0.5e-3,
            floor=floor,
            accuracy=f"{bad_percent(bench):.2f}% bad",
        ),
        alone(
            "The same, kernels alone, in batches",
            kernel_seconds(bench, sides, 18, 1, f"disparities={DISPARITIES}"),
            max_seconds=None,
            floor=floor,
        ),
    ]


def rows(setup: Setup) -> list[Figures]:
    bench = bench_of(setup)
    return [*(gpu_rows if setup.on_gpu else cpu_rows)(setup, bench), census_row(setup, bench)]


def match_on(bench: stereo.Bench, sides: list[Path], disparities: int, ranks: int, threads: int) -> float:
    """Leaves the result for `are_equal`."""
    result = bench.folder / f"on-{ranks * threads}.h5"
    result.unlink(missing_ok=True)
    # Neighbouring cores of a virtual machine may be the two threads of one.
    launcher = ["mpirun", "-n", str(ranks), "--use-hwthread-cpus", "--map-by", "slot:PE=2"] if ranks > 1 else []
    command: list[str | Path] = ["env", f"OMP_NUM_THREADS={threads}", *launcher, bench.programs / "tessera", "stereo"]
    summary, _ = run_timed([*command, *sides, "--disparities", str(disparities), "-o", result, "--quiet"])
    return float(summary["seconds"]["total"])


def are_equal(bench: stereo.Bench, cores_used: int) -> bool:
    """Whether the results on one core and on so many have the same bits. Removes them."""
    paths = [bench.folder / f"on-{count}.h5" for count in [1, cores_used]]
    with h5py.File(paths[0]) as one, h5py.File(paths[1]) as many:
        equal = all(
            one[name][...].tobytes() == many[name][...].tobytes() for name in ["disparity", "valid", "confidence"]
        )
    for path in paths:
        path.unlink()
    return equal


def many_cores(setup: Setup) -> list[Figures]:
    bench, threads, ranks = bench_of(setup), 16, 8
    pair = kitti_pair(bench)
    one, many = (kernel_seconds(bench, pair, 1, count, f"disparities={DISPARITIES}") for count in [1, threads])
    for count in [1, threads]:
        match_on(bench, pair, DISPARITIES, 1, count)
    equal = are_equal(bench, threads)
    work = f"One KITTI pair's matching on {threads} threads, kernels alone"
    words = ("the same bits" if equal else "other bits", "")
    small = beside(work, many, "one thread", one, min_ratio=6, floor=None, accuracies=words, is_accurate=equal)

    pair = cropped_pair(bench, pair, 6144, 8192)
    # One rank takes ten seconds, and so runs once.
    one = [match_on(bench, pair, 2 * DISPARITIES, 1, 1)] * setup.runs
    many = [match_on(bench, pair, 2 * DISPARITIES, ranks, 1) for _ in range(setup.runs)]
    equal = are_equal(bench, ranks)
    work = f"A 50-megapixel pair from PGM files, {2 * DISPARITIES} disparities, on {ranks} ranks of one thread"
    words = ("the same bits" if equal else "other bits", "")
    return [
        small,
        beside(work, many, "one rank", one, min_ratio=0.8 * ranks, floor=None, accuracies=words, is_accurate=equal),
    ]
