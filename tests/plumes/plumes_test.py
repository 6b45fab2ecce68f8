"""`plumes` against a plain version in float64, on swaths that are made here."""

import os
import subprocess
import unittest

import h5py
import netCDF4
import numpy as np
from runs import DATA, MPIRUN, InFolder, needs_data
from scipy import integrate, ndimage, stats

MAPS = ("enhancement", "sensitivity", "uncertainty")
NM = 2100 + 10.0 * np.arange(35)
ABSORPTION = -1e-5 * (0.1 + np.sin(NM / 7) ** 4)
NOISE = (0.002, 0.3, 0.0002)


def sigma(radiance, a, b, c):
    return abs(a * np.sqrt(b + radiance) + c)


def swath(lines=200, samples=24, plume=None):
    random = np.random.default_rng(1)
    spectra = 0.6 + 0.3 * np.sin(NM / random.uniform(60, 200, (4, 1)) + random.uniform(0, 6, (4, 1)))
    clean = random.dirichlet(np.ones(4), (lines, samples)) @ spectra * random.uniform(0.5, 1.5, (lines, samples, 1))
    clean *= random.normal(1, 0.01, (samples, len(NM)))
    if plume is not None:
        clean *= np.exp(plume[..., None] * ABSORPTION)
    return (clean + sigma(clean, *NOISE) * random.normal(size=clean.shape)).astype(np.float32)


def reference(cube, absorption=ABSORPTION, pool=1, background=None, albedo=False, iterations=0):
    cube = cube.astype(float)
    maps = np.empty((3, *cube.shape[:2]))
    for first in range(0, cube.shape[1], pool):
        x = cube[:, first : first + pool]
        allowed = np.isfinite(x).all(-1) & (True if background is None else background[:, first : first + pool])
        used = allowed
        for _ in range(iterations + 1):
            m, k, leverage = x[used].mean(0), np.cov(x[used].T), len(absorption) / used.sum()
            k = (1 - 1e-9) * k + 1e-9 * np.diag(np.diag(k))
            w = np.linalg.solve(k, absorption * m)
            w /= w @ (absorption * m)
            enhancement = (x - m) @ w
            used = allowed & (enhancement <= 3 * np.sqrt(w @ k @ w))
        sensitivity = x @ (absorption * w)
        uncertainty = np.sqrt(sigma(x, *NOISE) ** 2 @ w**2) / abs(sensitivity)
        sensitivity *= 1 - leverage * (used if iterations else allowed)
        maps[:, :, first : first + pool] = enhancement / (x @ m / (m @ m) if albedo else 1), sensitivity, uncertainty
    return maps


def two_plumes(lines=200, samples=24):
    plume = np.zeros((lines, samples))
    plume[64:69, 3:12] = 3000  # across the border of two ranks
    plume[150:153, 15:20] = 6000
    return plume


class Swaths(InFolder):
    def setUp(self):
        super().setUp()
        np.savetxt(self.folder / "gas.txt", np.c_[NM, ABSORPTION])
        np.savetxt(self.folder / "noise.txt", [(nm, *NOISE) for nm in NM], header="wvl a b c")

    def save(self, cube, name="cube", interleave="bil", nm=NM, more=""):
        cube.transpose({"bip": (0, 1, 2), "bil": (0, 2, 1)}[interleave]).tofile(self.folder / f"{name}.img")
        lines, samples, bands = cube.shape
        code = {"uint8": 1, "int16": 2, "float32": 4, "float64": 5}[cube.dtype.name]
        listed = f"wavelength = {{{','.join(map(str, nm))}}}\nfwhm = {{{','.join(['8.5'] * bands)}}}\n"
        (self.folder / f"{name}.hdr").write_text(
            f"ENVI\nsamples = {samples}\nlines = {lines}\nbands = {bands}\ndata type = {code}\n"
            f"interleave = {interleave}\n{listed if bands > 1 else ''}{more}"
        )
        return f"{name}.hdr"

    def read(self, *names):
        with h5py.File(self.folder / "r.h5") as result:
            return np.array([result[name][()] for name in names])

    def plumes(self, cube, *flags, gas="gas.txt", noise="noise.txt"):
        given = ["--noise", noise] if noise else []
        self.summary = self.succeed("plumes", cube, "--absorption", gas, *given, "-o", "r.h5", "--overwrite", *flags)
        return self.read(*MAPS)

    def assert_maps(self, found, expected):
        for one, other, tolerance in zip(found, expected, (0.2, 1e-4, 0.2), strict=True):
            np.testing.assert_allclose(one, other, atol=tolerance, rtol=0)


