"""Face landmarks."""

import h5py
import landmarks
from harness import Figures, cores

from headline.rows import Setup, alone, beside


def rows(setup: Setup) -> list[Figures]:
    bench = landmarks.Bench(setup.programs, setup.own("landmarks"), setup.runs)
    with h5py.File(bench.model) as model:
        levels, points, cells, atoms = model["dictionary"].shape
        experts = levels * points * cells * model["experts"].shape[-1]
        products = experts + len(model["regressors"]) * points * cells * atoms + model["regressors"].size
    floor = products / setup.rates["float32"]
    error = bench.error(bench.split("test"))
    work = f"Landmarks of a face, at {error}% error"
    if setup.on_gpu:
        row = alone(work, 1 / landmarks.speed(bench)["drmf"]["decoding_aside"], floor, 1 / landmarks.MIN_GPU_RATE)
    else:
        rates = landmarks.beside_peer(bench)[f"threads_{cores()}"]["faces_per_second"]
        row = beside(work, 1 / rates["drmf"], floor, "dlib", 1 / rates["dlib"], landmarks.MIN_RATIO)
    return [{**row, "met": row["met"] and error <= landmarks.MAX_ERROR}]
