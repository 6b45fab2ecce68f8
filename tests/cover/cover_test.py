"""`cover` beside plain solutions of each model, and beside the models that PyPI's mesma chose."""

import itertools
import json
import os
import subprocess
import unittest

import h5py
import numpy as np
import scipy.io
import scipy.optimize
from numpy.testing import assert_allclose, assert_array_equal
from runs import DATA, MPIRUN, InFolder, needs_data

LINES, SAMPLES, BANDS = 7, 13, 40
CLASSES = ["bark", "grass", "soil", "water"]


def plain_mesma(pixels, spectra, classes, max_classes, min_gain=0.007):
    """Each pixel's fractions and shade, RMSE, and model, by solving every model from scratch."""
    count = classes.max() + 1
    fractions, model = np.full((count + 1, len(pixels)), np.nan), np.full((count, len(pixels)), -1)
    residual, lowest = np.full(len(pixels), np.nan), np.full(len(pixels), np.inf)
    for size in range(1, max_classes + 1):
        to_win = lowest - min_gain
        for members in map(list, itertools.combinations(range(len(spectra)), size)):
            if len(set(classes[members])) < size:
                continue
            solved = np.linalg.lstsq(spectra[members].T, pixels.T, rcond=None)[0]
            rmse = np.sqrt(np.mean((pixels - solved.T @ spectra[members]) ** 2, axis=1))
            shade = 1 - solved.sum(axis=0)
            passes = (
                (solved.min(0) >= -0.05) & (solved.max(0) <= 1.05) & (shade >= 0) & (shade <= 0.8) & (rmse <= 0.025)
            )
            wins = passes & (rmse < lowest) & (rmse <= to_win)
            lowest = np.where(passes, np.minimum(lowest, rmse), lowest)
            fractions[:, wins], model[:, wins], residual[wins] = 0, -1, rmse[wins]
            fractions[np.ix_([*classes[members], count], wins)] = np.vstack([solved, shade])[:, wins]
            model[np.ix_(classes[members], wins)] = np.array(members)[:, None]
    return fractions, residual, model


class Cover(InFolder):
    def setUp(self):
        super().setUp()
        random = np.random.default_rng(1)
        self.classes = random.permutation(np.repeat(range(4), [5, 4, 3, 1]))
        shapes = 0.35 + 0.25 * np.sin(np.outer([1, 2, 3, 5], np.linspace(0, 3, BANDS)))
        self.spectra = shapes[self.classes] + np.cumsum(random.normal(0, 0.008, (13, BANDS)), axis=1)
        weights = random.dirichlet(np.full(13, 0.15), LINES * SAMPLES) * random.uniform(0.1, 1.1, (LINES * SAMPLES, 1))
        self.write_cube(weights @ self.spectra + random.normal(0, 0.002, (LINES * SAMPLES, BANDS)))
        self.write_library(self.spectra, self.classes)

    def write_cube(self, pixels, header=""):
        self.pixels = pixels.astype(np.float32).astype(float)
        pixels.astype("<f4").tofile(self.folder / "cube.img")
        (self.folder / "cube.hdr").write_text(
            f"ENVI\nlines = {LINES}\nsamples = {SAMPLES}\nbands = {BANDS}\ndata type = 4\ninterleave = bip\n"
            f"byte order = 0\nwavelength = {{{', '.join(str(400 + 50 * band) for band in range(BANDS))}}}\n{header}\n"
        )

    def write_library(self, spectra, classes):
        rows = [["name", "class", *range(400, 400 + 50 * BANDS, 50)]]
        rows += [[f"sample {row}", CLASSES[own], *spectra[row]] for row, own in enumerate(classes)]
        self.write_table("library.csv", rows)

    def write_table(self, name, rows, separator=","):
        (self.folder / name).write_text("".join(separator.join(map(str, row)) + "\n" for row in rows))
        return name

    def stored(self):
        with h5py.File(self.folder / "cover.h5") as result:
            arrays = {name: result[name][()] for name in result}
        maps = {"fractions", "fraction_sd", "shade", "residual", "model"} & arrays.keys()
        return arrays | {name: arrays[name].reshape(*arrays[name].shape[:-2], -1) for name in maps}

    def command(self, *flags, library="library.csv"):
        return ["cover", "cube.hdr", "--library", library, "-o", "cover.h5", "--overwrite", "--screen", "off", *flags]

    def cover(self, *flags, **library):
        self.summary = self.succeed(*self.command(*flags, **library))
        return self.stored()


