"""Commands that do next to nothing."""

import subprocess
import time
from pathlib import Path
from statistics import median

import unmix
from harness import Figures

from headline.rows import Setup, alone

MAX_SECONDS = 0.03


def seconds_of(*command: str | Path) -> list[float]:
    times = []
    for _ in range(30):
        start = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - start)
    return times


def rows(setup: Setup) -> list[Figures]:
    if setup.on_gpu:
        return []
    commands: dict[str, list[str | Path]] = {
        "`tessera --help`": ["--help"],
        "`tessera info` on an ENVI cube": ["info", setup.scene.synthesise("scene", unmix.LINES)],
    }
    floor = median(seconds_of("true"))
    return [
        alone(work, seconds_of(setup.programs / "tessera", *words), max_seconds=MAX_SECONDS, floor=floor)
        for work, words in commands.items()
    ]
