"""Both networks, in training and in use."""

import subprocess
from pathlib import Path

import numpy as np


def commands(tessera: Path, folder: Path) -> list[list[str | Path]]:
    random = np.random.default_rng(0)
    for label in range(2):
        (folder / f"images/{label}").mkdir(parents=True)
        for number in range(40):
            pixels = random.integers(0, 128, (128, 128), np.uint8)
            pixels[:: 4 + 4 * label] += 100
            (folder / f"images/{label}/{number}.pgm").write_bytes(b"P5 128 128 255\n" + pixels.tobytes())
    times = np.arange(60_000) / 100
    falls = times % 10 > 9
    (folder / "wearers").mkdir()
    for subject in range(2):
        signal = random.normal(size=(len(times), 3)) * np.where(falls, 1, 0.1)[:, None] + np.array([0, 1, 0])
        rows = np.column_stack([times, signal, 2 * falls])
        np.savetxt(
            folder / f"wearers/{subject}.csv", rows, "%.2f,%.3f,%.3f,%.3f,%d", header="time,x,y,z,label", comments=""
        )
    runs: list[list[str | Path]] = []
    for job, inputs in [("classify", folder / "images"), ("falls", folder / "wearers")]:
        training: list[str | Path] = [f"{job}-train", inputs, "--epochs", "1"]
        subprocess.run([tessera, *training, "-o", folder / f"{job}.h5", "--quiet"], check=True)
        runs += [training, [job, inputs, "--model", folder / f"{job}.h5"]]
    return runs