class Filter(Swaths):
    def test_equals_float64_with_each_option(self):
        plume = two_plumes()
        cube = swath(plume=plume)
        cube[5, 7, 3:] = np.nan
        name, mask = self.save(cube), self.save((plume > 0).astype(np.uint8)[..., None], "mask")
        for flags, options in [
            ([], {}),
            (["--kernels", "portable", "--screen", "off"], {}),
            (["--pool-columns", 5], {"pool": 5}),
            (["--pool-columns", "all", "--kernels", "portable"], {"pool": 24}),
            (["--albedo"], {"albedo": True}),
            (["--background-mask", mask], {"background": plume == 0}),
            (["--iterations", 2], {"iterations": 2}),
        ]:
            with self.subTest(flags):
                self.assert_maps(self.plumes(name, *flags), reference(cube, **options))
        found = self.plumes(name, "--window", "2,30,10,150", "--background-mask", mask)
        self.assert_maps(found, reference(cube[30:180, 2:12], background=plume[30:180, 2:12] == 0))

    def test_integers_have_their_gains_and_offsets(self):
        gains, offsets = np.linspace(1e-4, 3e-4, len(NM)), np.linspace(-0.5, 0.5, len(NM))
        stored = np.rint((swath() - offsets) / gains).astype(np.int16)
        stored[9, 9] = -9999
        more = f"data gain values = {{{str(list(map(float, gains)))[1:-1]}}}\ndata ignore value = -9999\n"
        more += f"data offset values = {{{str(list(map(float, offsets)))[1:-1]}}}\n"
        expected = reference(np.where(stored == -9999, np.nan, stored * gains + offsets), albedo=True)
        self.assert_maps(self.plumes(self.save(stored, interleave="bip", more=more), "--albedo"), expected)

    def test_ranks_tiles_and_memory_change_nothing(self):
        plume = two_plumes(samples=900)
        name = self.save(swath(samples=900, plume=plume), interleave="bip")
        flags = ["--iterations", "1", "--truth", self.save((plume > 0).astype(np.uint8)[..., None], "truth")]
        table = ["regions/pixels", "regions/line", "regions/sample"]
        one, regions, auc = self.plumes(name, *flags, noise=None), self.read(*table), self.summary["auc"]
        self.assertEqual(self.summary["passes"], 3)
        self.assert_maps(self.plumes(name, *flags, "--memory", "14M", "--tile-lines", 1, noise=None), one)
        # On a GPU, the moments do not count against --memory.
        self.assertEqual(self.summary["passes"] > 3, self.summary["backend"] == "openmp")
        program = [*MPIRUN, "-n", "3", os.environ["TESSERA_PROGRAM"], "plumes", name, "--absorption", "gas.txt"]
        subprocess.run([*program, *flags, "-o", "r.h5", "--overwrite", "--quiet"], cwd=self.folder, check=True)
        self.assert_maps(self.read(*MAPS), one)
        np.testing.assert_array_equal(self.read(*table), regions)
        with h5py.File(self.folder / "r.h5") as result:
            area = integrate.trapezoid(result["roc/detection_rate"], result["roc/false_alarm_rate"])
        self.assertAlmostEqual(area, auc, 6)

    def test_dead_and_dependent_elements_are_dropped_where_they_are(self):
        cube = swath()
        cube[:, 4, 10] = 0.5
        cube[:, 6, 21] = (cube[:, 6, 19] + cube[:, 6, 20]) / 2
        expected = reference(cube[:, :4])
        for kernels in ("tuned", "portable"):
            found = self.plumes(self.save(cube), "--kernels", kernels)
            self.assertEqual(self.summary["dependent_bands"], [10, 21])
            self.assert_maps(found[:, :, :4], expected)
            for column, band in [(4, 10), (6, 21)]:
                without = reference(np.delete(cube[:, [column]], band, 2), np.delete(ABSORPTION, band))
                self.assert_maps(found[:, :, [column]], without)

    def test_short_swaths_pool_and_masked_columns_borrow(self):
        cube = swath(lines=30)
        self.assert_maps(self.plumes(self.save(cube)), reference(cube, pool=3))
        refusal = self.refusal("plumes", "cube.hdr", "--absorption", "gas.txt", "--pool-columns", 1, "-o", "no.h5")
        self.assertIn("give a larger --pool-columns", refusal)
        mask = np.zeros((200, 24, 1), np.uint8)
        mask[10:, 8] = 1
        self.assertTrue(np.isfinite(self.plumes(self.save(swath()), "--background-mask", self.save(mask, "m"))).all())
        self.assertIn("columns 8 have too few", self.summary["warnings"][0])

    def test_the_sensitivity_and_uncertainty_are_true_in_a_short_swath_with_or_without_a_mask(self):
        # With 35 bands and 100 lines, a pixel of the background shows only 0.65 of its gas and of its noise.
        plume = np.zeros((100, 600))
        plume[50] = 1000
        name, mask = self.save(swath(100, 600, plume)), self.save((plume > 0).astype(np.uint8)[..., None], "mask")
        for flags, response in [([], 0.65), (["--background-mask", mask], 1)]:
            enhancement, sensitivity, uncertainty = self.plumes(name, *flags)
            self.assertAlmostEqual(enhancement[50].mean() / 1000, response, delta=0.05)
            self.assertAlmostEqual((enhancement / sensitivity)[50].mean() / 1000, 1, delta=0.05)
        self.assertAlmostEqual((enhancement / sensitivity / uncertainty)[plume == 0].std(), 1, delta=0.05)

    def test_the_estimated_noise_follows_the_signal(self):
        name = self.save(swath(lines=1000))
        ratio = self.plumes(name, noise=None)[2] / self.plumes(name)[2]
        np.testing.assert_allclose(np.percentile(ratio, [1, 99]), 1, atol=0.08)


