"""A result that another tool has altered is refused with the cause, and nothing is written from it."""

import json
import shutil
import tarfile
import unittest

import h5py
import numpy as np
from runs import ROOT, InFolder


def first_value(values):
    return values.flat[0]


def with_extra_axis(values):
    return values[..., None]


def without_last(values):
    return values[:-1]


def far_too_large(values):
    return np.full_like(values, 99)


class AlteredResults(InFolder):
    def setUp(self):
        super().setUp()
        with tarfile.open(ROOT / "tests/release/format-1/results.tar.xz") as files:
            files.extractall(self.folder)
        (self.folder / "out").mkdir()

    def alter(self, job, dataset, change):
        shutil.copy(self.folder / f"{job}.h5", self.folder / "altered.h5")
        with h5py.File(self.folder / "altered.h5", "r+") as file:
            values = change(file[dataset][:])
            scales = [list(axis.values()) for axis in file[dataset].dims]
            del file[dataset]
            file[dataset] = values
            for axis, own in zip(file[dataset].dims, scales, strict=False):
                for scale in own:
                    axis.attach_scale(scale)

    def assert_refused(self, suffix, cause):
        command = "report" if suffix == "html" else "export"
        self.assertRegex(self.refusal(command, "altered.h5", "-o", f"out/new.{suffix}"), cause)
        self.assertEqual(list((self.folder / "out").iterdir()), [])

    def test_wrong_shapes_and_indices(self):
        for job, dataset, change, suffixes, cause in [
            ("unmix", "endmembers", first_value, ["html", "csv", "sli", "hdr"], "/endmembers.*should be N x N"),
            ("unmix", "abundances", without_last, ["html", "hdr"], "/abundances should have a plane for each"),
            ("stereo", "depth", first_value, ["ply"], "/depth should have two or three axes"),
            ("stereo", "depth", with_extra_axis, ["ply"], "/depth should have two or three axes"),
            ("detect", "detections/box", first_value, ["json", "txt"], "/detections/box.*should be N x N"),
            ("detect", "detections/class", far_too_large, ["html", "json", "txt", "csv"], "an index lies outside"),
            ("detect", "curve/class", far_too_large, ["html"], "an index lies outside"),
            ("tune", "chosen", far_too_large, ["html"], "/chosen lies outside"),
            ("falls", "windows/probability", with_extra_axis, ["html"], "/windows/probability.*should be N x N"),
            ("classify", "confusion", first_value, ["html"], "/confusion.*should be N x N"),
        ]:
            self.alter(job, dataset, change)
            for suffix in suffixes:
                with self.subTest(dataset=dataset, change=change.__name__, suffix=suffix):
                    self.assert_refused(suffix, f"altered.h5: is damaged: {cause}")

    def test_a_summary_that_lacks_what_is_shown(self):
        for job, field, values in [
            ("detect", "classes", [{}]),
            ("tune", "classes", [{}]),
            ("prefilter-train", "classes", [{}]),
            ("landmarks", "missed_faces", None),
            ("landmarks-train", "faces", None),
            ("expression-train", "classes", None),
            ("falls", "confusion", []),
            ("unmix", "library", [[]]),
        ]:
            with self.subTest(job=job):
                with h5py.File(shutil.copy(self.folder / f"{job}.h5", self.folder / "altered.h5"), "r+") as file:
                    summary = json.loads(file.attrs["summary"])
                    del summary[field]
                    file.attrs["summary"] = json.dumps(summary if values is None else {**summary, field: values})
                self.assert_refused("html", "altered.h5: is damaged: .*(not found|out of range)")
                self.assertIn("altered.h5: its attributes are damaged", self.refusal("info", "altered.h5"))

    def test_parameters_that_are_a_list(self):
        with h5py.File(self.folder / "unmix.h5", "r+") as file:
            file.attrs["parameters"] = "[]"
        self.assertIn("parameters is not a JSON object", self.refusal("pool", "unmix.h5", "-o", "out/new.h5"))

    def test_two_classes_whose_files_would_share_a_name(self):
        self.alter("detect", "classes", lambda _: ["a/b", "a_b"])
        self.assert_refused("txt", "new_a_b.txt: two parts of altered.h5 would both get this name")


if __name__ == "__main__":
    unittest.main()
