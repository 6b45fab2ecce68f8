"""Trains the CNN by default on several seeds, tests it, and prints one JSON object. Exits 1 if a target is missed.

coil20     known and unknown objects, as the data's index.csv splits them
caltech25  the same for web pictures
"""

import csv
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np
from harness import DATA, Figures, argument_parser, report, run_timed, unpack_data

SHARES = [0.8, 0.9, 0.95]


@dataclass
class Target:
    accuracy: float
    auroc: float
    unknown_rejected: float


TARGETS = {"coil20": Target(0.96, 0.95, 0.9), "caltech25": Target(0.65, 0.70, 0.25)}


def split(name: str, folder: Path) -> None:
    unpack_data(f"classify/{name}.tar.xz", folder)
    for row in csv.DictReader((DATA / "classify/index.csv").read_text().splitlines()):
        if row["set"] == name:
            place = folder / row["split"] / Path(row["file"]).relative_to(name)
            place.parent.mkdir(parents=True, exist_ok=True)
            (folder / row["file"]).rename(place)


def write_featureless(folder: Path) -> None:
    """Blanks of every fifth level, and uniform and normal noise, at three sizes."""
    folder.mkdir()
    random = np.random.default_rng(0)
    pictures = [np.full((128, 128), level) for level in range(0, 256, 5)]
    for size in [(64, 64), (128, 128), (480, 640)]:
        pictures += [random.integers(0, 256, size) for _ in range(8)]
        pictures += [random.normal(level, spread, size) for level in [20, 128, 235] for spread in [2, 10, 40]]
    for number, picture in enumerate(pictures):
        header = f"P5 {picture.shape[1]} {picture.shape[0]} 255\n".encode()
        (folder / f"{number}.pgm").write_bytes(header + picture.clip(0, 255).astype(np.uint8).tobytes())


def one_seed(program: Path, folder: Path, seed: int) -> Figures:
    model = folder / f"model-{seed}.h5"
    trained, _ = run_timed([program, "classify-train", folder / "train", "-o", model, "--quiet", f"--seed={seed}"])

    def classify(images: str, *flags: str) -> Figures:
        result = ["-o", str(folder / f"labels-{seed}.h5"), "--overwrite", "--quiet"]
        return run_timed([program, "classify", folder / images, "--model", model, *result, *flags])[0]

    default = classify("test", "--truth")
    by_share = {share: classify("test", "--truth", f"--keep-known={share}") for share in SHARES[:-1]}
    featureless = classify("featureless")
    return {
        "device": trained["device"],
        "by_share": {share: summary["scores"] for share, summary in (by_share | {SHARES[-1]: default}).items()},
        "featureless_rejected": featureless["rejected"] / featureless["images"],
    }


def spread(values: list[float]) -> Figures:
    return {"mean": round(mean(values), 4), "seeds": [round(value, 4) for value in values]}


def open_set(name: str, program: Path, folder: Path, seeds: list[int], at_once: int) -> Figures:
    split(name, folder)
    write_featureless(folder / "featureless")
    with ThreadPoolExecutor(at_once) as pool:
        runs = list(pool.map(partial(one_seed, program, folder), seeds))

    def over_seeds(score: str, figure: str, share: float = SHARES[-1]) -> Figures:
        return spread([run["by_share"][share][score][figure] for run in runs])

    scores = {
        score: {figure: over_seeds(score, figure) for figure in ["accuracy", "auroc", "unknown_rejected"]}
        | {"known_kept": {str(share): over_seeds(score, "known_kept", share) for share in SHARES}}
        for score in runs[0]["by_share"][SHARES[-1]]
    }
    featureless = spread([run["featureless_rejected"] for run in runs])
    default, target = scores["distance"], TARGETS[name]
    return {
        "device": runs[0]["device"],
        "scores": scores,
        "featureless_rejected": featureless,
        "target": f"by distance, means of at least {vars(target)}; known_kept within 0.05; all featureless rejected",
        "met": all(default[figure]["mean"] >= least for figure, least in vars(target).items())
        and all(abs(kept["mean"] - float(share)) <= 0.05 for share, kept in default["known_kept"].items())
        and featureless["mean"] == 1,
    }


def main() -> int:
    parser = argument_parser(__doc__, list(TARGETS))
    parser.add_argument("--seeds", nargs="+", type=int, default=list(range(5)), help="one training for each")
    parser.add_argument("--at-once", type=int, default=1, help="trainings that run side by side")
    arguments = parser.parse_args()
    figures = {}
    for name in arguments.only:
        with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
            program = arguments.programs / "tessera"
            figures[name] = open_set(name, program, Path(folder), arguments.seeds, arguments.at_once)
    return report(arguments.programs, figures)


if __name__ == "__main__":
    sys.exit(main())
