"""Stereo's twins: SGM with every step of refinement, and the census pipeline."""

from pathlib import Path

import numpy as np


def commands(_tessera: Path, folder: Path) -> list[list[str | Path]]:
    rows, columns, wall, box = 375, 1242, 6, 30
    random = np.random.default_rng(0)
    sides = [folder / "left", folder / "right"]
    for frame in range(4):
        right = random.integers(0, 256, (rows, columns))
        left = np.roll(right, wall, axis=1)
        left[80:160, 200:400] = np.roll(right, box, axis=1)[80:160, 200:400]
        # Without texture, winners scatter and leave speckles and holes.
        left[200:] = right[200:] = 128
        for side, image in zip(sides, [left, right], strict=True):
            side.mkdir(exist_ok=True)
            noisy = np.clip(image + random.integers(-2, 3, image.shape), 0, 255).astype(np.uint8)
            (side / f"{frame}.pgm").write_bytes(f"P5 {columns} {rows} 255\n".encode() + noisy.tobytes())
    return [["stereo", *sides, "--method", method, "--disparities", "64"] for method in ["sgm", "census"]]
