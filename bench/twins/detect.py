"""Noise, searched with a pedestrian-sized model of random weights in OpenCV's format."""

from pathlib import Path

import numpy as np


def commands(tessera: Path, folder: Path) -> list[list[str | Path]]:
    random = np.random.default_rng(0)
    components, parts = 6, 8

    def items(texts: list[str]) -> str:
        return "".join(f"<_>{text}</_>" for text in texts)

    def matrices(count: int, rows: int, columns: int) -> str:
        shape = f"<rows>{rows}</rows><cols>{32 * columns}</cols><dt>d</dt>"
        weights = random.normal(0, 0.01, (count, rows * columns * 32))
        return items([f"{shape}<data>{' '.join(f'{value:.4f}' for value in own)}</data>" for own in weights])

    fields = {
        "SBin": 8,
        "Interval": 5,
        "NumFeatures": 32,
        "NumComponents": components,
        "MaxSizeX": 5,
        "MaxSizeY": 11,
        "ScoreThreshold": 10,
        "Bias": "0 " * components,
        "LocationWeight": items(["0 0 0"] * components),
        "NumParts": f"{parts} " * components,
        "RootFilters": matrices(components, 11, 5),
        "PartFilters": matrices(components * parts, 6, 6),
        "Anchor": items([f"{4 * (i % 2)} {5 * (i // 2)}" for i in range(parts)] * components),
        "Deformation": items(["0.05 0 0.05 0"] * components * parts),
    }
    text = "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())
    (folder / "model.xml").write_text(f'<?xml version="1.0"?>\n<opencv_storage>{text}</opencv_storage>\n')
    images = [folder / f"noise-{i}.ppm" for i in range(2)]
    for image in images:
        image.write_bytes(b"P6 500 375 255\n" + random.bytes(500 * 375 * 3))
    return [["detect", *images, "--model", folder / "model.xml"]]
