"""Every job's function beside its command, on the runs that pin the public names. Also the objects and the manual."""

import functools
import inspect
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import unittest
import warnings
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import tessera
import xarray as xr
from checks import InPython
from runs import ROOT
from tessera._library import TABLES

BUILD = Path(os.environ["TESSERA_PROGRAM"]).parent
SCRATCH = tempfile.TemporaryDirectory()
SAMPLES = Path(SCRATCH.name) / "samples"
# The lists of inputs, which in memory have other names.
NAMES = ["images", "recordings", "scenes"]


def setUpModule():
    unittest.addModuleCleanup(SCRATCH.cleanup)
    command = [BUILD / "tessera-release-tests", "--gtest_filter=PublicNames.*"]
    variables = {**os.environ, "TESSERA_KEEP_SAMPLES": str(SAMPLES)}
    finished = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert SAMPLES.is_dir(), finished.stdout + finished.stderr


def image(path):
    pixels = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    return pixels[..., ::-1] if pixels.ndim == 3 else pixels


def in_memory(path):
    """What a user would load from a file or folder; or the path, where that has no form in memory."""
    path = Path(path)
    if path.name == "broken":
        return path
    if path.is_dir():
        entries = {entry.name: in_memory(entry) for entry in path.iterdir()}
        return path if any(isinstance(entry, Path) for entry in entries.values()) else entries
    if path.suffix == ".hdr":
        return tessera.open_cube(path, mask_and_scale=False).load()
    if path.suffix == ".h5":
        return tessera.open(path).load()
    if path.suffix in (".png", ".pgm", ".pfm"):
        return image(path)
    if path.suffix in (".txt", ".csv", ".pts", ".toml", ".xml"):
        return io.StringIO(path.read_text())
    return path


class WithSamples(InPython):
    def setUp(self):
        super().setUp()
        shutil.copytree(SAMPLES, self.folder, dirs_exist_ok=True)
        self.enterContext(warnings.catch_warnings(action="ignore", category=tessera.TesseraWarning))


