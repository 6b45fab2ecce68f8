"""The benchmark scene, from its file to a closed result."""

import json
import sys
import tempfile
from pathlib import Path

import unmix
from harness import Figures, cores

import campaign
from headline.rows import Setup, alone, beside

PIXELS = unmix.LINES * unmix.SAMPLES
SCENE_BYTES = 2 * PIXELS * unmix.BANDS
MAP_BYTES = 4 * PIXELS * (unmix.MATERIALS + 1)


def rows(setup: Setup) -> list[Figures]:
    rates = setup.rates
    read, write = SCENE_BYTES / rates["read"], MAP_BYTES / rates["write"]
    if setup.on_gpu:
        warm = unmix.warm(setup.scene)
        with tempfile.TemporaryDirectory(dir=campaign.TMPFS) as in_memory:
            steady = campaign.scenes(setup.scene, Path(in_memory))
        print(json.dumps({"warm": warm, "scenes": steady}), file=sys.stderr)
        return [
            alone("Scene: statistics", warm["seconds"]["statistics"], read, unmix.MAX_GPU_SECONDS["statistics"]),
            alone("Scene: whole chain", warm["seconds_to_close"], read + write, unmix.MAX_GPU_SECONDS["total"]),
            *(
                alone(f"Scene in a campaign, to tmpfs, {workers}", steady[key] / 1e3, read, campaign.MAX_MS / 1e3)
                for workers, key in [
                    ("one worker", "ms_a_scene_to_tmpfs"),
                    ("two workers on the card", "ms_a_scene_to_tmpfs_by_two_workers"),
                ]
            ),
        ]
    figures = unmix.beside_peer(setup.scene)
    statistics = read + PIXELS * unmix.BANDS * (unmix.BANDS + 1) / 2 / rates["int16"]
    # Two projections of the cube, and 8 restarts of VCA. FCLS is not counted.
    products = PIXELS * unmix.MATERIALS * (2 * unmix.BANDS + 8 * unmix.MATERIALS)
    floors = {"statistics": statistics, "total": statistics + products / rates["float64"] + write / cores()}
    return [
        beside(work, figures["tessera"][key], floors[key], peer, figures["numpy"][key], unmix.MIN_RATIOS[key])
        for key, work, peer in [
            ("statistics", "Scene: statistics", "NumPy"),
            ("total", "Scene: whole chain, as a process", "NumPy and SciPy"),
        ]
    ]