class Mesma(Cover):
    def test_equals_solving_every_model_with_either_kernel(self):
        for max_classes, min_gain in [(1, 0.007), (2, 0.007), (3, 0.007), (4, 0.001)]:
            fractions, residual, model = plain_mesma(self.pixels, self.spectra, self.classes, max_classes, min_gain)
            self.assertEqual(set((model >= 0).sum(axis=0)), set(range(max_classes + 1)))
            for kernels in ["tuned", "portable"]:
                found = self.cover("--max-classes", max_classes, "--min-gain", min_gain, "--kernels", kernels)
                assert_array_equal(found["model"], model)
                assert_allclose(np.vstack([found["fractions"], found["shade"]]), fractions, atol=1e-6)
                assert_allclose(found["residual"], residual, atol=1e-8)
        self.assertEqual(self.summary["models"], 6 * 5 * 4 * 2 - 1)

    def test_the_summary_has_each_class_s_mean_and_area(self):
        pixels = self.pixels.copy()
        pixels[5] = np.nan
        self.write_cube(pixels, "map info = {UTM, 1, 1, 500000, 4000000, 30, 30, 11, North, WGS-84}")
        found = self.cover()
        self.assertTrue(np.isnan(found["model"][:, 5]).all())
        self.assertEqual(list(self.summary["cover"]), CLASSES)
        lit = found["fractions"] / (1 - np.nanmean(found["shade"]))
        self.assertAlmostEqual(sum(own["mean"] for own in self.summary["cover"].values()), 1)
        for own, fractions in zip(self.summary["cover"].values(), lit, strict=True):
            assert_allclose([own["mean"], own["area_m2"]], [np.nanmean(fractions), 900 * np.nansum(fractions)], 1e-5)
        modelled = np.isfinite(found["shade"])
        self.assertAlmostEqual(self.summary["modelled_percent"], 100 * modelled.sum() / (LINES * SAMPLES - 1))
        assert_allclose(
            self.cover("--normalise-shade")["fractions"], found["fractions"] / (1 - found["shade"]), atol=1e-6
        )

    def test_a_pixel_of_the_library_is_its_first_copy_with_no_shade(self):
        self.write_cube(np.resize(self.spectra, (LINES * SAMPLES, BANDS)))
        self.write_library(np.vstack([self.spectra] * 3), np.tile(self.classes, 3))
        found = self.cover("--min-gain", 0)
        assert_array_equal(found["model"].max(axis=0), np.arange(LINES * SAMPLES) % 13)
        assert_array_equal((found["model"] >= 0).sum(axis=0), 1)
        assert_allclose(found["shade"], 0, atol=1e-6)

    def test_units_are_found_for_the_library_and_asked_for_the_cube(self):
        plain = self.cover()["model"]
        for scale in [100, 10000]:
            self.write_library(self.spectra * scale, self.classes)
            assert_array_equal(self.cover()["model"], plain)
            self.assertEqual(self.summary["library_scale"], scale)
        self.write_library(self.spectra * 1000, self.classes)
        self.assertIn("--library-scale", self.refusal(*self.command()))
        self.cover("--library-scale", 10000)
        self.assertIn("no model passes for 99%", self.summary["warnings"][0])
        self.write_cube(self.pixels * 10000)
        self.assertIn("--scale 10000", self.refusal(*self.command("--library-scale", 1000)))
        assert_array_equal(self.cover("--library-scale", 1000, "--scale", 10000)["model"], plain)

    def test_says_how_many_pixels_no_model_passes_for_and_why(self):
        pixels = 0.9 * np.resize(self.spectra, (LINES * SAMPLES, BANDS))
        self.write_cube(pixels)
        self.cover()
        self.assertEqual(self.summary["warnings"], [])
        for factor, cause in [(0.02, "most are darker"), (2, "does the library hold")]:
            self.write_cube(np.vstack([pixels[:5] * factor, pixels[5:]]))
            self.cover()
            self.assertRegex(self.summary["warnings"][0], f"no model passes for 5% of the pixels.*{cause}")

    def test_gaps_cost_bands_or_spectra_whichever_is_less(self):
        spectra = self.spectra.copy()
        spectra[2, 7], spectra[:, 20] = np.nan, 0
        self.write_library(spectra, self.classes)
        self.assertEqual(set(range(BANDS)) - set(self.cover()["band"]), {7, 20})
        self.cover("--use-bands", f"2-{BANDS - 1}")
        self.assertEqual([self.summary["dropped_because"][key] for key in ("flagged", "uncovered")], [[0, 1], [7, 20]])
        short = np.flatnonzero(self.classes == 0)[0]
        spectra = self.spectra.copy()
        spectra[short, 15:] = np.nan
        self.write_library(spectra, self.classes)
        found = self.cover()
        self.assertEqual((len(found["band"]), self.summary["library_spectra"]), (BANDS, 12))
        self.assertEqual(set(found["model"].ravel()), set(range(-1, 13)) - {short})
        spectra[short], spectra[self.classes == 3] = self.spectra[short], 0
        self.write_library(spectra, self.classes)
        self.assertIn("class 'water'", self.refusal(*self.command()))

    def test_a_large_cube_is_screened_in_one_pass_as_in_two(self):
        lines, samples = 512, 520
        random = np.random.default_rng(3)
        cube = np.resize(self.pixels, (lines, samples, BANDS)).astype(np.float32)
        cube += 0.001 * random.standard_normal(cube.shape, np.float32)
        header = (self.folder / "cube.hdr").read_text()
        header = header.replace(f"lines = {LINES}", f"lines = {lines}").replace(f"les = {SAMPLES}", f"les = {samples}")
        (self.folder / "cube.hdr").write_text(header)

        def expect(bands, left_out):
            cube.tofile(self.folder / "cube.img")
            summary = self.succeed("cover", "cube.hdr", "--library", "library.csv", "-o", "cover.h5", "--overwrite")
            self.assertEqual((summary["bands_used"], summary["pixels_used"]), (len(bands), lines * samples - left_out))
            found, last = self.stored(), cube[-1][:, bands].astype(float)
            assert_array_equal(
                found["model"][:, -samples:], plain_mesma(last, self.spectra[:, bands], self.classes, 2)[2]
            )
            means = np.nanmean(found["fractions"], axis=1, dtype=float)
            assert_allclose(summary["cover"]["soil"]["mean"], means[2] / means.sum(), 1e-6)

        expect(range(BANDS), 0)
        # The first line is not among the sampled ones.
        cube[0, 100:103] = -9999
        expect(range(BANDS), 3)
        cube[..., 20] = random.normal(0, 0.1, (lines, samples))
        expect([band for band in range(BANDS) if band != 20], 3)

    def test_thousands_of_spectra(self):
        random = np.random.default_rng(2)
        classes = np.arange(3000) % 3
        spectra = random.uniform(0.1, 0.6, (3000, BANDS))
        first, second = random.integers(1000, size=(2, LINES * SAMPLES)) * 3 + [[0], [2]]
        self.write_cube(0.5 * spectra[first] + 0.3 * spectra[second])
        self.write_library(spectra, classes)
        assert_array_equal(self.cover("--memory", "128M")["model"], [first, np.full_like(first, -1), second])
        self.assertIn("3000 spectra", self.refusal(*self.command("--memory", "32M", "--gpu-memory", "32M")))
        self.assertIn("lower --max-classes", self.refusal(*self.command("--max-classes", 3)))

    @needs_data
    def test_chooses_the_models_of_pypi_s_mesma(self):
        libraries = DATA / "hsi/libraries"
        expected = json.loads((libraries / "expected_mesma.json").read_text())
        for screen in ["off", "on"]:
            flags = ["--scale", 10000, "--classes", f"{libraries}/library_berlin.csv:level_3", "--screen", screen]
            summary = self.succeed(
                "cover",
                DATA / "hsi/formats/envi",
                "--library",
                libraries / "library_berlin.sli",
                *flags,
                "-o",
                "cover.h5",
                "--overwrite",
            )
            found = self.stored()
            self.assertEqual(list(summary["cover"]), expected["classes"])
            assert_array_equal(found["model"].T, np.reshape(expected["spectrum"], (70, -1)))
            fractions = np.vstack([found["fractions"], found["shade"]]).T
            assert_allclose(fractions, np.reshape(expected["fractions"], (70, -1)), atol=1e-5)
            assert_allclose(found["residual"], np.ravel(expected["rmse"]), atol=1e-7)


