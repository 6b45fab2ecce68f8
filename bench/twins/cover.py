"""MESMA's twin, with 75 spectra in 5 classes."""

from pathlib import Path

import numpy as np


def commands(_tessera: Path, folder: Path) -> list[list[str | Path]]:
    spectra, classes, bands, shape = 75, 5, 100, (200, 500)
    random = np.random.default_rng(0)
    library = 0.3 + np.cumsum(random.normal(0, 0.01, (spectra, bands)), axis=1)
    fractions = random.dirichlet([2, 1, 0.5], shape)[..., :2]
    pixels = np.einsum("lsk,lskb->lsb", fractions, library[random.integers(spectra, size=(*shape, 2))])
    np.save(folder / "cube.npy", (pixels + random.normal(0, 0.002, pixels.shape)).astype(np.float32))
    np.save(folder / "library.npy", library)
    (folder / "classes.txt").write_text("\n".join(str(row % classes) for row in range(spectra)))
    flags: list[str | Path] = ["--library", folder / "library.npy", "--classes", folder / "classes.txt"]
    return [["cover", folder / "cube.npy", "--band-axis", "last", *flags]]
