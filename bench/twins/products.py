"""The twins of the products of a covariance: the projections, and local RX."""

import subprocess
from pathlib import Path


def commands(tessera: Path, folder: Path) -> list[list[str | Path]]:
    scene = folder / "scene.hdr"
    subprocess.run([tessera, "synth", "-o", scene, "--lines", "96", "--samples", "614", "--quiet"], check=True)
    return [
        ["targets", scene, "--spectra", folder / "scene.truth.h5"],
        ["transform", scene, "--components", "20"],
        ["anomalies", scene, "--window", "0,0,32,21", "--window-sizes", "5,21"],
    ]
