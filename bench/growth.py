"""Runs each job on a usual input and on ten times the work.

The task may take at most 11 times as long, in the median of several runs. The whole process must stay within --memory.
Trainings get small sets and few epochs, since only the ratio counts.
"""

import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median

import cv2
import numpy as np
from harness import DATA, ROOT, Figures, run_timed, unpack_data
from headline.rows import spread

TIMES = 10
MAX_RATIO = 11
PEDESTRIANS = ["--model", DATA / "dpm/models/opencv/inriaperson.xml"]
STREETS = DATA / "dpm/pennfudan"
METHANE = ["--absorption", DATA / "hsi/methane/ch4.hdr"]
KITTI = DATA / "stereo/kitti_sequence"

Words = Sequence[object]


@dataclass(frozen=True)
class Case:
    job: str
    work: str
    mebibytes: int
    arguments: Callable[[int], Words]  # for so many times that work


def link(folder: Path, files: Sequence[Path], names: Sequence[str] = ()) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for file, name in zip(files, names or [file.name for file in files], strict=True):
        (folder / name).symlink_to(file.absolute())
    return folder


def write_recording(path: Path, seconds: float) -> Path:
    """Noise about gravity, with a fall every ten seconds."""
    times = np.arange(round(100 * seconds)) / 100
    falls = times % 10 > 9
    noise = np.random.default_rng(0).normal(size=(len(times), 3)) * np.where(falls, 1, 0.1)[:, None]
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = np.column_stack([times, noise + np.array([0, 1, 0]), 2 * falls])
    np.savetxt(path, rows, "%.2f,%.3f,%.3f,%.3f,%d", header="time,ax,ay,az,label", comments="")
    return path


@dataclass
class Bench:
    programs: Path
    folder: Path

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def run(self, job: str, arguments: Words, output: Path) -> tuple[Figures, Figures]:
        command = [self.programs / "tessera", job, *arguments, "-o", output, "--quiet"]
        return run_timed([str(word) for word in command], with_memory=True)

    def make(self, job: str, arguments: Words, name: str = "made.h5") -> Path:
        output = self.new_folder() / name
        self.run(job, arguments, output)
        return output

    def cost(self, job: str, arguments: Words) -> tuple[float, int]:
        """The task's seconds, and the process's megabytes."""
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            summary, cost = self.run(job, arguments, Path(folder) / ("scene.hdr" if job == "synth" else "result.h5"))
        return summary["seconds"]["total"], cost["resident_mb"]

    def copies(self, files: Sequence[Path], count: int) -> list[Path]:
        return [link(self.new_folder(), files) for _ in range(count)]

    def tiled(self, images: Sequence[Path], times: int, size: tuple[int, int]) -> list[Path]:
        paths = [self.new_folder() / "tiled.ppm" for _ in images]
        for image, path in zip(images, paths, strict=True):
            tile = cv2.resize(np.asarray(cv2.imread(str(image))), size)
            cv2.imwrite(str(path), np.tile(tile, (5, 2, 1)) if times == TIMES else tile)
        return paths

    def frames(self, count: int) -> list[Path]:
        sides = [sorted((KITTI / side).iterdir()) for side in ["image_l", "image_r"]]
        names = [f"{frame}.png" for frame in range(count)]
        return [link(self.new_folder(), (side * count)[:count], names) for side in sides]

    def tiny_pairs(self, count: int) -> list[Path]:
        """Just wide enough that their range is sought."""
        right = np.random.default_rng(0).integers(256, size=(4, 136), dtype=np.uint8)
        images = [self.new_folder() / "image.pgm" for _ in range(2)]
        for path, image in zip(images, [np.roll(right, 5, axis=1), right], strict=True):
            cv2.imwrite(str(path), image)
        return [link(self.new_folder(), [image] * count, [f"{n:06}.pgm" for n in range(count)]) for image in images]

    def scene(self, lines: int) -> Path:
        return self.make("synth", ["--lines", lines], "scene.hdr")

    def swath(self, lines: int) -> Path:
        return self.make("synth", ["--lines", lines, *METHANE, "--plume", 4000, "--type", "float32"], "swath.hdr")

    def scenes(self, count: int) -> list[Path]:
        scene = self.scene(16)
        return [shutil.copytree(scene.parent, self.new_folder() / "copy") / scene.name for _ in range(count)]

    @cached_property
    def streets(self) -> list[Path]:
        return sorted((STREETS / "images").iterdir())[:16]

    @cached_property
    def prefilter(self) -> Path:
        return self.make("prefilter-train", [*self.streets, *PEDESTRIANS, "--examples", 400])

    @cached_property
    def faces(self) -> list[Path]:
        return sorted(unpack_data("faces/train_afw.tar.xz", self.new_folder()).rglob("*.jpg"))

    def labelled_faces(self, count: int) -> Path:
        images = self.faces[:count]
        return link(self.new_folder(), images + [image.with_suffix(".pts") for image in images])

    @cached_property
    def face_model(self) -> Path:
        return self.make("landmarks-train", [self.labelled_faces(60), "--perturbations", 5])

    def expressions(self, count: int) -> Path:
        folder = self.new_folder()
        for own in (unpack_data("faces/expressions.tar.xz", self.new_folder()) / "expressions").iterdir():
            if own.is_dir():
                link(folder / own.name, sorted(own.glob("*.jpg"))[:count])
        return folder

    def two_classes(self, count: int) -> Path:
        """Faces, parted by nothing that a model could learn."""
        folder = self.new_folder()
        for label in range(2):
            images = (self.faces[label::2] * count)[:count]
            link(folder / str(label), images, [f"{number}.jpg" for number in range(count)])
        return folder

    @cached_property
    def classifier(self) -> Path:
        return self.make("classify-train", [self.two_classes(20), "--epochs", 1])

    def tiny_images(self, count: int) -> Path:
        """All in one folder, which is the hardest to list."""
        image = self.new_folder() / "image.pgm"
        cv2.imwrite(str(image), np.random.default_rng(0).integers(256, size=(8, 8), dtype=np.uint8))
        return link(self.new_folder(), [image] * count, [f"{number:06}.pgm" for number in range(count)])

    @cached_property
    def small_classifier(self) -> Path:
        return self.make("classify-train", [self.two_classes(20), "--epochs", 1, "--side", 46, "--grey"])

    def recordings(self, count: int, seconds: float) -> Path:
        return link(self.new_folder(), [self.recording(seconds)] * count, [f"{number}.csv" for number in range(count)])

    def recording(self, seconds: float) -> Path:
        return write_recording(self.new_folder() / "recording.csv", seconds)

    def subjects(self, count: int) -> Path:
        folder, recording = self.new_folder(), self.recording(300)
        for subject in range(count):
            link(folder / str(subject), [recording])
        return folder

    @cached_property
    def lstm(self) -> Path:
        return self.make("falls-train", [self.subjects(2), "--epochs", 1])