class Regions(Swaths):
    def test_are_scipys_and_the_auc_is_mann_whitneys(self):
        truth = two_plumes() > 0
        name, mask = self.save(swath(plume=two_plumes() / 10)), self.save(truth.astype(np.uint8)[..., None], "truth")
        scores = self.plumes(name, "--threshold", 60, "--min-pixels", 2, "--truth", mask)[0]
        labels, count = ndimage.label(scores > 60, np.ones((3, 3)))
        found = [(scores[labels == n].max(), (labels == n).sum()) for n in range(1, count + 1)]
        expected = sorted((region for region in found if region[1] >= 2), reverse=True)
        self.assertGreater(len(expected), 50)
        np.testing.assert_array_equal(self.read("regions/peak", "regions/pixels").T, expected)
        wins = stats.mannwhitneyu(scores[truth], scores[~truth]).statistic
        self.assertAlmostEqual(self.summary["auc"], wins / truth.sum() / (~truth).sum(), 12)

    def test_by_default_are_the_plumes_alone_even_beside_a_lake(self):
        self.plumes(self.save(swath(plume=two_plumes())))
        np.testing.assert_array_equal(two_plumes()[*self.read("regions/line", "regions/sample")], [6000, 3000])
        np.testing.assert_allclose(self.read("regions/pixels")[0], [15, 45], atol=3)
        cube = swath(lines=1000)
        cube[100:160] = cube[100:160] / 30 + np.random.default_rng(2).normal(0, 0.0013, cube[100:160].shape)
        for flags in ([], ["--albedo"]):
            self.plumes(self.save(cube), *flags)
            self.assertEqual(self.summary["regions"], 0)

    def test_lie_on_the_ground_of_emits_files(self):
        cube = swath(plume=two_plumes())
        with netCDF4.Dataset(self.folder / "EMIT_L1B_RAD.nc", "w") as file:
            sizes = {"downtrack": 200, "crosstrack": 24, "bands": len(NM), "ortho_y": 24, "ortho_x": 200}
            for name, size in sizes.items():
                file.createDimension(name, size)
            file.createVariable("radiance", "f4", tuple(sizes)[:3], fill_value=-9999)[:] = cube
            file.geotransform = [10, 0.0005, 0, 60, 0, -0.0005]
            file.spatial_ref = 'GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]]]'
            for name, values in [("wavelengths", NM), ("fwhm", 8.5)]:
                variable = file.createVariable(f"sensor_band_parameters/{name}", "f4", ("bands",))
                variable[:], variable.units = values, "nm"
            for name, values in zip(("glt_x", "glt_y"), np.indices((24, 200)) + 1, strict=True):
                file.createVariable(f"location/{name}", "i4", ("ortho_y", "ortho_x"))[:] = values
        self.assert_maps(self.plumes("EMIT_L1B_RAD.nc"), reference(cube))
        np.testing.assert_array_equal(self.read("fwhm"), 8.5)
        line, sample, pixels = self.read("regions/line", "regions/sample", "regions/pixels")
        places = [10 + 0.0005 * (line + 0.5), 60 - 0.0005 * (sample + 0.5)]
        np.testing.assert_allclose(self.read("regions/longitude", "regions/latitude"), places, rtol=1e-12)
        # At 60 degrees north, a degree is 55.80 km across and 111.41 km up.
        np.testing.assert_allclose(self.read("regions/area")[0], pixels * 27.9 * 55.706, rtol=1e-3)

    def test_an_orthorectified_cube_needs_pooled_columns(self):
        name = self.save(swath(plume=two_plumes()), more="map info = {UTM,1,1,500000,4000000,30,30,11,North,WGS-84}")
        self.assertIn("--pool-columns all", self.refusal("plumes", name, "--absorption", "gas.txt", "-o", "no.h5"))
        self.plumes(name, "--pool-columns", "all")
        line, sample, pixels = self.read("regions/line", "regions/sample", "regions/pixels")
        expected = [500015 + 30 * sample, 3999985 - 30 * line, 900 * pixels]
        np.testing.assert_array_equal(self.read("regions/easting", "regions/northing", "regions/area"), expected)


