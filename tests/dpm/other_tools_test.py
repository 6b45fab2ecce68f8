"""Models that SciPy has saved again, whole or damaged, and results as xarray sees them."""

import os
import subprocess
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import xarray
from runs import DATA, InFolder, needs_data

MODEL = DATA / "dpm/models/VOC2007/bicycle_final.mat"


@needs_data
class OtherTools(InFolder):
    def detect(self, model: Path, result: str, *flags: str) -> subprocess.CompletedProcess[str]:
        command = [os.environ["TESSERA_PROGRAM"], "detect", str(DATA / "dpm/demo/000084.png"), "--model", str(model)]
        return subprocess.run([*command, "-o", str(self.folder / result), *flags], capture_output=True, text=True)

    def saved_again(self, change: Callable[[Any], None]) -> Path:
        model = scipy.io.loadmat(MODEL)["model"]
        change(model[0, 0])
        scipy.io.savemat(self.folder / "model.mat", {"model": model}, long_field_names=True)
        return self.folder / "model.mat"

    def test_xarray_opens_the_table_even_if_it_is_empty(self) -> None:
        for threshold, rows in [("-1", 1), ("50", 0)]:
            self.detect(MODEL, f"{rows}.h5", "--threshold", threshold, "--parts").check_returncode()
            with xarray.open_dataset(self.folder / f"{rows}.h5", group="detections") as table:
                self.assertEqual(dict(table["parts"].sizes), {"detection": rows, "part": 8, "side": 4})
            with xarray.open_dataset(self.folder / f"{rows}.h5") as root:
                self.assertEqual(list(root["classes"].values), ["bicycle"])

    def test_a_model_that_scipy_saved_gives_the_same_scores(self) -> None:
        self.detect(MODEL, "first.h5").check_returncode()
        self.detect(self.saved_again(lambda model: None), "second.h5").check_returncode()
        tables = [xarray.load_dataset(self.folder / name, group="detections") for name in ["first.h5", "second.h5"]]
        self.assertGreater(tables[0].sizes["detection"], 0)
        xarray.testing.assert_equal(*tables)

    def test_damage_inside_a_valid_file_is_named(self) -> None:
        def first_block(model: Any) -> Any:
            return model["blocks"][0, int(model["filters"][0, 0]["blocklabel"][0, 0]) - 1]

        def cut_a_filter(model: Any) -> None:
            first_block(model)["w"] = first_block(model)["w"][:-1]

        def spoil_a_weight(model: Any) -> None:
            first_block(model)["w"][5] = np.nan

        def make_a_cycle(model: Any) -> None:
            model["rules"][0, int(model["start"][0, 0]) - 1][0, 0]["rhs"][0, 1] = model["start"][0, 0]

        def lose_a_block(model: Any) -> None:
            model["filters"][0, 2]["blocklabel"] = np.array([[9999]])

        for change, message in [
            (cut_a_filter, "values, not"),
            (spoil_a_weight, "not finite"),
            (make_a_cycle, "cycle"),
            (lose_a_block, "none numbered 9999"),
        ]:
            finished = self.detect(self.saved_again(change), "r.h5")
            self.assertEqual(finished.returncode, 2)
            self.assertIn("model.mat: is a damaged model", finished.stderr)
            self.assertIn(message, finished.stderr)


if __name__ == "__main__":
    unittest.main()
