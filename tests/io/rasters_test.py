"""Cubes with a header and those that GDAL reads, and the flags that override what a file says."""

import gzip
import unittest

import numpy as np
import scipy.io
from scenes import (
    BANDS,
    COUNTS,
    LINES,
    SAMPLES,
    SCENE,
    UTM,
    WAVELENGTH_KEYS,
    WAVELENGTHS,
    WithScene,
    gdal,
    listed,
    without,
)

BORDER = np.tile(np.arange(SAMPLES) >= 4, (LINES, 1))
INSIDE = without(COUNTS, samples=slice(4))


class Envi(WithScene):
    def test_both_pairs_of_gains_and_offsets(self):
        gains, offsets = np.where(np.arange(BANDS) < 9, 2.5e-4, 1.25e-4), np.linspace(0, 0.05, BANDS)
        radiance = f"data gain values = {listed(gains)}\ndata offset values = {listed(offsets)}\n"
        reflectance = f"data reflectance gain values = {listed([1e-4] * BANDS)}\n"
        for keys, values in [
            (radiance, COUNTS * gains + offsets),
            (radiance + reflectance, COUNTS / 1e4),
            (reflectance + f"data reflectance offset values = {listed(offsets)}", COUNTS / 1e4 + offsets),
            (reflectance + "reflectance scale factor = 10000", COUNTS / 1e4),
        ]:
            self.assert_reads(self.envi(COUNTS, WAVELENGTH_KEYS + keys), values=values)
        self.assert_reads(self.envi(COUNTS, WAVELENGTH_KEYS + radiance), "--scale", 100, values=COUNTS / 100)
        self.assertIn("lists 2 gains for 30 bands", self.refused(self.envi(COUNTS, "data gain values = {1, 2}")))

    def test_map_info_as_programs_and_locales_write_it(self):
        utm = "UTM, 1, 1, 400000, 3800000, 5, 5, 11"
        commas = "UTM, 1,0, 1,0, 400000,0, 3800000,0, 5,0, 5,0, 11, North, WGS-84, units=Meters, rotation=0,0"
        for text, code in [
            (f"{utm}, T, WGS-84, units  meters, rotation  0.000", 32611),
            (f"{utm}, S, WGS-84, units  meters", 32611),
            (f"{utm}, G, WGS-84", 32711),
            (f"{utm}, North, North America 1983", 26911),
            (f"{utm}, North, North America 1927, units=Meters", 26711),
            (commas, 32611),
            (commas.replace(", ", "; "), 32611),
        ]:
            with self.subTest(text):
                self.read(self.envi(keys=f"map info = {{{text}}}"))
                self.assert_placed(UTM, code)
        described = self.succeed("info", self.envi(keys=f"map info = {{{commas.replace(' ', '')}}}"))
        self.assertNotIn("place", described)
        self.assertIn("decimals with a point", described["warnings"][0])
        for rest in ["North, Made-up 1999", "North"]:
            described = self.succeed("info", self.envi(keys=f"map info = {{{utm}, {rest}}}"))
            self.assertEqual(described["place"], {"transform": list(UTM), "wkt": ""})

    def test_wavelengths_in_band_names_or_with_decimal_commas(self):
        for form in ["{:.2f} Nanometers", "band 7 ({:.2f} nm)", "Resize (Band 3:a.img) ({:.2f})", "{:.2f}"]:
            self.assert_reads(self.envi(keys=f"band names = {listed(map(form.format, WAVELENGTHS))}"))
        self.assert_reads(self.envi(keys=f"band names = {listed(range(4, 4 + BANDS))}"), wavelengths=None)
        self.assert_reads(self.envi(keys=f"wavelength = {listed(WAVELENGTHS)}".replace(".", ",")))

    def test_widths_follow_the_unit_of_the_wavelengths(self):
        keys = f"wavelength units = µm\nwavelength = {listed(WAVELENGTHS / 1e3)}\nfwhm = {listed([0.01] * BANDS)}"
        np.testing.assert_allclose(self.succeed("info", self.envi(keys=keys))["widths"], [10] * BANDS)

    def test_a_byte_that_is_not_utf8_matters_only_where_it_is_used(self):
        names = f"band names = {listed(f'{w / 1e3:.5f} µm' for w in WAVELENGTHS)}"
        for keys in ["wavelength units = µm", names, "spectra names = {forêt}"]:
            self.assertIn("scene.hdr: line 8", self.refused(self.envi(keys=keys.encode("cp1252"))))
        self.assert_reads(self.envi(keys=names))
        remarks = f"description = {{forêt}}\nband names = {listed(['é'] * BANDS)} ; déjà\n"
        self.assert_reads(self.envi(keys=(remarks + WAVELENGTH_KEYS).encode("cp1252")))

    def test_a_data_file_with_any_extension(self):
        self.write("scene.png", "a quicklook")
        self.write("scene.times", "of another size")
        self.assert_reads(self.envi(data="scene.hyspex"))

    def test_gzip(self):
        packed = gzip.compress(SCENE.transpose(0, 2, 1).tobytes())
        self.envi(keys=WAVELENGTH_KEYS + "file compression = 1", data=None)
        for name in ["scene.img.gz", "scene.img"]:
            self.write(name, packed)
            self.assert_reads("scene.hdr")
        self.write("scene.img", packed[:-100])
        self.assertIn("is the copy complete?", self.refused("scene.hdr"))

    def test_major_frame_offsets(self):
        self.write("scene.img", b"".join(b"head" + line.T.tobytes() + b"the tail" for line in SCENE))
        self.assert_reads(self.envi(keys=WAVELENGTH_KEYS + "major frame offsets = {4, 8}", data=None))

    def test_a_quicklook_is_not_the_data(self):
        self.geotiff(COUNTS[..., :3])
        self.assertIn("data file is missing", self.refused(self.envi(data=None)))

    def test_gdal_may_keep_the_scale_in_a_side_file(self):
        band = '<PAMRasterBand band="{}"><Offset>1</Offset><Scale>0.5</Scale></PAMRasterBand>'
        self.write("scene.img.aux.xml", f"<PAMDataset>{''.join(map(band.format, range(1, BANDS + 1)))}</PAMDataset>")
        self.assert_reads(self.envi(COUNTS), values=COUNTS / 2 + 1)

    def test_an_esri_header(self):
        self.write("scan.bil", COUNTS.transpose(0, 2, 1).tobytes())
        size = f"BYTEORDER I\nLAYOUT BIL\nNROWS {LINES}\nNCOLS {SAMPLES}\nNBANDS {BANDS}\nNBITS 16\n"
        self.write("scan.hdr", size + "WAVELENGTHS\n" + "\n".join(map(str, WAVELENGTHS)) + "\nWAVELENGTHS_END\n")
        for name in ["scan.bil", "scan.hdr"]:
            self.assert_reads(name, values=COUNTS)