class MonteCarlo(Cover):
    FLAGS = ("--method", "monte-carlo", "--draws", 5, "--draw-size", 8)

    def test_equals_solving_each_draw(self):
        lengths = np.linalg.norm(self.pixels, axis=1)
        unit = self.spectra / np.linalg.norm(self.spectra, axis=1, keepdims=True)
        drawn = self.cover(*self.FLAGS)["drawn"]
        self.assertEqual(len({tuple(members) for members in drawn}), 5)
        fractions, residuals = [], []
        for members in drawn:
            assert_array_equal(self.classes[members], [0, 0, 1, 1, 2, 2, 3])
            self.assertEqual(len(set(members)), 7)
            # A heavy row holds the sum at one.
            system = np.vstack([unit[members].T, np.full(7, 1e4)])
            solved = np.array(
                [scipy.optimize.nnls(system, [*pixel, 1e4])[0] for pixel in self.pixels / lengths[:, None]]
            )
            fractions.append((solved @ np.eye(4)[self.classes[members]]).T)
            residuals.append(np.sqrt(np.mean((self.pixels - lengths[:, None] * solved @ unit[members]) ** 2, axis=1)))
        for kernels in ["tuned", "portable"]:
            found = self.cover(*self.FLAGS, "--kernels", kernels)
            assert_allclose(found["fractions"], np.mean(fractions, axis=0), atol=1e-6)
            assert_allclose(found["fraction_sd"], np.std(fractions, axis=0, ddof=1), atol=1e-6)
            assert_allclose(found["residual"], np.mean(residuals, axis=0), atol=1e-7)
        self.assertFalse(np.array_equal(self.cover(*self.FLAGS, "--seed", 1)["drawn"], drawn))

    def test_needs_no_units_and_leaves_out_black_pixels(self):
        plain = self.cover(*self.FLAGS)["fractions"]
        self.write_cube(self.pixels * np.arange(LINES * SAMPLES)[:, None])
        self.write_library(self.spectra * 777, self.classes)
        plain[:, 0] = np.nan
        assert_allclose(self.cover(*self.FLAGS)["fractions"], plain, atol=1e-5)

    def test_the_draws_from_a_small_library_differ_by_default(self):
        found = self.cover("--method", "monte-carlo")
        assert_array_equal(self.classes[found["drawn"][0]], [0, 0, 1, 1, 2, 3])
        self.assertEqual(set(found["drawn"].ravel()), set(range(13)))
        self.assertGreater(found["fraction_sd"].mean(axis=1).min(), 0.001)
        self.assertEqual(self.summary["warnings"], [])

    def test_says_when_the_draws_cannot_differ(self):
        assert_array_equal(self.cover("--method", "monte-carlo", "--draw-size", 20)["fraction_sd"], 0)
        self.assertIn("give a smaller --draw-size", self.summary["warnings"][0])
        self.write_library(self.spectra[:4], range(4))
        self.cover("--method", "monte-carlo")
        self.assertIn("give several spectra of each class", self.summary["warnings"][0])


