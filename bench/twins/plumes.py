"""A swath with EMIT's lines and bands, under a made-up gas."""

import subprocess
from pathlib import Path

import numpy as np


def commands(tessera: Path, folder: Path) -> list[list[str | Path]]:
    gas, scene = folder / "gas.txt", folder / "swath.hdr"
    nm = np.arange(400, 2501, 5)
    np.savetxt(gas, np.c_[nm, -1e-5 * np.sin(nm / 9) ** 4])
    size = ["--lines", "1280", "--samples", "48", "--bands", "285", "--type", "float32"]
    subprocess.run([tessera, "synth", *size, "--absorption", gas, "-o", scene, "--quiet"], check=True)
    return [["plumes", scene, "--absorption", gas]]