class Gdal(WithScene):
    def test_a_scale_and_an_offset(self):
        raster = self.geotiff((COUNTS + 1000).astype(np.uint16))
        for number, wavelength in enumerate(WAVELENGTHS, 1):
            band = raster.GetRasterBand(number)
            band.SetScale(1e-4), band.SetOffset(-0.1)
            band.SetMetadata({"WAVELENGTH": str(wavelength), "FWHM": "8"})
        del raster, band
        self.assert_reads("scene.tif", values=COUNTS / 1e4)
        self.assertEqual(self.succeed("info", "scene.tif")["widths"], [8] * BANDS)

    def test_mask_and_alpha_bands(self):
        raster = self.geotiff(COUNTS, "masked.tif")
        raster.CreateMaskBand(gdal.GMF_PER_DATASET)
        raster.GetRasterBand(1).GetMaskBand().WriteArray(BORDER * 255)
        raster = self.geotiff(np.dstack([COUNTS, BORDER * np.int16(255)]), "alpha.tif")
        raster.GetRasterBand(BANDS + 1).SetColorInterpretation(gdal.GCI_AlphaBand)
        del raster
        for name in ["masked.tif", "alpha.tif"]:
            self.assert_reads(name, values=INSIDE, wavelengths=None)
            self.assertEqual(self.summary["pixels_used"], 400)

    def test_crism_does_not_declare_its_fill(self):
        stored = SCENE.copy()
        stored[:, :2] = 65535
        self.write("cube.img", stored.transpose(0, 2, 1).tobytes())
        image = f"LINES = {LINES}\nLINE_SAMPLES = {SAMPLES}\nBANDS = {BANDS}\nSAMPLE_TYPE = PC_REAL\nSAMPLE_BITS = 32\n"
        self.write(
            "cube.lbl",
            'PDS_VERSION_ID = PDS3\nINSTRUMENT_ID = CRISM\nOBJECT = FILE\n^IMAGE = "CUBE.IMG"\nRECORD_BYTES = 96\n'
            f"OBJECT = IMAGE\n{image}BAND_STORAGE_TYPE = LINE_INTERLEAVED\n"
            "END_OBJECT = IMAGE\nEND_OBJECT = FILE\nEND\n",
        )
        for name in ["cube.lbl", "cube.img"]:
            self.assert_reads(name, values=without(SCENE, samples=slice(2)), wavelengths=None)

    def test_a_page_for_each_band(self):
        for band in range(BANDS):
            self.geotiff(COUNTS[..., [band]], transform=None, options=["APPEND_SUBDATASET=YES"] if band else [])
        self.geotiff(COUNTS[:5, :5, :1], transform=None, options=["APPEND_SUBDATASET=YES"])
        self.assert_reads("scene.tif", "--tile-lines", 7, values=COUNTS, wavelengths=None)
        self.assertEqual(self.succeed("info", "scene.tif")["bands"], BANDS)

    def test_a_page_for_each_line_is_refused(self):
        for line in range(LINES):
            self.geotiff(COUNTS[line, ..., None], transform=None, options=["APPEND_SUBDATASET=YES"] if line else [])
        self.assertIn("pages seem to be lines", self.refused("scene.tif"))
        self.assertEqual(self.succeed("info", "scene.tif", "--band-axis", "first")["bands"], LINES)

    def test_a_header_beside_a_tiff(self):
        self.geotiff(COUNTS)
        keys = WAVELENGTH_KEYS + f"data gain values = {listed([1e-4] * BANDS)}\n"
        self.envi(COUNTS, keys + "file type = TIFF", data=None)
        for name in ["scene.tif", "scene.hdr"]:
            self.assert_reads(name, values=COUNTS / 1e4)
            self.assert_placed()
        # This header is that of the raw file.
        self.envi(COUNTS, keys)
        self.assert_reads("scene.tif", values=COUNTS, wavelengths=None)

    def test_wavelengths_in_the_envi_domain(self):
        self.geotiff(SCENE).SetMetadata({"wavelength": listed(WAVELENGTHS / 1e3), "wavelength_units": "um"}, "ENVI")
        self.assert_reads("scene.tif")

    def test_enmap_keeps_its_bands_in_an_xml_file(self):
        self.geotiff(np.where(BORDER[..., None], COUNTS, np.int16(-32768)), "L2A-SPECTRAL_IMAGE.TIF")
        band = "<bandID><wavelengthCenterOfBand>{}</wavelengthCenterOfBand><GainOfBand>0.0001</GainOfBand></bandID>"
        bands = f"<bandCharacterisation>{''.join(map(band.format, WAVELENGTHS))}</bandCharacterisation>"
        self.write("L2A-METADATA.XML", f"<a><specific><backgroundValue>-32768</backgroundValue>{bands}</specific></a>")
        self.assert_reads("L2A-SPECTRAL_IMAGE.TIF", values=INSIDE / 1e4)

    def test_each_band_of_a_vrt_has_its_own_no_data(self):
        stored = COUNTS[..., :4].copy()
        stored[0, 0, 0], stored[0, 1, 1], stored[0, 2, 1] = -1, -2, -1
        for band in range(4):
            raster = self.geotiff(stored[..., [band]], f"{band}.tif")
            raster.GetRasterBand(1).SetNoDataValue(-1 - band)
        del raster
        gdal.BuildVRT(str(self.folder / "a.vrt"), [str(self.folder / f"{b}.tif") for b in range(4)], separate=True)
        expected = stored.astype(float)
        expected[0, :2] = np.nan
        self.assert_reads("a.vrt", values=expected, wavelengths=None)

    def test_side_files_and_sources_are_inputs(self):
        self.geotiff(COUNTS)
        gdal.BuildVRT(str(self.folder / "a.vrt"), [str(self.folder / "scene.tif")])
        self.write("scene.tif.aux.xml", "<PAMDataset/>")
        self.write("scene.tfw", "5\n0\n0\n-5\n0\n0\n")
        np.savetxt(self.folder / "bands.txt", WAVELENGTHS)
        for name in ["scene.tif", "scene.tif.aux.xml", "scene.tfw", "bands.txt"]:
            words = "unmix", "a.vrt", "--wavelengths", "bands.txt", "--overwrite", "-o", name
            self.assertIn("is also an input", self.refusal(*words))


