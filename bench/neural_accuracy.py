"""Trains both networks with their defaults, tests them, and prints one JSON object. Exits 1 if a target is missed.

falls      SisFall, with eight subjects held out, and the sensor worn in every way
coil20     known and unknown objects, as the data's index.csv splits them
caltech25  the same for web pictures
"""

import csv
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

from falls_accuracy import falls
from harness import DATA, Figures, argument_parser, report, run_timed, unpack_data


def open_set(name: str, least_accuracy: float, least_auroc: float, program: Path, folder: Path, seed: int) -> Figures:
    unpack_data(f"classify/{name}.tar.xz", folder)
    for row in csv.DictReader((DATA / "classify/index.csv").read_text().splitlines()):
        if row["set"] == name:
            place = folder / row["split"] / row["file"]
            place.parent.mkdir(parents=True, exist_ok=True)
            (folder / row["file"]).rename(place)
    model, labels = folder / f"{name}.h5", folder / f"{name}-labels.h5"
    trained, cost = run_timed(
        [program, "classify-train", folder / "train" / name, "-o", model, "--quiet", f"--seed={seed}"]
    )
    test, _ = run_timed(
        [program, "classify", folder / "test" / name, "--model", model, "-o", labels, "--truth", "--quiet"]
    )
    return {
        "device": trained["device"],
        "training_seconds": cost["seconds"],
        **{key: test[key] for key in ["known_images", "unknown_images", "scores"]},
        "target": f"by the default score, accuracy >= {least_accuracy} and auroc >= {least_auroc}",
        "met": test["accuracy"] >= least_accuracy and test["auroc"] >= least_auroc,
    }


BENCHMARKS: dict[str, Callable[[Path, Path, int], Figures]] = {
    "falls": falls,
    "coil20": partial(open_set, "coil20", 0.96, 0.95),
    "caltech25": partial(open_set, "caltech25", 0.65, 0.70),
}


def main() -> int:
    parser = argument_parser(__doc__, list(BENCHMARKS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0], help="one training for each")
    arguments = parser.parse_args()
    figures = {}
    for name, seed in product(arguments.only, arguments.seeds):
        with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
            figures[f"{name}, seed {seed}"] = BENCHMARKS[name](arguments.programs / "tessera", Path(folder), seed)
    return report(arguments.programs, figures)


if __name__ == "__main__":
    sys.exit(main())
