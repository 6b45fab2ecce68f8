"""The exported kits build as they stand, and give the host's probabilities and decisions on emulated Arm processors."""

import subprocess
import tarfile
import unittest

import h5py
import kits
import numpy as np
import onnxruntime
from runs import DATA, ROOT, InFolder, needs_data
from scipy.spatial.transform import Rotation
from wearers import WithFallModel, wearer


def make(kit, *arguments):
    command = ["make", "--silent", "-B", "-C", kit, "CFLAGS=-O2 -Wall -Wextra -Wpedantic -Werror", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


class WithKit(InFolder):
    def export(self, model, name="kit"):
        self.succeed("export", model, "-o", f"{name}/")
        return self.folder / name

    def check_own_test(self, kit, *targets):
        for target in targets:
            finished = make(kit, "test", f"TARGET={target}")
            self.assertEqual((finished.returncode, finished.stdout[-7:]), (0, "passed\n"), finished)

    def check_needs_no_library(self, kit, target, *sources):
        """Even where the compiler may assume one, and so makes calls of memset out of loops."""
        for level in ["-O0", "-Os", "-O3"]:
            flags = [*kits.MACHINES[target], level, "-nostdlib", "-r", "-o", "part.o"]
            subprocess.run(["arm-none-eabi-gcc", *flags, *sources], cwd=kit, check=True)
            missing = subprocess.check_output(["arm-none-eabi-nm", "-uj", "part.o"], cwd=kit, text=True).split()
            self.assertEqual([name for name in missing if not name.startswith(("falls_weights", "classify_"))], [])

    def unpack_release_0_1(self, name):
        with tarfile.open(ROOT / "tests/release/format-1/results.tar.xz") as archive:
            (self.folder / name).write_bytes(archive.extractfile(name).read())
        return name


class Falls(WithKit, WithFallModel):
    def test_gives_the_hosts_probabilities_and_events(self):
        fall = wearer(1)[0] @ Rotation.random(random_state=2).as_matrix()
        gapped = fall.copy()
        gapped[300:440] = gapped[620:700] = np.nan
        others = [wearer(2, degrees=10)[0], wearer(3, restless=True)[0], wearer(4, impact=False)[0]]
        twice = np.concatenate([fall[300:800], fall[300:800]])
        # Some begin or end so near the fall that nearer samples must fill in for a posture.
        signals = [fall, fall[:580], fall[450:], gapped, twice, wearer(3, restless=True)[0][:600], *others]
        names = [self.write(f"{number}.csv", signal) for number, signal in enumerate(signals)]
        kit = self.export("model.h5")
        for target, flags, defines in [
            ("cortex-m4", [], []),
            ("cortex-a7", ["--threshold", 0, "--stride", 70], ["-DFALLS_THRESHOLD=0", "-DFALLS_STRIDE=70"]),
        ]:
            host = self.find(*names, *flags)
            probabilities, events = kits.detect_falls(
                kits.link_driver(kit, kits.FALLS_DRIVER, target, *defines), signals
            )
            expected = host["windows/probability"]
            np.testing.assert_allclose(probabilities, expected[~np.isnan(expected[:, 0])], rtol=0, atol=1e-5)
            self.assertGreater(len(events), 3)
            self.assertGreater(host["dismissed_events"], 0)
            columns = [host[f"events/{name}"] for name in ["start", "end", "probability"]]
            np.testing.assert_allclose(events, np.transpose(columns), rtol=0, atol=1e-5)

        self.check_own_test(kit, "host", "cortex-m4", "cortex-a7")
        self.check_needs_no_library(kit, "cortex-m4", "detector.c", "falls.c")
        self.check_needs_no_library(kit, "cortex-m4", ROOT / "src/emulate/mcu/firmware/plain.c")
        self.assertIn("FAILED", make(kit, "test", "DEFINES=-DFALLS_STRIDE=24").stdout)
        self.assertIn("--overwrite", self.refusal("export", "model.h5", "-o", "kit/"))
        self.check_own_test(self.export(self.unpack_release_0_1("falls-train.h5"), "old"), "cortex-m4")
        self.succeed("export", self.unpack_release_0_1("classify-train.h5"), "-o", "kit", "--overwrite")
        self.check_own_test(kit, "host")

    def test_the_default_network_fits_64_kib_with_its_weights_in_flash(self):
        self.succeed("falls-train", "wearers", "--epochs", 2, "-o", "default.h5")
        kit = self.export("default.h5")
        for defines, fits in [("", True), ("-DFALLS_WEIGHTS_IN_RAM", False)]:
            self.assertEqual(make(kit, "test", "TARGET=cortex-m4", f"DEFINES={defines}").returncode, 0)
            sizes = subprocess.check_output(["arm-none-eabi-size", kit / "main-cortex-m4"], text=True)
            data, zeroed = map(int, sizes.splitlines()[1].split()[1:3])
            self.assertEqual(data + zeroed < 16 * 1024, fits)


@needs_data
class RealFalls(WithKit):
    def test_a_jog_and_a_fall_give_the_hosts_probabilities(self):
        self.succeed("falls-train", DATA / "falls/sample", "-o", "model.h5")
        with tarfile.open(DATA / "falls/jogging.tar.xz") as archive:
            member = next(one for one in archive if one.isfile() and "SisFall_dataset" in one.name)
            jog = archive.extractfile(member).read().decode().splitlines()
        fall = (DATA / "falls/sample/SisFall_dataset/SA01/F05_SA01_R05.txt").read_text().splitlines()
        signals = []
        for name, lines in [("jog.txt", jog[:3000]), ("fall.txt", fall[:3000])]:
            (self.folder / name).write_text("\n".join(lines))
            signals.append(np.loadtxt(lines, delimiter=",", usecols=range(3)).reshape(-1, 2, 3).mean(axis=1) / 256)
        self.succeed("falls", "jog.txt", "fall.txt", "--model", "model.h5", "-o", "found.h5")
        program = kits.link_driver(self.export("model.h5"), kits.FALLS_DRIVER, "cortex-m4")
        probabilities, events = kits.detect_falls(program, signals)
        with h5py.File(self.folder / "found.h5") as host:
            print("greatest error:", np.abs(probabilities - host["windows/probability"]).max())
            np.testing.assert_allclose(probabilities, host["windows/probability"], rtol=0, atol=1e-5)
            np.testing.assert_array_equal(events[:, 0], host["events/start"])


def stripes(kind, side, depth, random):
    y, x = (np.indices((side, side)) + random.integers(12)) // 6 % 2
    rings = np.hypot(*(np.indices((side, side)) - random.integers(side))) // 5 % 2
    pattern = {"rows": y, "columns": x, "checks": x ^ y, "rings": rings, "slopes": np.tri(side)}[kind]
    levels = 40 + 120 * pattern[..., None] * np.array([1, 0.5, 0.8])[:depth]
    return (levels + random.integers(0, 60, (side, side, depth))).astype(np.uint8)


class Classes(WithKit):
    def setUp(self):
        super().setUp()
        self.random = np.random.default_rng(0)

    def save(self, folder, images):
        (self.folder / folder).mkdir(parents=True)
        for number, image in enumerate(images):
            header = f"P{5 if image.shape[2] == 1 else 6} {len(image)} {len(image)} 255\n".encode()
            (self.folder / folder / f"{number}.pnm").write_bytes(header + image.tobytes())

    def train(self, side, depth, *flags):
        for kind, folder in [
            ("rows", "known/a"),
            ("columns", 'known/b "*/ ??) é'),
            ("checks", "known/c"),
            ("rings", "rings"),
        ]:
            self.save(folder, [stripes(kind, side, depth, self.random) for _ in range(20)])
        self.succeed("classify-train", "known", "--side", side, "--epochs", 8, "--batch", 8, *flags, "-o", "model.h5")

    def compare(self, model, side, depth, *programs):
        """Returns the host's labels and scores, which ONNX Runtime and the programs give too."""
        kinds = 2 * ["rows", "columns", "checks", "rings", "slopes"]
        images = [stripes(kind, side, depth, self.random) for kind in kinds]
        images += [np.full_like(images[0], 77), self.random.integers(0, 256, images[0].shape, np.uint8)]
        self.save("new", images)
        self.succeed("classify", "new", "--model", model, "-o", "labels.h5")
        with h5py.File(self.folder / "labels.h5") as result:
            expected = [result[name][:] for name in ["label", "known_score", "probability"]]
        self.succeed("export", model, "-o", "model.onnx")
        planes = {"grey" if depth == 1 else "rgb": np.transpose(images, (0, 3, 1, 2)).astype(np.float32)}
        session = onnxruntime.InferenceSession(self.folder / "model.onnx")
        answers = [session.run(["label", "known_score", "probability"], planes)]
        for labels, scores, probabilities in answers + [
            kits.classify_images(one, np.array(images)) for one in programs
        ]:
            np.testing.assert_array_equal(labels, expected[0])
            # A distance is the root of a difference that rounding enters.
            np.testing.assert_allclose(scores, expected[1], rtol=1e-3, atol=1e-3)
            np.testing.assert_allclose(probabilities, expected[2], rtol=0, atol=1e-5)
        return expected[:2]

    def check_decisions(self, labels, scores):
        self.assertGreater(len(set(labels[labels >= 0])), 1)
        self.assertTrue(np.any((labels < 0) & np.isfinite(scores)))
        self.assertEqual(list(scores[-2:]), [-np.inf, -np.inf])

    def test_grey_with_unknown_images_with_and_without_neon(self):
        self.train(46, 1, "--unknown", "rings")
        kit = self.export("model.h5")
        neon = kits.link_driver(kit, kits.CLASSIFY_DRIVER, "cortex-a7")
        plain = kits.link_driver(kit, kits.CLASSIFY_DRIVER, "cortex-a7", "-DCLASSIFY_NO_NEON")
        self.check_decisions(*self.compare("model.h5", 46, 1, neon, plain))
        image = stripes("rows", 46, 1, self.random).tobytes()
        with_neon, without = (kits.count_instructions(program, image) for program in [neon, plain])
        print("instructions with NEON and without:", with_neon, without)
        products = 32 * (44**2 * 9 + 20**2 * 288 + 8**2 * 288)
        self.assertGreater(without, products)
        self.assertLessEqual(2 * with_neon, without)
        self.check_own_test(kit, "host", "cortex-m4", "cortex-a7")
        self.check_needs_no_library(kit, "cortex-m4", "classify.c")
        self.check_needs_no_library(kit, "cortex-a7", "classify.c")

    def test_colour_at_odd_sizes(self):
        self.train(53, 3, "--hidden", 21)
        program = kits.link_driver(self.export("model.h5"), kits.CLASSIFY_DRIVER, "cortex-a7")
        self.check_decisions(*self.compare("model.h5", 53, 3, program))

    def test_a_model_of_release_0_1(self):
        model = self.unpack_release_0_1("classify-train.h5")
        with h5py.File(self.folder / model) as file:
            side = int(np.ravel(file.attrs["side"])[0])
        kit = self.export(model)
        _, scores = self.compare(model, side, 1, kits.link_driver(kit, kits.CLASSIFY_DRIVER, "cortex-a7"))
        self.assertTrue(np.all(np.isfinite(scores)))
        self.check_own_test(kit, "host")


if __name__ == "__main__":
    unittest.main()
