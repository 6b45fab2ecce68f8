"""A training on very few faces, whose regressors are easily thrown off, gives a model that fits other people."""

import tarfile
import unittest

from runs import DATA, InFolder, needs_data


@needs_data
class FewFaces(InFolder):
    def test_with_a_shape_model_and_few_starts(self):
        for name in ["train_afw", "test_lfpw"]:
            with tarfile.open(DATA / f"faces/{name}.tar.xz") as archive:
                archive.extractall(self.folder)
        labels = sorted((self.folder / "afw").glob("*.pts"))[:24]
        shape_model = ["--shape-model", DATA / "faces/pdm66"]
        self.succeed("landmarks-train", *labels, *shape_model, "--perturbations", 4, "-o", "model.h5")
        boxes = ["--boxes", DATA / "faces/index.csv"]
        found = self.succeed("landmarks", "lfpw/testset", *boxes, "--truth", "--model", "model.h5", "-o", "found.h5")
        self.assertEqual(found["faces"], 180)
        # The mean face in these boxes is off by 16%.
        self.assertLess(found["mean_error"], 0.08)


if __name__ == "__main__":
    unittest.main()
