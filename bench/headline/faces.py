"""Landmarks in the boxes of 300-W's common test set, from decoded images: on a CPU beside dlib's shape predictor.

Both models are trained on first need, which takes some minutes, and `--keep` reuses them.
"""

import subprocess
from pathlib import Path

import h5py
import landmarks
import numpy as np
from harness import Figures, cores

from headline.rows import Setup, alone, beside

MIN_RATIO = 3
MAX_GPU_SECONDS = 5e-6
# dlib's default is 20, which takes ten times as long to train. It changes the predictor's error, but not its size.
DLIB_OVERSAMPLING = 2


def rows(setup: Setup) -> list[Figures]:
    bench = landmarks.Bench(setup.programs, setup.own("landmarks"))
    test = bench.split("test")
    times = 18 if setup.on_gpu else 3
    listed, count = bench.face_list(test, times), times * len(test.images)
    output = bench.folder / "points.raw"
    command: list[str | Path] = [setup.programs / "tessera-inference-bench", "landmarks", bench.model, listed, output]

    def run() -> float:
        return float(subprocess.check_output(command)) / count

    def error_of(points: landmarks.Array) -> float:
        return landmarks.error_percent(points.reshape(-1, *test.truth.shape)[times - 1], test.truth)

    with h5py.File(bench.model) as model:
        levels, points, cells, atoms = model["dictionary"].shape
        experts = levels * points * cells * model["experts"].shape[-1]
        products = experts + len(model["regressors"]) * points * cells * atoms + model["regressors"].size
    floor = products / setup.rates["float32"]
    work = "Landmarks of a face, from its box and decoded image"
    if setup.on_gpu:
        (seconds,) = setup.in_turns(run)
        error = error_of(np.fromfile(output, np.float32))
        is_accurate = error <= landmarks.MAX_ERROR
        accuracy = f"{error}% error"
        return [
            alone(work, seconds, max_seconds=MAX_GPU_SECONDS, floor=floor, accuracy=accuracy, is_accurate=is_accurate)
        ]

    peer_model, peer = bench.dlib_model(DLIB_OVERSAMPLING), {}

    def run_peer() -> float:
        peer.update(bench.dlib("fit", listed, peer_model, str(cores())))
        return float(peer["seconds"]) / count

    seconds, peer_seconds = setup.in_turns(run, run_peer)
    error, peer_error = error_of(np.fromfile(output, np.float32)), error_of(np.array(peer["points"]))
    faces = sum(row["split"] == "train" for row in bench.index.values())
    training = f"{faces:,} faces with oversampling {DLIB_OVERSAMPLING}"
    return [
        beside(
            work,
            seconds,
            f"dlib {peer['version']}",
            peer_seconds,
            min_ratio=MIN_RATIO,
            floor=floor,
            accuracies=(f"{error}% error", f"{peer_error}%, trained on {training}"),
            is_accurate=error <= min(peer_error, landmarks.MAX_ERROR),
        )
    ]
