"""Made-up wearers at 100 Hz, and a small network that is trained on them."""

import h5py
import numpy as np
from runs import InFolder

TIMES = np.arange(1000) / 100
STANDARD_GRAVITY = 9.80665


def wearer(seed, impact=True, degrees=90, restless=False):
    """Accelerations in g and labels. At 5 s an impact, or a gentle move, tips the wearer by `degrees`."""
    angle = np.radians(degrees) * np.clip((TIMES - 5) / 0.4, 0, 1)
    hits = impact & (TIMES >= 5) & (TIMES < 5.4)
    strength = 1 + 2.5 * hits * np.abs(np.sin(40 * TIMES)) + restless * (TIMES >= 5.4) * 0.8 * np.sin(15 * TIMES)
    signal = strength[:, None] * np.column_stack([0 * angle, -np.cos(angle), np.sin(angle)])
    return signal + np.random.default_rng(seed).normal(0, 0.03, signal.shape), 2 * hits


def table(headings, *columns, separator=","):
    rows = (
        separator.join(cell if isinstance(cell, str) else f"{cell:.9g}" for cell in row)
        for row in zip(*columns, strict=True)
    )
    return "\n".join([headings, *rows, ""])


class WithFallModel(InFolder):
    def setUp(self):
        super().setUp()
        for subject in range(3):
            (self.folder / f"wearers/{subject}").mkdir(parents=True)
            # The network is told that any impact is a fall, and so leaves the rest to the event rule.
            for number, flags in enumerate([(False, 0), (True, 90), (True, 0)]):
                signal, labels = wearer(10 * subject + number, *flags)
                text = table("time,x,y,z,label", TIMES, *signal.T, labels)
                (self.folder / f"wearers/{subject}/{number}.csv").write_text(text)
        self.succeed(
            "falls-train",
            "wearers",
            "--units",
            8,
            "--layers",
            1,
            "--window",
            50,
            "--epochs",
            30,
            "--batch",
            16,
            "-o",
            "model.h5",
        )

    def write(self, name, signal):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(table("time,x,y,z", TIMES[: len(signal)], *signal.T))
        return name

    def find(self, *arguments, job="falls", code=0):
        """The summary, with the datasets of /windows and /events among its fields."""
        summary = self.succeed(job, *arguments, "--model", "model.h5", "-o", "found.h5", "--overwrite", code=code)
        with h5py.File(self.folder / "found.h5") as result:
            for group in ["windows", "events"]:
                summary |= {f"{group}/{name}": values[:] for name, values in result[group].items()}
        return summary
