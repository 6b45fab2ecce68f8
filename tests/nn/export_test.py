"""ONNX Runtime and a C compiler read the exported networks, and give our outputs."""

import subprocess
import unittest

import h5py
import numpy as np
import onnxruntime
from runs import ROOT, InFolder

PRINT_WEIGHTS = """#include <stdio.h>
#include "weights.h"
int main(void) { return fwrite(%s_weights, sizeof %s_weights, 1, stdout) != 1; }
"""
CLASSIFY_WINDOWS = """#include <stdio.h>
#include <stdlib.h>
#include "falls.h"
#include "weights.h"
int main(void) {
  static const FallsNetwork network = FALLS_NETWORK;
  float samples[FALLS_WINDOW * falls_axes], probabilities[falls_classes];
  float* work = malloc(falls_work_floats(&network) * sizeof(float));
  falls_start(&network, work);
  while (fread(samples, sizeof samples, 1, stdin) == 1) {
    falls_classify(&network, work, samples, probabilities);
    fwrite(probabilities, sizeof probabilities, 1, stdout);
  }
  return falls_class_names[0] == NULL;
}
"""


class Export(InFolder):
    def setUp(self):
        super().setUp()
        self.model = self.folder / "model.h5"
        self.random = np.random.default_rng(1)

    def check_onnx(self, inputs, ours):
        self.succeed("export", self.model, "-o", self.folder / "model.onnx")
        theirs = onnxruntime.InferenceSession(self.folder / "model.onnx").run(["probability"], inputs)[0]
        self.assertGreater(ours.std(axis=0).max(), 0.01)
        error = np.mean((theirs.astype(float) - ours) ** 2)
        print("mean squared error", error)
        self.assertLess(error, 1e-10)

    def check_header(self, prefix):
        self.succeed("export", self.model, "-o", self.folder / "weights.h")
        (self.folder / "main.c").write_text(PRINT_WEIGHTS % (prefix, prefix))
        subprocess.run(["gcc", "-std=c99", "-pedantic", "-Werror", "main.c"], cwd=self.folder, check=True)
        with h5py.File(self.model) as model:
            parts = [layer[part][:].ravel() for layer in model["layers"].values() for part in ["weights", "biases"]]
        np.testing.assert_array_equal(
            np.frombuffer(subprocess.check_output(self.folder / "a.out"), np.float32), np.concatenate(parts)
        )

    def check_firmware(self, signal, ours):
        firmware = ROOT / "src/emulate/mcu/firmware"
        (self.folder / "main.c").write_text(CLASSIFY_WINDOWS)
        command = ["gcc", "-std=c11", "-Wall", "-Werror", f"-I{firmware}", "main.c", firmware / "plain.c", "-lm"]
        subprocess.run(command, cwd=self.folder, check=True)
        printed = subprocess.check_output(self.folder / "a.out", input=signal.tobytes())
        np.testing.assert_allclose(np.frombuffer(printed, np.float32), ours.ravel(), atol=1e-4)

    def test_lstm(self):
        signal = self.random.normal([0, -1, 0], 0.1, (2000, 3))
        labels = np.arange(2000) % 500 // 50 == 5
        signal[labels] *= 4
        signal = signal.astype(np.float32)
        (self.folder / "set").mkdir()
        for name in ["a.csv", "b.csv"]:
            table = np.column_stack([signal, 2 * labels])
            np.savetxt(self.folder / "set" / name, table, "%.9g", ",", header="x,y,z,label", comments="")
        found = self.folder / "found.h5"
        for frame, prefix in [("sensor", "falls"), ("wearer", "falls_wearer")]:
            for name in ["model.onnx", "weights.h"]:
                (self.folder / name).unlink(missing_ok=True)
            flags = ["--rate", 100, "--overwrite"]
            self.succeed("falls-train", "set", "--frame", frame, "--epochs", 30, "-o", self.model, *flags)
            self.succeed("falls", "set/a.csv", "--stride", 100, "--model", self.model, "-o", found, *flags)
            with h5py.File(found) as result:
                ours = result["windows/probability"][:]
            self.check_onnx({"accelerations": signal.reshape(-1, 100, 3)}, ours)
            self.check_header(prefix)
            self.check_firmware(signal, ours)

        self.assertIn(".onnx, .h", self.refusal("export", self.model, "-o", "model.tflite"))
        self.assertIn("--overwrite", self.refusal("export", self.model, "-o", "weights.h"))

    def test_cnn(self):
        pictures = self.random.integers(0, 128, (2, 5, 128, 128), np.uint8)
        pictures[1, :, 40:80] += 100
        for name, of_class in zip(['a "*/ ??) é\\', "b"], pictures, strict=True):
            (self.folder / "set" / name).mkdir(parents=True)
            for number, picture in enumerate(of_class):
                (self.folder / "set" / name / f"{number}.pgm").write_bytes(b"P5 128 128 255\n" + picture.tobytes())
        self.succeed("classify-train", self.folder / "set", "--epochs", 4, "--batch", 4, "-o", self.model)
        self.succeed("classify", self.folder / "set", "--model", self.model, "-o", self.folder / "labels.h5")
        with h5py.File(self.folder / "labels.h5") as result:
            self.check_onnx({"grey": pictures.reshape(-1, 1, 128, 128).astype(np.float32)}, result["probability"][:])
        self.check_header("classify")

    def test_cnn_in_colour(self):
        pictures = self.random.integers(0, 128, (2, 5, 48, 48, 3), np.uint8)
        pictures[1, :, 10:30, :, 2] += 100
        for (name, number), picture in zip(np.ndindex(2, 5), pictures.reshape(-1, 48, 48, 3), strict=True):
            (self.folder / f"set/{name}").mkdir(parents=True, exist_ok=True)
            (self.folder / f"set/{name}/{number}.ppm").write_bytes(b"P6 48 48 255\n" + picture.tobytes())
        self.succeed("classify-train", "set", "--side", 48, "--epochs", 4, "--batch", 4, "-o", self.model)
        self.succeed("classify", "set", "--model", self.model, "-o", "labels.h5")
        planes = pictures.reshape(-1, 48, 48, 3).transpose(0, 3, 1, 2).astype(np.float32)
        with h5py.File(self.folder / "labels.h5") as result, h5py.File(self.model) as model:
            self.check_onnx({"rgb": planes}, result["probability"][:])
            hidden = onnxruntime.InferenceSession(self.folder / "model.onnx").run(["hidden"], {"rgb": planes})[0]
            offsets = (hidden / np.linalg.norm(hidden, axis=1, keepdims=True))[:, None] - model["distance/centre"][:]
            squares = np.einsum("icu,uv,icv->ic", offsets, model["distance/precision"][:], offsets)
            distances = np.sqrt(squares.min(axis=1)) / result["probability"][:].max(axis=1)
            np.testing.assert_allclose(result["known_score"][:], -distances, rtol=1e-2)
        self.check_header("classify")


if __name__ == "__main__":
    unittest.main()
