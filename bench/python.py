"""Times the Python package, and prints one JSON object. Exits 1 if a target is missed.

import  `import tessera`, after NumPy and xarray
small   a second call on a 32 x 32 x 200 cube with given spectra
scene   the benchmark scene from an array, beside the command on its file, taking turns
memory  the peak of a process that loads that array and unmixes it, less what it held before
frames  a StereoMatcher on 640 x 480 pairs, beside one call on all of them
gpu     the benchmark scene from a CuPy array to CuPy maps, warm; needs the CUDA build
"""

import importlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from harness import Figures, argument_parser, report
from numpy.typing import NDArray
from unmix import BANDS, LIBRARY, LINES, MATERIALS, SAMPLES, Bench

# The scene's array is (line, band, sample), as its file is.
CHAIN = {"band_axis": "middle", "scale": 10000, "endmembers": MATERIALS, "extractor": "vca"}


def package() -> Any:
    return importlib.import_module("tessera")


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return round(1000 * (time.perf_counter() - start), 2)


def in_new_process(script: str) -> list[float]:
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    return list(map(float, subprocess.check_output([sys.executable, "-c", script], env=variables).split()))


def scene_array(bench: Bench) -> NDArray[np.int16]:
    return np.fromfile(bench.synthesise("scene", LINES).with_suffix(".img"), np.int16).reshape(LINES, BANDS, SAMPLES)


def importing(bench: Bench) -> Figures:
    script = (
        "import time, numpy, xarray; start = time.perf_counter(); import tessera; print(time.perf_counter() - start)"
    )
    seconds = median(in_new_process(script)[0] for _ in range(bench.runs))
    return {"seconds": round(seconds, 3), "target": "seconds < 0.2", "met": seconds < 0.2}


def small(bench: Bench) -> Figures:
    scene = package().synth(lines=32, samples=32, bands=200, output=bench.folder / "small.hdr")
    cube = package().open_cube(bench.folder / "small.hdr").transpose("y", "x", "band").values.copy()
    spectra = scene.endmembers.values
    first, second, *later = (milliseconds(lambda: package().unmix(cube, endmembers=spectra)) for _ in range(50))
    return {
        "first_ms": first,
        "second_ms": second,
        "later_ms": median(later),
        "target": "second_ms < 10",
        "met": second < 10,
    }


def scene(bench: Bench) -> Figures:
    cube, header = scene_array(bench), bench.synthesise("scene", LINES)
    ours, commands = [], []
    for _ in range(2 * bench.runs):
        ours.append(milliseconds(lambda: package().unmix(cube, **CHAIN)))
        commands.append(1000 * bench.run_process(header)["total"])
    expected = package().open(bench.folder / "tessera.h5").abundances
    np.testing.assert_array_equal(package().unmix(cube, **CHAIN).abundances, expected)
    return {
        "first_ms": ours[0],
        "function_ms": median(ours),
        "command_ms": round(median(commands), 2),
        "target": "function_ms <= command_ms",
        "met": median(ours) <= median(commands),
    }


def memory(bench: Bench) -> Figures:
    script = f"""
import numpy as np, tessera
def status(name): return 1024 * int(dict(line.split(":") for line in open("/proc/self/status"))[name].split()[0])
idle = status("VmRSS")
cube = np.fromfile({str(bench.synthesise("scene", LINES).with_suffix(".img"))!r}, np.int16)
result = tessera.unmix(cube.reshape({LINES}, {BANDS}, {SAMPLES}), **{CHAIN})
print(idle, status("VmHWM") - idle, cube.nbytes + result.nbytes)
"""
    idle, peak, data = in_new_process(script)
    return {
        "interpreter_mb": round(idle / 1e6),
        "peak_mb": round(peak / 1e6),
        "input_and_output_mb": round(data / 1e6),
        "ratio": round(peak / data, 3),
        "target": "ratio < 1.3",
        "met": peak / data < 1.3,
    }


def frames(bench: Bench) -> Figures:
    lefts = np.random.default_rng(0).integers(0, 256, (10 * bench.runs, 480, 640), np.uint8)
    rights = np.roll(lefts, -20, 2)
    matcher = package().StereoMatcher(disparities=64)
    each = [milliseconds(lambda: matcher(*pair)) for pair in zip(lefts, rights, strict=True)]  # noqa: B023
    whole = milliseconds(lambda: package().stereo(lefts, rights, disparities=64))
    return {
        "first_ms": each[0],
        "frame_ms": median(each),
        "frame_of_a_stack_ms": round(whole / len(each), 2),
        "met": None,
    }


def gpu(bench: Bench) -> Figures:
    cupy = importlib.import_module("cupy")
    cube = cupy.asarray(scene_array(bench))
    results = [package().unmix(cube, **CHAIN, device_output=True)]

    def unmix(**changes: Any) -> None:
        results[0] = package().unmix(cube, **{**CHAIN, **changes}, device_output=True)
        cupy.cuda.Device().synchronize()

    default_ms = median(
        milliseconds(lambda: unmix(endmembers="auto", extractor="refined")) for _ in range(5 * bench.runs)
    )
    warm_ms = median(milliseconds(unmix) for _ in range(10 * bench.runs))
    summary = package().summary(results[0])
    np.testing.assert_array_equal(results[0].abundances.data.get(), package().unmix(cube.get(), **CHAIN).abundances)
    return {
        "device": summary["device"],
        "warm_ms": warm_ms,
        "seconds": summary["seconds"],
        "with_default_count_and_extractor_ms": default_ms,
        "target": "warm_ms <= 12",
        "met": warm_ms <= 12,
    }


BENCHMARKS: dict[str, Callable[[Bench], Figures]] = {
    "import": importing,
    "small": small,
    "scene": scene,
    "memory": memory,
    "frames": frames,
    "gpu": gpu,
}


def main() -> int:
    parser = argument_parser(__doc__, list(BENCHMARKS), default=["import", "small", "scene", "memory", "frames"])
    parser.add_argument("--library", type=Path, default=LIBRARY)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.programs.resolve() / "python"))
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        bench = Bench(arguments.programs, arguments.library, Path(folder), arguments.runs)
        return report(arguments.programs, {name: BENCHMARKS[name](bench) for name in arguments.only})


if __name__ == "__main__":
    sys.exit(main())