class Machines(Cover):
    def test_ranks_tiles_and_back_ends_agree(self):
        programs = [[*MPIRUN, "-n", "3", os.environ["TESSERA_PROGRAM"]]]
        programs += [[other] for other in [os.environ.get("TESSERA_OTHER_BUILD")] if other]
        for flags in [["--max-classes", 3], MonteCarlo.FLAGS]:
            alone = self.cover(*flags)
            for program in programs:
                command = [*program, *map(str, self.command(*flags, "--tile-lines", 2, "--json"))]
                summary = json.loads(subprocess.check_output(command, cwd=self.folder))
                for name, own in summary["cover"].items():
                    self.assertAlmostEqual(own["mean"], self.summary["cover"][name]["mean"], 7)
                for name, values in self.stored().items():
                    if values.dtype == np.float32:
                        assert_allclose(values, alone[name], atol=1e-7, err_msg=name)
                    else:
                        assert_array_equal(values, alone[name], name)


class Classes(Cover):
    def setUp(self):
        super().setUp()
        self.labels = [CLASSES[own] for own in self.classes]
        self.names = [f"sample {row}" for row in range(13)]
        self.spectra.astype("<f8").tofile(self.folder / "lib.sli")
        (self.folder / "lib.hdr").write_text(
            f"ENVI\nsamples = {BANDS}\nlines = 13\nbands = 1\ndata type = 5\ninterleave = bsq\nbyte order = 0\n"
            f"file type = ENVI Spectral Library\nspectra names = {{{', '.join(self.names)}}}\n"
        )

    def expect_classes(self, *flags, library="lib.sli"):
        assert_array_equal(self.cover(*flags, library=library)["spectrum_class"], self.classes)

    def test_in_a_table_beside_the_library_in_any_order(self):
        rows = [[name.upper(), "field", label] for name, label in zip(self.names, self.labels, strict=True)]
        rows[3][2] = rows[3][2].title()
        self.write_table(
            "lib.csv", [["Survey of May"], ["id", "source", "Class"], *rows[::-1], ["more", "lab", "ice"]], ";"
        )
        self.expect_classes()
        self.expect_classes(library="lib.hdr")
        rows[5][0] = "smaple 5"
        self.write_table("lib.csv", [["id", "source", "level 2"], *rows])
        self.assertIn("source (1 classes), level 2 (4 classes)", self.refusal(*self.command(library="lib.sli")))
        self.expect_classes("--classes", "lib.csv:LEVEL_2")
        self.assertIn("no column 'level_3'", self.refusal(*self.command("--classes", "lib.csv:level_3")))

    def test_in_lists_with_or_without_headings(self):
        pairs = list(zip(self.names, self.labels, strict=True))
        for rows in [
            [[label] for label in self.labels],
            [["cover"], *zip(self.labels)],
            pairs[::-1],
            zip(self.classes),
        ]:
            self.expect_classes("--classes", self.write_table("classes.txt", rows, "\t"))
        with h5py.File(self.folder / "classes.h5", "w") as file:
            file["kind"], file["code"] = self.labels, self.classes + 9
        self.expect_classes("--classes", "classes.h5:kind")
        self.expect_classes("--classes", "classes.h5:code")
        scipy.io.savemat(self.folder / "classes.mat", {"kind": np.array(self.labels, object), "code": self.classes})
        self.expect_classes("--classes", "classes.mat:kind")
        self.expect_classes("--classes", "classes.mat:code")

    def test_in_the_library_s_own_table(self):
        wavelengths = range(400, 400 + 50 * BANDS, 50)
        by_row = [[label, *spectrum] for label, spectrum in zip(self.labels, self.spectra, strict=True)]
        by_band = [[wavelength, *band] for wavelength, band in zip(wavelengths, self.spectra.T, strict=True)]
        for rows in [
            [["Class", *wavelengths], *by_row],
            [["material", *wavelengths], *by_row],
            [["wavelength", *self.labels], *by_band],
            [["wavelength", *self.names], ["class", *self.labels], *by_band],
            [["wavelength", *self.names], *by_band, ["class", *self.labels]],
        ]:
            self.expect_classes(library=self.write_table("own.csv", rows))
        self.expect_classes(library=self.write_table("own.txt", by_row, " "))
        with_remarks = [["wavelength", *self.labels, "detector"], *([*row, "silicon"] for row in by_band)]
        self.expect_classes(library=self.write_table("own.csv", with_remarks))

    def test_without_any_each_spectrum_is_one(self):
        self.assertEqual(len(self.cover(library="lib.sli")["class"]), 13)
        self.assertIn("names no classes", self.summary["warnings"][0])

    def test_a_table_that_does_not_fit_is_refused(self):
        pairs = [["name", "class"], *zip(self.names, self.labels, strict=True)]
        for rows, cause in [
            (pairs[:-1], "no row for the spectrum 'sample 12'"),
            ([*pairs, ["sample 2", "ice"]], "lines 4 and 15 give the spectrum 'sample 2' different classes"),
            ([*pairs[:-1], ["sample 12", ""]], "line 14 has no class"),
            ([["class"], *zip(self.labels[1:])], "has 12 rows, but the library has 13 spectra"),
        ]:
            self.assertIn(cause, self.refusal(*self.command("--classes", self.write_table("classes.csv", rows))))


if __name__ == "__main__":
    unittest.main()
