"""The two networks."""

import tempfile
from pathlib import Path

import h5py
import neural
from harness import Figures

from headline.rows import Setup, beside


def rows(setup: Setup) -> list[Figures]:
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
