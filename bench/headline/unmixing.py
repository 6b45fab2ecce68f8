"""The benchmark scene, from its file to a closed result, with default settings but for the number of endmembers."""

import os
import shutil
import tempfile
from pathlib import Path

import h5py
import numpy as np
import numpy_chain
from harness import Figures
from scipy.optimize import linear_sum_assignment
from unmix import BANDS, LINES, MATERIALS, SAMPLES

import campaign
from headline.rows import Setup, alone, beside

PIXELS = LINES * SAMPLES
SCENE_BYTES = 2 * PIXELS * BANDS
MAP_BYTES = 4 * PIXELS * (MATERIALS + 1)
PROCESS = "Unmixing a scene, as a process"


def errors(setup: Setup, result: Path) -> tuple[float, float]:
    """The mean spectral angle and the abundances' RMSE, under the best matching to the true materials."""
    truth = setup.scene.synthesise("scene", LINES).with_suffix(".truth.h5")
    with h5py.File(result) as found, h5py.File(truth) as true:
        units = [file["endmembers"][:] / np.linalg.norm(file["endmembers"], axis=1)[:, None] for file in (found, true)]
        angles = np.arccos(np.clip(units[0] @ units[1].T, -1, 1))
        own, matches = linear_sum_assignment(angles)
        squares = (found["abundances"][:] - true["abundances"][:][matches]) ** 2
    return float(angles[own, matches].mean()), float(np.sqrt(squares.mean()))


def in_words(angle: float, rmse: float) -> str:
    return f"{angle:.4f} rad, RMSE {rmse:.4f}"


def own_errors(setup: Setup) -> tuple[float, float]:
    return errors(setup, setup.scene.folder / "tessera.h5")


def process_seconds(setup: Setup) -> float:
    # Our sync must not pay for what others left unsynced.
    os.sync()
    return float(setup.scene.run_process(setup.scene.synthesise("scene", LINES))["total"])


def cpu_floor(setup: Setup) -> float:
    """Reading, the Gram matrix, two projections of the cube, and 8 restarts of VCA. FCLS is not counted."""
    rates = setup.rates
    gram = BANDS * (BANDS + 1) / 2 / rates["int16"]
    projections = 2 * MATERIALS * BANDS / rates["float64"]
    search = 8 * MATERIALS**2 / rates["float32"]
    return SCENE_BYTES / rates["read"] + PIXELS * (gram + projections + search)


def beside_numpy(setup: Setup) -> Figures:
    folder = setup.scene.folder
    scene = numpy_chain.Scene(setup.scene.synthesise("scene", LINES).with_suffix(".img"), LINES, SAMPLES, BANDS, 10000)

    def peer_seconds() -> float:
        (folder / "peer.h5").unlink(missing_ok=True)
        return numpy_chain.unmix(scene, MATERIALS, folder / "peer.h5")

    theirs, ours = setup.in_turns(peer_seconds, lambda: process_seconds(setup))
    with h5py.File(folder / "peer.h5") as peer, h5py.File(folder / "tessera.h5") as tessera:
        np.testing.assert_allclose(tessera["covariance"], peer["covariance"], atol=1e-12)
        np.testing.assert_array_equal(tessera["virtual_dimensionality"], peer["virtual_dimensionality"])
        np.testing.assert_array_equal(tessera["selected_bands"][:10], peer["selected_bands"][:10])
    own, peers = own_errors(setup), errors(setup, folder / "peer.h5")
    return beside(
        PROCESS,
        ours,
        "NumPy with SPAMS",
        theirs,
        min_ratio=7,
        floor=cpu_floor(setup),
        accuracies=(in_words(*own), in_words(*peers)),
        is_accurate=own[0] <= peers[0] and own[1] <= peers[1],
    )


def on_gpu(setup: Setup) -> list[Figures]:
    (cold,) = setup.in_turns(lambda: process_seconds(setup))
    accuracy = in_words(*own_errors(setup))
    campaign.link_scenes(setup.scene)
    with tempfile.TemporaryDirectory(dir=campaign.TMPFS) as in_memory:
        (steady,) = setup.in_turns(lambda: campaign.steady_seconds_a_scene(setup.scene, Path(in_memory) / "results"))
    shutil.rmtree(setup.scene.folder / "archive")
    read = SCENE_BYTES / setup.rates["read"]
    return [
        alone("Unmixing a scene in a campaign, to tmpfs", steady, max_seconds=0.009, floor=read, accuracy=accuracy),
        alone(f"{PROCESS}, cold", cold, max_seconds=0.40, floor=None, accuracy=accuracy),
    ]


def rows(setup: Setup) -> list[Figures]:
    return on_gpu(setup) if setup.on_gpu else [beside_numpy(setup)]


def many_cores(setup: Setup) -> list[Figures]:
    (seconds,) = setup.in_turns(lambda: process_seconds(setup))
    floor = max(cpu_floor(setup), MAP_BYTES / setup.rates["write"])
    return [alone(PROCESS, seconds, max_seconds=0.11, floor=floor, accuracy=in_words(*own_errors(setup)))]