class EveryJob(WithSamples):
    def runs(self, load):
        """Each result of a command, and a call that repeats it on what `load` makes of its files."""
        for path in sorted(Path().glob("*.h5")):
            stored = tessera.open(path).attrs
            job = TABLES["jobs"][stored["job"]]
            keywords = json.loads(stored["parameters"])
            for option in job["options"]:
                value = keywords[option["name"]]
                if option["takes_file"] and isinstance(value, str) and os.path.exists(value):
                    keywords[option["name"]] = load(value)
            del keywords["json"]
            if "class" in keywords:
                keywords["class_"] = keywords.pop("class")
            inputs = list(map(load, stored["inputs"]))
            if job["last_input_repeats"] and len(inputs) > len(job["inputs"]):
                inputs[len(job["inputs"]) - 1 :] = [inputs[len(job["inputs"]) - 1 :]]
            yield path, job["name"], getattr(tessera, job["name"].replace("-", "_")), inputs, keywords

    def test_on_paths_into_a_file(self):
        covered = set()
        for path, job, function, inputs, keywords in self.runs(str):
            with self.subTest(str(path)):
                result = function(*inputs, **keywords, output=f"again-{path}")
                self.assert_same(result, path, but=["estimated_seconds", "unpruned/estimated_seconds"])
                self.assertEqual(tessera.summary(result).keys(), tessera.summary(tessera.open(path)).keys())
                covered.add(job)
        self.assertEqual(covered, set(TABLES["jobs"]) - ({"mcu"} if not (BUILD / "tessera-mcu.so").exists() else set()))

    def test_from_memory_to_memory(self):
        before = set(Path().rglob("*"))
        for path, job, function, inputs, keywords in self.runs(functools.cache(in_memory)):
            with self.subTest(str(path)):
                result = function(*inputs, **keywords)
                if job == "synth":
                    cube = tessera.open_cube(tessera.summary(tessera.open(path))["cube"])
                    np.testing.assert_allclose(result["cube"].transpose("band", "y", "x"), cube, rtol=2e-7)
                    result = result.drop_vars("cube")
                self.assert_same(result, path, but=[*NAMES, "estimated_seconds", "unpruned/estimated_seconds"])
        self.assertEqual(set(Path().rglob("*")), before)

    def test_a_saved_result_is_the_commands(self):
        for path in Path().glob("*.h5"):
            with self.subTest(str(path)):
                tessera.save(tessera.open(path).load(), "saved.hdf5", overwrite=True)
                self.assert_same(tessera.open(path), "saved.hdf5")
                self.assertEqual(tessera.open("saved.hdf5").attrs, tessera.open(path).attrs)
        tessera.save(tessera.open("classify-train.h5"), "model.hdf5")
        self.succeed("classify", "new", "--model", "model.hdf5", "--truth", "-o", "again.hdf5")
        self.assert_same(tessera.open("again.hdf5"), "classify.h5")
        with self.assertRaisesRegex(tessera.InputError, "overwrite=True"):
            tessera.save(tessera.open("unmix.h5"), "model.hdf5")

    def test_results_of_the_first_release_open(self):
        with tarfile.open(ROOT / "tests/release/format-1/results.tar.xz") as archive:
            archive.extractall("first")
        paths = list(Path("first").glob("*.h5"))
        self.assertGreater(len(paths), 15)
        for path in paths:
            with self.subTest(path.name), tessera.open(path) as result:
                self.assert_same(result, path)

    def test_keywords_defaults_and_help_are_the_options(self):
        parameters = inspect.signature(tessera.unmix).parameters
        self.assertEqual([parameters[name].default for name in ("constraint", "restarts", "scale")], ["fcls", 8, None])
        self.assertIn("Add a black endmember", tessera.unmix.__doc__)
        for name in TABLES["jobs"]:
            self.assertNotRegex(getattr(tessera, name.replace("-", "_")).__doc__, r"(?<!\S)--[a-z]")

    def test_tables_become_data_frames(self):
        found = tessera.detect("val", model="VOC2007")
        frame = tessera.to_dataframe(found)
        self.assertGreater(len(frame), 0)
        self.assertEqual(list(frame["image"]), list(found.images.values[found.detections_image]))
        self.assertEqual(set(frame["class"]), set(found.classes.values))
        np.testing.assert_array_equal(frame[["box_x1", "box_y1", "box_x2", "box_y2"]], found.detections_box)
        with self.assertWarnsRegex(tessera.TesseraWarning, "skipped"):
            partly = tessera.classify("broken", model="classify-train.h5")
        self.assertIn("broken/1.png", list(tessera.to_dataframe(partly, "skipped")["image"]))
        with self.assertRaisesRegex(tessera.InputError, "name one of detections"):
            tessera.to_dataframe(found, "faces")

    def test_a_recording_is_a_data_frame(self):
        expected = tessera.falls("walk.csv", model="falls-train.h5")
        found = tessera.falls(pd.read_csv("walk.csv", float_precision="round_trip"), model="falls-train.h5")
        xr.testing.assert_equal(found.windows_probability, expected.windows_probability)

    def test_frames_are_a_list_or_a_stack(self):
        left, right = image("left.png"), image("right.png")
        expected = tessera.stereo("left", "right", calibration="rig.yml").depth.values
        rig = {"P1": [[100, 0, 80, 0], [0, 100, 12, 0], [0, 0, 1, 0]]}
        rig["P2"] = np.array(rig["P1"]) - [[0, 0, 0, 10], [0] * 4, [0] * 4]
        for pack in (list, np.stack, lambda frames: xr.DataArray(np.stack(frames, -1), dims=["y", "x", "time"])):
            found = tessera.stereo(pack([left, left]), pack([right, right]), calibration=rig)
            np.testing.assert_array_equal(found.depth, expected)
        with self.assertRaisesRegex(tessera.InputError, "left: could be three grey frames or one colour image"):
            tessera.stereo(np.stack([left] * 3), right)


