"""Libraries of spectra, as spectrometers, archives and spreadsheets save them."""

import unittest

import h5py
import numpy as np
import scipy.io
from runs import DATA, needs_data
from scenes import SPECTRA, WAVELENGTHS, WithScene

FINE = np.arange(400, 2501, 10)
FINE_SPECTRA = np.array([np.interp(FINE, WAVELENGTHS, spectrum) for spectrum in SPECTRA])
SMALL = "--lines", 4, "--samples", 4
NAMES = ["oak", "pine", "grass"]


def table(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def wide(heading, wavelengths, spectra, remarks=()):
    rows = [[name, *remarks, *spectrum] for name, spectrum in zip(NAMES, spectra, strict=True)]
    return table([[*heading, *wavelengths], *rows])


class Libraries(WithScene):
    def assert_given(self, name, cube="scene.hdr", names=NAMES, atol=1e-9):
        self.succeed("unmix", cube, "-o", "r.h5", "--overwrite", "--endmembers", name)
        with h5py.File(self.folder / "r.h5") as result:
            np.testing.assert_allclose(result["endmembers"], SPECTRA, atol=atol)
            if names:
                self.assertEqual(list(result["endmember_name"].asstr()), names)

    def assert_table(self, text, wavelengths=WAVELENGTHS):
        described = self.succeed("info", self.write("table.csv", text))
        self.assertEqual(described["names"], NAMES)
        np.testing.assert_allclose(described["wavelengths"], wavelengths)

    def test_a_first_row_of_wavelengths_under_any_heading(self):
        self.envi()
        self.envi(keys="", data="bare.img", header="bare.hdr")
        self.assert_given(self.write("same.csv", wide(["Class"], WAVELENGTHS, SPECTRA * 1e4)), "bare.hdr")
        self.assert_given(self.write("fine.csv", wide(["Class"], FINE, FINE_SPECTRA * 1e4)), atol=0.01)
        self.assert_table(wide(["Gestein"], WAVELENGTHS, SPECTRA * 1e4))
        self.assert_table(wide(["Class"], WAVELENGTHS / 1e3, SPECTRA * 100), WAVELENGTHS / 1e3)
        self.assert_table(wide([""], [f"X{wavelength}" for wavelength in FINE], FINE_SPECTRA), FINE)
        self.assert_table(table([["x", *NAMES], *np.c_[WAVELENGTHS, SPECTRA.T * 1e4][::-1]]), WAVELENGTHS[::-1])

    def test_repeated_wavelengths_and_rows_of_remarks(self):
        self.envi()
        pairs = np.stack([[WAVELENGTHS] * 3, SPECTRA], 1).reshape(6, -1).T
        heading = [cell for name in NAMES for cell in ("Wavelength (nm)", name)]
        self.assert_given(self.write("pairs.txt", table([heading, *pairs], "\t")))
        above = [["File Name", *NAMES], ["Latitude", 10.5, 10.6, 10.7], ["Number of scans", 25, 25, 25]]
        below = [["Class", "tree", "tree", "herb"]]
        self.assert_given(self.write("rows.csv", table([*above, *np.c_[WAVELENGTHS, SPECTRA.T], *below])))
        pairs[:, 2] += 20
        self.assertIn("wavelengths that differ", self.refusal("info", self.write("a.csv", table([heading, *pairs]))))

    def test_columns_of_remarks_classes_and_widths(self):
        rows = [[band, w, 10, *values] for band, (w, *values) in enumerate(np.c_[WAVELENGTHS, SPECTRA.T])]
        rows[0].append("edge")
        rows[22].append('"water; see\nthe log;\n1, 2"')
        self.assert_table(table([["band", "wavelength", "fwhm", *NAMES, "remark"], *rows]))
        rows = [
            [7 + i, name, 2, *values, '"dry,\nsunny"']
            for i, (name, values) in enumerate(zip(NAMES, SPECTRA, strict=True))
        ]
        self.assert_table(table([["ID", "Species", "class", *WAVELENGTHS, "Notes"], *rows]))
        tidy = [[name, w, 0.5] for name in NAMES for w in WAVELENGTHS]
        self.assertIn("wavelengths repeat", self.refusal("info", self.write("a.csv", table([["n", "nm", "r"], *tidy]))))

    def test_a_mistyped_first_wavelength_is_no_title(self):
        rows = [["nm", *NAMES], ["42O", 0.1, 0.2, 0.3], *np.c_[WAVELENGTHS, SPECTRA.T][1:]]
        self.assertIn("line 2, column 1: '42O'", self.refusal("info", self.write("a.csv", table(rows))))

    def test_an_envi_plot(self):
        top = "".join(f"Column {i}: {name}~~{i}\n" for i, name in enumerate(["Wavelength", *NAMES], 1))
        self.assert_table("ENVI ASCII Plot File [Mon May 4 2020]\n" + top + table(np.c_[WAVELENGTHS, SPECTRA.T], "  "))

    def test_ecostress_ecosis_and_spectrometers(self):
        percent = FINE_SPECTRA[0] * 100
        ecostress = 'Name: oak\nDescription: "5 µm, dried\nX Units: Wavelength (micrometers)\n'
        ecostress += f"Y Units: Reflectance (percent)\nNumber of X Values: {len(FINE)}\n\n"
        self.write("a.txt", (ecostress + table(np.c_[FINE / 1e3, percent][::-1], "\t")).encode("cp1252"))
        columns = np.c_[FINE, np.full(len(FINE), 2e4), percent * 200, percent]
        self.write("oak.sig", "/*** Spectra Vista SIG Data ***/\nname= a.sig\ndata= \n" + table(columns, "  "))
        self.write("oak.sed", "Comment:\nData:\nWvl\tRad. (Ref.)\tRad. (Target)\tReflect. %\n" + table(columns, "\t"))
        self.write("ecosis.csv", wide(["Species", "Date", "Latitude"], FINE, FINE_SPECTRA, ["7/1/2020", 10.5]))
        self.envi()
        for name in ["a.txt", "oak.sig", "oak.sed", "ecosis.csv"]:
            with self.subTest(name):
                words = "unmix", "scene.hdr", "-o", "r.h5", "--overwrite"
                matches = [m[0] for m in self.succeed(*words, "--endmembers", 3, "--library", name)["library"]]
                best = min(matches, key=lambda match: match["angle"] + (match["name"] != "oak"))
                self.assertEqual(best["name"], "oak")
                self.assertLess(best["angle"], 0.02)
                self.succeed("synth", "-o", "s.hdr", "--overwrite", *SMALL, "--materials", 1, "--library", name)
                with h5py.File(self.folder / "s.truth.h5") as truth:
                    self.assertAlmostEqual(truth["endmembers"][:].max(), 0.6, 1)
        self.write("cut.txt", ecostress + table(np.c_[FINE / 1e3, percent][:50], "\t"))
        self.assertIn("is the copy complete?", self.refusal("info", "cut.txt"))

    def test_a_matrix_that_begins_with_its_wavelengths(self):
        self.envi(keys="")
        scipy.io.savemat(self.folder / "a.mat", {"library": np.c_[WAVELENGTHS / 1e3, SPECTRA.T]})
        np.save(self.folder / "a.npy", np.vstack([WAVELENGTHS, SPECTRA]))
        for name in ["a.mat", "a.npy"]:
            self.assert_given(name, names=None)

    def test_names_and_units_must_be_utf8(self):
        rows = np.c_[WAVELENGTHS / 1e3, SPECTRA.T]
        for heading in [["Wavelength (µm)", *NAMES], ["Wavelength", "chêne", "pin", "herbe"]]:
            text = table([["Relevé"], heading, *rows])
            self.assertEqual(self.succeed("info", self.write("a.csv", text))["names"], heading[1:])
            self.assertIn("a.csv: line 2", self.refusal("info", self.write("a.csv", text.encode("cp1252"))))
        self.assert_table(table([["Relevé"], ["um", *NAMES], *rows]).encode("cp1252"))

    def test_info_knows_an_accelerometer_table(self):
        rows = [[sample / 50, 0.01, 0.02, 0.99] for sample in range(100)]
        for heading in [["time", "ax", "ay", "az"], ["time", "a", "b", "c"]]:
            described = self.succeed("info", self.write("walk.csv", table([heading, *rows])))
            self.assertEqual((described["kind"], described["samples"]), ("recording", 100))
            self.assertAlmostEqual(described["rate"], 50)
        described = self.succeed("info", self.write("walk.csv", table([["x", "y", "z"], *(row[1:] for row in rows)])))
        self.assertIn("--rate", described["warnings"][0])

    @needs_data
    def test_band_numbers_choose_bands_and_are_no_spectrum(self):
        truth = DATA / "hsi/Cuprite_GT_nEnd12.mat"
        arrays = scipy.io.loadmat(truth)
        words = "--screen", "off", "--endmembers", truth, "--library-scale", 1, "--scale", 1e4
        self.succeed("unmix", DATA / "hsi/Rcuprite50x90x188.mat", "-o", "r.h5", *words)
        with h5py.File(self.folder / "r.h5") as result:
            np.testing.assert_array_equal(result["endmembers"], arrays["M"][arrays["slctBnds"][0].astype(int) - 1].T)
        words = "--wavelengths", DATA / "hsi/formats/jasperRidge2_F224.hdr"
        self.assertEqual(len(self.succeed("info", DATA / "hsi/jasperRidge2_R198.mat", *words)["wavelengths"]), 198)

    @needs_data
    def test_real_libraries(self):
        described = self.succeed("info", DATA / "hsi/libraries/basic_endmember_library.csv")
        self.assertEqual((described["spectra"], described["wavelengths"][0]), (5, 365.92981))


if __name__ == "__main__":
    unittest.main()