def cases(bench: Bench) -> list[Case]:
    pair = [KITTI / side / "000000.png" for side in ["image_l", "image_r"]]
    census, sgm = (["--method", method, "--disparities", 128] for method in ["census", "sgm"])
    annotated = [*PEDESTRIANS, "--annotations", STREETS / "Annotation"]
    core = ["--core", ROOT / "configs/ipu/chosen.toml", "--width", 640]
    board = ["--target", ROOT / "configs/mcu/sensortile.toml"]

    def with_own_spectra(scene: Path, flag: str) -> Words:
        return [scene, flag, scene.with_suffix(".truth.h5")]

    def streets(times: int) -> list[Path]:
        return bench.copies(bench.streets, times)

    def people(count: int) -> Words:
        images = sorted((STREETS / "images").iterdir())[:count]
        return [*images, "--annotations", STREETS / "Annotation", "--class", "person"]

    return [
        Case("synth", "256 lines", 256, lambda n: ["--lines", 256 * n]),
        Case("unmix", "256 lines", 256, lambda n: [bench.scene(256 * n), "--endmembers", 8]),
        Case("unmix", "200 endmembers", 256, lambda n: [bench.scene(64 * n), "--endmembers", 200]),
        Case("pool", "10 scenes", 256, lambda n: [*bench.scenes(10 * n), "--endmembers", 8]),
        Case("cover", "256 lines", 256, lambda n: with_own_spectra(bench.scene(256 * n), "--library")),
        Case("transform", "256 lines", 256, lambda n: [bench.scene(256 * n), "--components", 20]),
        Case("anomalies", "256 lines", 256, lambda n: [bench.scene(256 * n)]),
        Case("targets", "256 lines", 256, lambda n: with_own_spectra(bench.scene(256 * n), "--spectra")),
        Case("plumes", "512 lines", 512, lambda n: [bench.swath(512 * n), *METHANE]),
        Case("stereo", "census, 20 pairs", 256, lambda n: [*bench.frames(20 * n), *census]),
        Case("stereo", "census, 1242x375", 256, lambda n: [*bench.tiled(pair, n, (1242, 375)), *census]),
        Case("stereo", "SGM, 20 pairs", 1024, lambda n: [*bench.frames(20 * n), *sgm]),
        Case("stereo", "SGM, 1242x375", 1024, lambda n: [*bench.tiled(pair, n, (1242, 375)), *sgm]),
        Case("stereo", "5,000 tiny pairs", 256, lambda n: bench.tiny_pairs(5000 * n)),
        Case("detect", "16 images", 512, lambda n: [*streets(n), *annotated]),
        Case("detect", "1000x750", 512, lambda n: [*bench.tiled(bench.streets[:1], n, (1000, 750)), *PEDESTRIANS]),
        Case("prefilter-train", "16 images", 512, lambda n: [*streets(n), *PEDESTRIANS, "--examples", 400 * n]),
        Case("detect-train", "12 images", 1024, lambda n: [*people(12 * n), "--rounds", 1, "--examples", 200 * n]),
        Case("tune", "16 images", 512, lambda n: [*streets(n), *annotated, "--prefilter", bench.prefilter]),
        Case("landmarks", "50 images", 256, lambda n: [bench.two_classes(25 * n) / "*/*", "--model", bench.face_model]),
        Case("landmarks-train", "20 faces", 768, lambda n: [bench.labelled_faces(20 * n), "--perturbations", 5]),
        Case("expression-train", "25 faces", 256, lambda n: [bench.expressions(5 * n), "--model", bench.face_model]),
        Case("classify", "500 images", 256, lambda n: [bench.two_classes(250 * n), "--model", bench.classifier]),
        Case(
            "classify",
            "20,000 tiny images",
            256,
            lambda n: [bench.tiny_images(20_000 * n), "--model", bench.small_classifier],
        ),
        Case("classify-train", "200 images", 512, lambda n: [bench.two_classes(100 * n), "--epochs", 2]),
        Case("falls", "12 recordings", 256, lambda n: [bench.subjects(12 * n), "--model", bench.lstm]),
        Case(
            "falls", "200 recordings of a minute", 256, lambda n: [bench.recordings(200 * n, 60), "--model", bench.lstm]
        ),
        Case("falls", "an hour", 512, lambda n: [bench.recording(3600 * n), "--model", bench.lstm]),
        Case("falls-train", "6 subjects", 256, lambda n: [bench.subjects(6 * n), "--epochs", 2]),
        Case("ipu", "1 pair", 256, lambda n: [*bench.frames(n), *core, "--height", 240]),
        Case("ipu", "640x240", 256, lambda n: [*pair, *core, "--height", 240 * n]),
        Case("mcu", "1 recording", 256, lambda n: [*bench.copies([bench.recording(1.5)], n), *board]),
    ]