class Objects(WithSamples):
    def test_each_frame_gets_what_the_function_gives(self):
        pair = [image("left.png"), image("right.png")]
        for kind, function, options, shots in [
            (tessera.Detector, tessera.detect, {"model": "VOC2007"}, [[image(f"val/{n}.png")] for n in (4, 5)]),
            (
                tessera.StereoMatcher,
                tessera.stereo,
                {"calibration": "calib.txt"},
                [pair, [side[::-1] for side in pair]],
            ),
            (
                tessera.Classifier,
                tessera.classify,
                {"model": tessera.open("classify-train.h5")},
                [[image(f"new/{name}/0.pgm")] for name in ("rows", "checks")],
            ),
        ]:
            with self.subTest(kind.__name__), kind(**options) as live:
                for shot in shots:
                    xr.testing.assert_equal(live(*shot), function(*shot, **options))

    def test_a_missing_model_is_refused_at_once(self):
        with self.assertRaisesRegex(tessera.InputError, "absent"):
            tessera.Detector("absent.mat")

    def test_a_tracker_follows_faces_as_in_a_video(self):
        frames = [np.roll(image("photos/0.png"), shift, 1) for shift in range(6)]
        whole = tessera.landmarks(frames, model="landmarks-train.h5", sequence=True)
        self.assertEqual(list(whole.faces_frame), list(range(6)))
        tracker = tessera.FaceTracker("landmarks-train.h5")
        for _ in range(2):
            seen = []
            for frame in frames:
                seen.append(tracker(frame))
                tessera.stereo("left.png", "right.png")
            for name in ("landmarks", "faces_frame", "faces_track"):
                np.testing.assert_array_equal(np.concatenate([one[name] for one in seen]), whole[name], name)
            tracker.reset()
        # Without the earlier frames the fit is another.
        self.assertFalse(np.array_equal(tracker(frames[-1]).landmarks[0], whole.landmarks[-1]))


class Campaigns(WithSamples):
    def setUp(self):
        super().setUp()
        Path("mine.toml").write_text(
            'job = "unmix"\ninputs = "archive/*/scene.hdr"\noutput = "mine"\n[sweep]\nendmembers = [2, 3]\n'
        )
        self.campaign = tessera.campaign("mine.toml")

    def test_plan_run_status_and_summary(self):
        self.assertEqual(list(self.campaign.plan(all=True).to_dataframe()["will_run"]), [True] * 4)
        self.assertEqual(set(self.campaign.to_dataframe()["status"]), {"pending"})
        done = self.campaign.run()
        self.assertIn("4 done", repr(done))
        for _, row in done.to_dataframe().iterrows():
            self.assertEqual(
                row["rms_residual"], tessera.summary(tessera.open(Path("mine") / row["result"]))["rms_residual"]
            )
        self.assertEqual(self.campaign.status()["done"], 4)
        self.assertEqual(self.succeed("run", "mine.toml")["tasks_run"], 0)
        tessera.report(self.campaign, "mine.html")
        self.assertIn("<html", Path("mine.html").read_text())

    def test_batch_scripts_start_the_program(self):
        script = self.campaign.submit(dry_run=True)["scripts"][0]["text"]
        program = re.search(r"(\S+/tessera)'? run", script)[1].strip("'")
        self.assertTrue(os.path.samefile(program, os.environ["TESSERA_PROGRAM"]))

    def test_failed_tasks_warn(self):
        with self.assertWarnsRegex(tessera.TesseraWarning, "damaged.hdr"):
            self.assertGreater(tessera.campaign("failing.toml").run(retry_failed=True)["failed"], 0)


class Manual(WithSamples):
    def test_its_examples_run(self):
        Path("archive/damaged.hdr").unlink()
        text = (ROOT / "configs/archive.toml").read_text()
        Path("archive.toml").write_text(text.replace("results/scenes", "archive"))
        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
            blocks = re.findall(r"```python\n(.*?)```", page.read_text(), re.S)
            if any("import tessera" in block for block in blocks):
                with self.subTest(page.name):
                    self.script("import matplotlib; matplotlib.use('agg')\n" + "".join(blocks))

    def test_its_notebook_runs(self):
        import nbclient
        import nbformat

        self.assertIn("(examples/first-steps.ipynb)", (ROOT / "docs/python.md").read_text())
        notebook = nbformat.read(ROOT / "docs/examples/first-steps.ipynb", 4)
        slow = "tessera.unmix(np.tile(cube.values, (1, 3, 3)), band_axis='first', stop_after='statistics', repeat=100);"
        notebook.cells.append(nbformat.v4.new_code_cell(slow))
        os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        nbclient.execute(notebook, timeout=300)
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        self.assertTrue(any("image/png" in output.get("data", {}) for output in outputs))
        self.assertRegex("".join(output.get("text", "") for output in outputs), r"\[#+ *\] +\d+%")


if __name__ == "__main__":
    unittest.main()
