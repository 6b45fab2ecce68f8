"""Fits in given boxes, by both methods, with a model that is trained on drawn faces."""

import subprocess
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

SIDE = 160


def outline() -> NDArray[np.float64]:
    """66 points in the order of a face's, mirrored as a face's are, in a box of about 1."""

    def ring(x: float, y: float, width: float, height: float, degrees: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.stack([x - width * np.cos(np.radians(degrees)), y - height * np.sin(np.radians(degrees))], axis=1)

    parts = [ring(0, -0.25, 0.5, 0.75, np.linspace(0, -180, 17))]
    parts += [ring(x, -0.35, 0.16, 0.08, np.linspace(20, 160, 5)) for x in (-0.23, 0.23)]
    parts += [np.stack([np.zeros(4), np.linspace(-0.25, -0.03, 4)], axis=1)]
    parts += [ring(0, 0.02, 0.1, 0.04, np.linspace(-20, -160, 5))]
    parts += [ring(x, -0.22, 0.09, 0.04, np.linspace(0, 300, 6)) for x in (-0.22, 0.22)]
    parts += [ring(0, 0.24, 0.19, 0.09, np.linspace(0, 330, 12))]
    parts += [ring(0, 0.24, 0.13, 0.03, np.array([45.0, 90, 135, 225, 270, 315]))]
    return np.concatenate(parts)


def draw_faces(folder: Path, count: int) -> list[NDArray[np.float64]]:
    """Writes images with a dark spot at each point, and their .pts files."""
    folder.mkdir()
    random = np.random.default_rng(1)
    y, x = np.mgrid[1 : SIDE + 1, 1 : SIDE + 1]
    faces = []
    for number in range(count):
        points = outline() @ (np.eye(2) + random.normal(0, 0.05, (2, 2))) * 80 + random.normal(SIDE / 2, 0.7, (66, 2))
        spots = sum(np.exp(-((x - across) ** 2 + (y - down) ** 2) / 6) for across, down in points)
        grey = np.clip(190 - 110 * spots + random.normal(0, 8, x.shape), 0, 255).astype(np.uint8)
        (folder / f"{number}.pgm").write_bytes(f"P5 {SIDE} {SIDE} 255\n".encode() + grey.tobytes())
        rows = "".join(f"{across:.2f} {down:.2f}\n" for across, down in points)
        (folder / f"{number}.pts").write_text(f"version: 1\nn_points: 66\n{{\n{rows}}}\n")
        faces.append(points)
    return faces


def commands(tessera: Path, folder: Path) -> list[list[str | Path]]:
    images, model, boxes = folder / "faces", folder / "faces.h5", folder / "boxes.csv"
    faces = draw_faces(images, 12)
    subprocess.run([tessera, "landmarks-train", images, "--perturbations", "4", "-o", model, "--quiet"], check=True)
    rows = [",".join(map(str, [number, *points.min(0), *points.max(0)])) for number, points in enumerate(faces)]
    boxes.write_text("\n".join(["name,box_x0,box_y0,box_x1,box_y1", *rows * 8]) + "\n")
    return [["landmarks", images, "--model", model, "--boxes", boxes, "--method", way] for way in ("drmf", "rlms")]