class Overrides(WithScene):
    def test_no_data_and_a_valid_range(self):
        stored = COUNTS.copy()
        stored[:, :4, 3] = -5
        cube = self.envi(stored, WAVELENGTH_KEYS + f"data ignore value = {COUNTS[9, 9, 9]}")
        self.assert_reads(cube, "--nodata", -5, values=INSIDE)
        self.assert_reads(cube, "--nodata", "none", values=stored)
        self.assert_reads(cube, "--nodata", "none", "--valid-range", f"-4,{COUNTS.max()}", values=INSIDE)
        self.assertIn("takes LO,HI", self.refused(cube, "--valid-range", "9,1"))

    def test_use_bands(self):
        used = [2, 3, 4, 9, *range(20, BANDS)]
        cube = self.envi()
        self.assert_reads(cube, "--use-bands", "2-4,9,20-29", values=SCENE[..., used], wavelengths=WAVELENGTHS[used])
        self.assertIn("its bands are 0 to 29", self.refused(cube, "--use-bands", "1-30"))
        self.assertIn("'5-2' is not a band", self.refused(cube, "--use-bands", "5-2"))

    def test_wavelengths_from_a_file(self):
        cube = self.envi(keys="")
        self.envi(keys=WAVELENGTH_KEYS + f"fwhm = {listed([60] * BANDS)}", data=None, header="other.hdr")
        scipy.io.savemat(self.folder / "bands.mat", {"waveLength": WAVELENGTHS, "fwhm": [60] * BANDS})
        self.write("scene.wvl", "".join(f"{band} {w} 60\n" for band, w in enumerate(WAVELENGTHS)))
        self.write("b.csv", "Bands\nFWHM;Centre wavelength (µm)\n" + "".join(f"0,06;{w / 1e3}\n" for w in WAVELENGTHS))
        for name in ["other.hdr", "bands.mat", "scene.wvl", "b.csv"]:
            described = self.succeed("info", cube, "--wavelengths", name)
            np.testing.assert_allclose([described["wavelengths"], described["widths"]], [WAVELENGTHS, [60] * BANDS])
        np.savetxt(self.folder / "short.txt", WAVELENGTHS[1:])
        self.assertIn("lists 29 wavelengths, but scene.hdr has 30", self.refused(cube, "--wavelengths", "short.txt"))

    def test_logical_masks(self):
        scipy.io.savemat(self.folder / "mask.mat", {"keep": BORDER, "spectra": np.ones((3, BANDS))})
        np.save(self.folder / "mask.npy", BORDER)
        with self.hdf5("mask.h5") as file:
            file["keep"] = BORDER
        for name in ["mask.mat", "mask.npy", "mask.h5"]:
            self.assert_reads(self.envi(COUNTS), "--mask", name, values=INSIDE)

    def test_a_mask_from_another_place_is_refused(self):
        self.geotiff(COUNTS)
        keep = np.tile(np.arange(LINES)[:, None, None] >= 3, (1, SAMPLES, 1)).astype(np.uint8)
        for transform, code in [((400005, 5, 0, 3800000, 0, -5), 32611), (UTM, 32612)]:
            self.geotiff(keep, "mask.tif", transform, code)
            self.assertIn("mask of another place", self.refused("scene.tif", "--mask", "mask.tif"))
        self.geotiff(keep[::-1], "mask.tif", (400000, 5, 0, 3799900, 0, 5))
        words = "--mask", "mask.tif", "--tile-lines", 7
        self.assert_reads("scene.tif", *words, values=without(COUNTS, lines=slice(3)), wavelengths=None)


if __name__ == "__main__":
    unittest.main()
