"""The falls of `neural_accuracy`: a default training on SisFall, tested on eight other people.

Their recordings are tested as they are, under all 48 exchanges and sign changes of the axes, and in sets where each
has a random rotation of its own.
"""

from collections.abc import Iterator
from itertools import permutations, product
from pathlib import Path

import numpy as np
from harness import Figures, run_timed, unpack_data
from numpy.typing import NDArray

TEST_SUBJECTS = ["SA03", "SA08", "SA13", "SA18", "SA23", "SE03", "SE08", "SE13"]
MIN_RECALL = {"bkg": 0.92, "alert": 0.80, "fall": 0.95}
MIN_CAUGHT = 0.97
MAX_FALSE_ALARMS_PER_HOUR = 2
ROTATED_SETS = 4


def random_rotation(random: np.random.Generator) -> NDArray[np.float64]:
    orthogonal, triangular = np.linalg.qr(random.normal(size=(3, 3)))
    uniform = orthogonal * np.sign(np.diag(triangular))
    return np.asarray(uniform * np.linalg.det(uniform))


def write_worn_sets(sisfall: Path, folder: Path) -> None:
    """In `signed`, each axis is followed by its negative, so that --columns can choose any of the 48."""
    random = np.random.default_rng(0)
    for subject in TEST_SUBJECTS:
        for path in sorted((sisfall / "SisFall_dataset" / subject).glob("*.txt")):
            counts = np.loadtxt(path.read_text().strip().splitlines(), delimiter=",", usecols=(0, 1, 2))
            tables = {"signed": np.stack([counts, -counts], axis=2).reshape(-1, 6)}
            tables |= {f"rotated-{number}": counts @ random_rotation(random) for number in range(ROTATED_SETS)}
            for name, table in tables.items():
                (folder / name / subject).mkdir(parents=True, exist_ok=True)
                np.savetxt(folder / name / subject / path.name, table, "%.6g", ",")


def worn_sets(folder: Path) -> Iterator[tuple[str, Path, list[str]]]:
    """The kind, the folder and the columns of each."""
    for axes, signs in product(permutations(range(3)), product([1, 2], repeat=3)):
        yield "exchanged", folder / "signed", [str(2 * axis + sign) for axis, sign in zip(axes, signs, strict=True)]
    for number in range(ROTATED_SETS):
        yield "rotated", folder / f"rotated-{number}", ["1", "2", "3"]


def test_worn_sets(program: Path, model: Path, sisfall: Path, folder: Path) -> dict[str, Figures]:
    """The worst figures of each kind."""
    flags: list[str | Path] = ["--model", model, "--labels", sisfall, "--rate=200", "--units-per-g=256", "--quiet"]
    summaries: dict[str, list[Figures]] = {}
    for kind, recordings, columns in worn_sets(folder):
        summary, _ = run_timed(
            [program, "falls", recordings, "--columns", *columns, *flags, "-o", folder / "found.h5", "--overwrite"]
        )
        summaries.setdefault(kind, []).append(summary)
    worst = {"falls_caught": min, "caught_share": min, "false_events": max, "false_alarms_per_hour": max}
    return {
        kind: {figure: choose(summary[figure] for summary in own) for figure, choose in worst.items()}
        for kind, own in summaries.items()
    }


def falls(program: Path, folder: Path, seed: int) -> Figures:
    sisfall, model = unpack_data("falls/*.tar.xz", folder / "sisfall"), folder / "falls.h5"
    flags = ["--quiet", f"--seed={seed}", "--test-subjects", *TEST_SUBJECTS]
    summary, cost = run_timed([program, "falls-train", sisfall, "-o", model, *flags])
    write_worn_sets(sisfall, folder)
    test, worn = summary["test"], test_worn_sets(program, model, sisfall, folder)
    events_met = all(
        own["caught_share"] >= MIN_CAUGHT and own["false_alarms_per_hour"] <= MAX_FALSE_ALARMS_PER_HOUR
        for own in [test, *worn.values()]
    )
    return {
        "device": summary["device"],
        "training_seconds": cost["seconds"],
        **test,
        **worn,
        "target": f"recall >= {MIN_RECALL}; however worn, caught_share >= {MIN_CAUGHT} and "
        f"false_alarms_per_hour <= {MAX_FALSE_ALARMS_PER_HOUR}",
        "events_met": events_met,
        "met": events_met and all(test["recall"][label] >= least for label, least in MIN_RECALL.items()),
    }
