"""A row of the headline tables, and when it meets its target."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median, quantiles

import ceilings
import unmix
from harness import Figures


@dataclass(frozen=True)
class Setup:
    programs: Path
    folder: Path
    runs: int
    on_gpu: bool

    def own(self, name: str) -> Path:
        (self.folder / name).mkdir(exist_ok=True)
        return self.folder / name

    @cached_property
    def scene(self) -> unmix.Bench:
        return unmix.Bench(self.programs, unmix.LIBRARY, self.own("unmix"), self.runs)

    @cached_property
    def rates(self) -> ceilings.Rates:
        files = ceilings.file_rates(self.scene.synthesise("scene", unmix.LINES).with_suffix(".img"))
        return files | (ceilings.gpu_rates() if self.on_gpu else ceilings.cpu_rates())

    def in_turns(self, *timed: Callable[[], float]) -> list[list[float]]:
        """The seconds of each function in each run, after a turn that warms the caches."""
        turns = [[run() for run in timed] for _ in range(1 + self.runs)]
        return [list(seconds) for seconds in zip(*turns[1:], strict=True)]


def spread(values: Sequence[float]) -> float:
    """The interquartile range."""
    lower, _, upper = quantiles(values, method="inclusive")
    return upper - lower


def beside(
    work: str,
    seconds: Sequence[float],
    peer: str,
    peer_seconds: Sequence[float],
    *,
    min_ratio: float | None,
    floor: float | None,
    accuracies: tuple[str, str] = ("", ""),
    is_accurate: bool = True,
) -> Figures:
    """Runs that took turns with a peer's. `accuracies` are ours and the peer's, in words."""
    ratios = [theirs / ours for ours, theirs in zip(seconds, peer_seconds, strict=True)]
    return {
        "work": work,
        "seconds": median(seconds),
        "floor": floor,
        "peer": peer,
        "peer_seconds": median(peer_seconds),
        "ratio": median(ratios),
        "spread": spread(ratios),
        "accuracies": accuracies,
        "min_ratio": min_ratio,
        "met": is_accurate and (min_ratio is None or median(ratios) - spread(ratios) > min_ratio),
    }


def alone(
    work: str,
    seconds: Sequence[float],
    *,
    max_seconds: float | None,
    floor: float | None,
    accuracy: str = "",
    is_accurate: bool = True,
) -> Figures:
    return {
        "work": work,
        "seconds": median(seconds),
        "floor": floor,
        "spread": spread(seconds),
        "accuracies": (accuracy, ""),
        "max_seconds": max_seconds,
        "met": is_accurate and (max_seconds is None or median(seconds) + spread(seconds) < max_seconds),
    }
