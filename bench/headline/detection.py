"""Detection with deformable part models."""

from statistics import mean, median

import detect
from harness import Figures, cores

import stereo
from headline.rows import Setup, alone, beside


def rows(setup: Setup) -> list[Figures]:
    bench = detect.Bench(setup.programs, setup.own("detect"), detect.CLASSES, setup.runs)
    if setup.on_gpu:
        images = bench.images_of_one_size * 8
        runs = [bench.run("detect", images, *bench.models, "--precision", "fast") for _ in range(setup.runs)]
        # 960 part filters of 6 x 6 x 31 over 130,000 cells.
        floor = 960 * 36 * 31 * 130_000 / setup.rates["float16"]
        seconds = 1 / median(run["images_per_second"] for run in runs)
        return [alone("DPM, 20 classes on 500x375, `--precision fast`", seconds, floor, detect.MAX_GPU_MS / 1e3)]
    ms = detect.beside_peer(bench)[f"threads_{cores()}"]["ms"]
    # The pyramid alone: 5 scales an octave, and 50 operations a pixel to resize it and bin its gradient.
    pixels = mean(stereo.read_grey(image).size for image in detect.street_images()[3::4]) / (1 - 4 ** (-1 / 5))
    floor = 50 * pixels / setup.rates["float64"]
    return [
        beside(f"DPM, {mode}", ms[mode] / 1e3, floor, "`cv::dpm`", ms["opencv"] / 1e3, least)
        for mode, least in detect.MIN_RATIOS.items()
    ]
