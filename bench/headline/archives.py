"""The benchmark scene as archives store it, beside the same scene as ENVI's int16.

A row's floor is ENVI's time plus that of inflating the file's chunks on all cores. On a CPU the times are of whole
processes, and the target is 1.2 floors. On a GPU they are of a warm worker, and it is the floor, or twice ENVI's time.

`python -m headline.archives`, run in bench/, also measures the other layouts.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from statistics import median

import h5py
import numpy as np
import unmix
from archive_files import Cog, Hdf5, Libdeflate
from harness import Figures, argument_parser, report, run_timed

from headline.rows import Setup, alone

BANDS_LAST, BANDS_FIRST = ("y", "x", "band"), ("band", "y", "x")
# The chunks are those that netCDF, h5py and GDAL choose by themselves.
HEADLINE: dict[str, Hdf5 | Cog] = {
    "plain.nc": Hdf5("float32 netCDF", "float32", dimensions=BANDS_LAST),
    "deflated.nc": Hdf5("float32 netCDF, shuffled and deflated", "float32", (171, 205, 75), True, BANDS_LAST),
    "gzipped.h5": Hdf5("gzipped HDF5", "int16", (32, 39, 28)),
    "pixels.tif": Cog("a deflated COG, interleaved by pixel", 512, by_pixel=True),
}
OTHERS: dict[str, Hdf5 | Cog] = {
    "bands.h5": Hdf5("shuffled and gzipped HDF5, a chunk for each band", "int16", (1, 512, 614), True, BANDS_FIRST),
    "lines.h5": Hdf5("shuffled and gzipped HDF5, a chunk for each line", "int16", (1, 614, 224), True, BANDS_LAST),
    "small.tif": Cog("a deflated COG, interleaved by pixel, in tiles of 128", 128, by_pixel=True),
    "bands.tif": Cog("a deflated COG, interleaved by band", 512, by_pixel=False),
}
LAYOUTS = HEADLINE | OTHERS
FLAGS = ["--endmembers", str(unmix.MATERIALS)]
MAX_FLOORS_ON_CPU = 1.2


def process_seconds(setup: Setup, cube: Path) -> float:
    result = setup.own("archives") / f"{cube.name}.result.h5"
    result.unlink(missing_ok=True)
    return float(run_timed([setup.programs / "tessera", "unmix", cube, "-o", result, *FLAGS])[1]["seconds"])


def warm_seconds(setup: Setup, cube: Path) -> list[float]:
    result = setup.own("archives") / f"{cube.name}.result.h5"
    command = [str(setup.programs / "tessera-repeat"), "unmix", str(cube), "-o", str(result), "--overwrite", *FLAGS]
    runs = subprocess.check_output([*command, "--runs", str(2 + setup.runs)]).splitlines()[2:]
    return [json.loads(run)["seconds_to_close"] for run in runs]


def abundances(setup: Setup, cube: Path) -> np.ndarray:
    with h5py.File(setup.own("archives") / f"{cube.name}.result.h5") as result:
        return np.asarray(result["abundances"])


def measure(setup: Setup, names: Iterable[str]) -> list[Figures]:
    header = setup.scene.synthesise("scene", unmix.LINES)
    deflate = Libdeflate(setup.programs / "tessera")
    files = {setup.own("archives") / name: LAYOUTS[name] for name in names}
    inflating = []
    for path, layout in files.items():
        if not path.exists():
            stored = np.fromfile(header.with_suffix(".img"), np.int16).reshape(unmix.LINES, unmix.BANDS, unmix.SAMPLES)
            layout.write(path.with_suffix(".partial"), np.ascontiguousarray(stored.transpose(0, 2, 1)), deflate)
            path.with_suffix(".partial").rename(path)
            # A result's sync must not pay for this file.
            subprocess.run(["sync", path], check=True)
        streams = layout.streams(path)
        inflating.append(min(deflate.seconds_to_inflate(*streams) for _ in range(2)))
    if setup.on_gpu:
        envi, *archives = [warm_seconds(setup, cube) for cube in [header, *files]]
    else:
        envi, *archives = setup.in_turns(*(partial(process_seconds, setup, cube) for cube in [header, *files]))
    figures = []
    for (path, layout), seconds, inflate_seconds in zip(files.items(), archives, inflating, strict=True):
        floor = median(envi) + inflate_seconds
        error = float(np.abs(abundances(setup, path) - abundances(setup, header)).max())
        row = alone(
            f"The scene as {layout.name}",
            seconds,
            max_seconds=max(floor, 2 * median(envi)) if setup.on_gpu else MAX_FLOORS_ON_CPU * floor,
            floor=floor,
            accuracy=f"abundances within {error:.0e} of ENVI's" if error else "ENVI's abundances, to the bit",
            # Dividing by the scale rounds the floats.
            is_accurate=error <= (1e-4 if path.suffix == ".nc" else 0),
        )
        figures.append({**row, "envi_seconds": median(envi), "inflate_seconds": inflate_seconds})
    return figures


def rows(setup: Setup) -> list[Figures]:
    return measure(setup, HEADLINE)


def many_cores(setup: Setup) -> list[Figures]:
    return measure(setup, HEADLINE)


def main() -> int:
    parser = argument_parser(__doc__, list(LAYOUTS))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--gpu", action="store_true", help="the programs are a CUDA build's")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        setup = Setup(arguments.programs, arguments.folder or Path(scratch), arguments.runs, arguments.gpu)
        return report(arguments.programs, dict(zip(arguments.only, measure(setup, arguments.only), strict=True)))


if __name__ == "__main__":
    sys.exit(main())
