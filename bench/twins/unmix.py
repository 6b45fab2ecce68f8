"""Unmixing's twins: widening, projection, VCA's search and the solvers."""

import subprocess
from pathlib import Path


def commands(tessera: Path, folder: Path) -> list[list[str | Path]]:
    # Floats, so that the moments widen the pixels under either choice of kernels.
    scene = folder / "scene.hdr"
    flags = ["--lines", "512", "--materials", "23", "--type", "float32", "--quiet"]
    subprocess.run([tessera, "synth", "-o", scene, *flags], stdout=subprocess.DEVNULL, check=True)
    return [["unmix", scene, "--endmembers", "23"]]
