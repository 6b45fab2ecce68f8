"""Stereo matching."""

from harness import DATA, Figures, cores

import stereo
from headline.rows import Setup, alone, beside


def rows(setup: Setup) -> list[Figures]:
    figures = stereo.speed(stereo.Bench(setup.programs, DATA / "stereo", setup.own("stereo"), setup.runs, [cores()]))
    rows = []
    # For each disparity: 6 operations on bytes for a distance, then 2 for a box, or 7 for each of 8 paths.
    for method, name, work, peer, operations in [
        ("census", "640x480x64", "Census", "StereoBM", 8),
        ("sgm", "1242x375x128", "SGM with 8 paths", "StereoSGBM", 62),
    ]:
        case = stereo.CASES[name]
        cells = case.width * case.height * case.disparities
        if setup.on_gpu:
            # A GPU counts bits at an eighth of its rate for floats. Each path's costs are written and read once.
            floor = 8 * cells / setup.rates["float32"] if method == "census" else 16 * cells / setup.rates["memory"]
            ms = figures[f"{method} {name}"]["batched_ms"]
            rows.append(alone(f"{work}, {name}, in batches", ms / 1e3, floor, stereo.MAX_GPU_MS[method, name] / 1e3))
        else:
            own = figures[f"{method} {name}, {cores()} thread(s)"]
            floor = operations * cells / setup.rates["int8"]
            ours, theirs = own["one_pair_ms"] / 1e3, own["opencv_ms"] / 1e3
            rows.append(beside(f"{work}, {name}", ours, floor, peer, theirs, stereo.MIN_RATIOS[method, name]))
    return rows