class Tables(Swaths):
    def test_each_form_gives_the_same_absorption(self):
        name = self.save(swath(samples=2))
        amounts = np.array([0, 1000, 4000])
        radiances = np.c_[NM, 2 * np.exp(np.outer(ABSORPTION, amounts))]
        np.savetxt(self.folder / "a.txt", np.c_[np.arange(1, 36), NM, ABSORPTION * 1e5])
        np.savetxt(self.folder / "b.csv", np.c_[NM / 1000, ABSORPTION][::-1], delimiter=",", header="um,a", comments="")
        np.savetxt(self.folder / "c.csv", radiances, delimiter=";", header="nm;0;1000;4000", comments="")
        self.save(radiances.T[None, 1:], "d", more="concentrations = {0, 1000, 4000}\n")
        for gas in ("a.txt", "b.csv", "c.csv", "d.hdr", "d.img"):
            self.plumes(name, gas=gas)
            np.testing.assert_allclose(self.read("unit_absorption")[0], ABSORPTION, rtol=1e-9)

    def test_bad_ones_are_refused_with_the_cause(self):
        name = self.save(swath(samples=2))
        self.assertIn("--absorption is missing", self.refusal("plumes", name, "-o", "no.h5"))
        for flag, text, cause in [
            ("--absorption", "2200 1e-5\n2210 2e-5\n", "is no unit absorption"),
            ("--absorption", "2200 -1e-5\n2210 -2e-5 7\n", "line 2 has 3 values"),
            ("--absorption", "2200 1 0.9\n2210 1 0.8\n", "no heading with the concentration"),
            ("--absorption", "1600 -1e-5\n1610 -2e-5\n", "shows no absorption"),
            ("--noise", "2100 0.1\n2110 0.1\n", "a band at 2130 nm is used"),
        ]:
            (self.folder / "bad.txt").write_text(text)
            files = {"--absorption": "gas.txt", flag: "bad.txt"}
            self.assertRegex(
                self.refusal("plumes", name, *sum(files.items(), ()), "-o", "no.h5"), f"bad.txt: .*{cause}"
            )

    def test_reflectance_is_refused_and_synths_radiance_is_not(self):
        np.savetxt(self.folder / "wide.txt", np.c_[NM - 100, ABSORPTION])
        name = self.save(swath(), nm=NM - 100)
        self.assertIn("give the radiance", self.refusal("plumes", name, "--absorption", "wide.txt", "-o", "no.h5"))
        self.succeed("synth", "--lines", 200, "--samples", 4, "--absorption", "wide.txt", "-o", "s.hdr")
        self.plumes("s.hdr", gas="wide.txt", noise=None)
        self.assertLess(self.read("wavelength").min(), 2050)

    def test_synth_makes_a_plume_that_is_found(self):
        scene = ["--lines", 600, "--samples", 40, "--absorption", "gas.txt", "--snr", 55]
        self.succeed("synth", *scene, "--plume", 5000, "-o", "s.hdr")
        found = self.plumes("s.hdr", "--albedo", "--iterations", 3, "--truth", "s.truth.h5:plume", noise=None)[0]
        with h5py.File(self.folder / "s.truth.h5") as truth:
            plume = truth["plume"][()]
        self.assertEqual((plume.max(), self.summary["regions"]), (5000, 1))
        self.assertGreater(self.summary["auc"], 0.95)
        self.assertAlmostEqual((found * plume).sum() / (plume**2).sum(), 1, delta=0.15)


