"""The twin for the moments of 8- and 16-bit cubes, which stands for widening and a product of doubles."""

import subprocess
from pathlib import Path


def commands(tessera: Path, folder: Path) -> list[list[str | Path]]:
    scene = folder / "scene.hdr"
    subprocess.run([tessera, "synth", "-o", scene, "--lines", "128", "--quiet"], stdout=subprocess.DEVNULL, check=True)
    return [["unmix", scene, "--stop-after", "statistics"]]