def row_of(bench: Bench, case: Case, runs: int) -> Figures:
    sizes = [[*case.arguments(times), "--memory", f"{case.mebibytes}M"] for times in [1, TIMES]]
    turns = [[bench.cost(case.job, arguments) for arguments in sizes] for _ in range(runs)]
    ratios = [tenfold[0] / usual[0] for usual, tenfold in turns]
    resident = [max(cost[1] for cost in costs) for costs in zip(*turns, strict=True)]
    memory_mb = round(case.mebibytes * 2**20 / 1e6)
    return {
        "job": case.job,
        "work": case.work,
        "seconds": [round(median(cost[0] for cost in costs), 3) for costs in zip(*turns, strict=True)],
        "ratio": median(ratios),
        "spread": spread(ratios),
        "resident_mb": resident,
        "memory_mb": memory_mb,
        "met": median(ratios) + spread(ratios) < MAX_RATIO and max(resident) <= memory_mb,
    }


def measure(programs: Path, folder: Path, only: Sequence[str] | None = None, runs: int = 3) -> Figures:
    """A row for each case of the jobs `only`, or of all."""
    with tempfile.TemporaryDirectory(dir=folder) as own:
        bench = Bench(programs, Path(own))
        rows = [row_of(bench, case, runs) for case in cases(bench) if only is None or case.job in only]
    return {"rows": rows, "met": all(row["met"] for row in rows)}