@needs_data
class Methane(Swaths):
    """With modelled radiances, EMIT's bands and noise, and mixtures of measured spectra."""

    TABLE = DATA / "hsi/methane/ch4.hdr"
    NOISE = DATA / "hsi/methane/emit_noise.txt"

    def radiance(self, plume, brightness):
        noise = np.loadtxt(self.NOISE)
        noise = noise[(noise[:, 0] > 1450) & (noise[:, 0] < 2480)]
        self.nm, self.noise = noise[:, 0], noise[:, 1:4].T
        fine = np.array(self.TABLE.read_text().split("wavelength = {")[1].strip("}\r\n ").split(","), float)
        responses = np.exp(-4 * np.log(2) * ((fine - self.nm[:, None]) / 8.5) ** 2)
        table = responses @ np.fromfile(self.TABLE.with_suffix(".lut")).reshape(-1, 7) / responses.sum(1)[:, None]
        library = np.genfromtxt(DATA / "hsi/libraries/basic_endmember_library.csv", delimiter=",")[:, 1:]
        spectra = np.array([np.interp(self.nm, library[0], spectrum) for spectrum in library[1:]]) / 10000
        random = np.random.default_rng(3)
        ground = random.dirichlet(np.ones(len(spectra)) * 3, plume.shape) @ spectra * brightness[..., None]
        levels = np.searchsorted([0, 500, 1000, 2000, 4000], plume)
        return ground * table.T[levels] * random.normal(1, 0.01, (plume.shape[1], len(self.nm)))

    def measure(self, clean, seed, *flags, noise=NOISE):
        cube = clean + sigma(clean, *self.noise) * np.random.default_rng(seed).normal(size=clean.shape)
        return self.plumes(self.save(cube.astype(np.float32), nm=self.nm), *flags, gas=self.TABLE, noise=noise)

    def test_the_unit_absorption_is_the_expected_one_in_the_methane_windows(self):
        self.measure(self.radiance(np.zeros((300, 2)), np.ones((300, 2))), 0, "--screen", "off")
        nm, found = self.read("wavelength", "unit_absorption")
        in_windows = ((self.nm >= 1500) & (self.nm <= 1790)) | ((self.nm >= 1950) & (self.nm <= 2450))
        np.testing.assert_array_equal(nm, self.nm[in_windows])
        expected = np.loadtxt(DATA / "hsi/methane/expected_unit_absorption.csv", delimiter=",", skiprows=1)[:, 1]
        error = abs(found[nm > 2100] - expected).max() / abs(expected).max()
        print(f"unit absorption: off by {error:.1e} of the largest")
        self.assertLess(error, 1e-5)

    def test_plumes_are_recovered_on_bright_and_dark_ground(self):
        brightness = np.where(np.arange(1280) < 640, 1.5, 0.5)[:, None] * np.ones(40)
        for amount in (500, 1000, 2000, 4000):
            plume = np.zeros((1280, 40))
            plume[300:310] = plume[900:910] = amount
            clean = self.radiance(plume, brightness)
            slopes = [self.measure(clean, 0)[0][plume > 0].mean() / amount]
            with_albedo = self.measure(clean, 0, "--albedo")[0]
            slopes += [with_albedo[lines].mean() / amount for lines in (slice(300, 310), slice(900, 910))]
            print(f"{amount} ppm m: slope, then bright and dark with --albedo: {np.round(slopes, 3)}")
            np.testing.assert_allclose(slopes, 1.025, atol=0.125)

    def test_the_scatter_under_fresh_noise_is_the_uncertainty(self):
        clean = self.radiance(np.zeros((1280, 8)), np.random.default_rng(4).uniform(0.5, 1.5, (1280, 8)))
        for noise in (self.NOISE, None):
            enhancement, sensitivity, uncertainty = np.stack([self.measure(clean, n, noise=noise) for n in range(4)], 1)
            ratio = np.sqrt(np.mean((enhancement / sensitivity).var(0, ddof=1) / (uncertainty**2).mean(0)))
            print(f"scatter over uncertainty, with{'' if noise else 'out'} --noise: {ratio:.3f}")
            self.assertAlmostEqual(ratio, 1, delta=0.03)

    def test_measured_reflectances_are_refused_and_radiances_are_not(self):
        flags = ["--absorption", self.TABLE, "--pool-columns", "all", "-o", "r.h5", "--overwrite"]
        for name in ["a_hsi_img_for_VI_demo.mat", "formats/enmap_potsdam_tile_128_96.tif", "formats/ex.h5"]:
            self.assertIn("is surface reflectance", self.refusal("plumes", DATA / "hsi" / name, *flags))
        # Its 100 pixels suffice for the bands from 2,030 to 2,200 nm.
        self.succeed("plumes", DATA / "hsi/formats/ang20170323t202244_rdn_7000-7010", *flags, "--use-bands", "330-365")


if __name__ == "__main__":
    unittest.main()
