"""Chunks, tiles and strips that Tessera decodes itself are read as HDF5 and GDAL read them."""

import itertools
import os
import struct
import subprocess
import unittest
import zlib

import h5py
import netCDF4
import numpy as np
from runs import DATA, MPIRUN, needs_data
from scenes import BANDS, COUNTS, SCENE, UTM, WAVELENGTHS, WithScene, gdal, osr

TILES = ["TILED=YES", "BLOCKXSIZE=16", "BLOCKYSIZE=16"]


def values_of(kind):
    return (SCENE if np.dtype(kind).kind == "f" else COUNTS // 60 if kind[-1] == "1" else COUNTS).astype(kind)


class Hdf5Chunks(WithScene):
    def store(self, values, order=(0, 1, 2), file_options=None, **options):
        with h5py.File(self.folder / "scene.h5", "w", **(file_options or {})) as file:
            cube = file.create_dataset("cube", data=values.transpose(order), **options)
            for axis, own in enumerate(order):
                cube.dims[axis].label = ["y", "x", "band"][own]
        return "scene.h5"

    def test_filters_types_and_orders_of_axes(self):
        gzip = {"compression": "gzip", "chunks": (7, 16, 9)}
        shuffled = {**gzip, "shuffle": True}
        orders = itertools.cycle(itertools.permutations(range(3)))
        for kind, options in [
            *itertools.product(["u1", "<i2", ">i2", ">f4", "<f8"], [shuffled]),
            *itertools.product([">u2", "<f4"], [gzip, {}, {"chunks": (3, 20, 5)}]),
            ("<i2", {}),
            ("<i4", {"shuffle": True, "chunks": (20, 20, 1)}),
            ("<i2", {**shuffled, "maxshape": (30, None, 30)}),
            ("<i2", {**shuffled, "fletcher32": True}),
            ("<i2", {"scaleoffset": 0, "chunks": (7, 16, 9)}),
            ("<f2", shuffled),
        ]:
            with self.subTest(kind=kind, options=options):
                values = values_of(kind)
                np.testing.assert_array_equal(self.read(self.store(values, next(orders), **options)), values)

    def test_each_kind_of_index_and_a_user_block(self):
        for file_options, options in [
            ({"libver": "latest"}, {"chunks": COUNTS.shape}),
            ({"libver": "latest"}, {"chunks": (10, 12, 15)}),
            ({"libver": "latest"}, {"chunks": (10, 12, 15), "maxshape": (20, None, 30)}),
            ({"userblock_size": 512}, {"chunks": (10, 12, 15)}),
        ]:
            name = self.store(COUNTS, file_options=file_options, compression="gzip", **options)
            np.testing.assert_array_equal(self.read(name), COUNTS)
        np.testing.assert_array_equal(self.read(self.store(COUNTS, file_options={"userblock_size": 512})), COUNTS)

    def test_chunks_that_skipped_a_filter_or_were_never_written(self):
        for chunk_lines in [1, 5]:
            with self.hdf5() as file:
                filters = {"compression": "gzip", "shuffle": True, "fillvalue": -99}
                cube = file.create_dataset("cube", COUNTS.shape, "i2", chunks=(chunk_lines, 24, 30), **filters)
                cube[10:] = COUNTS[10:]
                for line in range(5, 10, chunk_lines):
                    plain = COUNTS[line : line + chunk_lines].tobytes()
                    cube.id.write_direct_chunk((line, 0, 0), *((zlib.compress(plain), 1) if line % 2 else (plain, 3)))
            expected = COUNTS.astype(float)
            expected[:5] = np.nan
            np.testing.assert_array_equal(self.read("scene.h5", "--band-axis", "last"), expected)

    def test_an_array_for_each_band(self):
        with netCDF4.Dataset(self.folder / "scene.nc", "w") as file:
            axes = [file.createDimension(name, size).name for name, size in zip("yx", SCENE.shape, strict=False)]
            for band in range(BANDS):
                file.createVariable(f"Band{band + 1}", "f4", axes, zlib=True, chunksizes=(3, 24))[:] = SCENE[..., band]
        np.testing.assert_array_equal(self.read("scene.nc"), SCENE)

    def test_a_damaged_chunk_is_named(self):
        plain = COUNTS[7:14, :16, 9:18].tobytes()
        stream = zlib.compress(plain)
        flipped = stream[:-1] + bytes([stream[-1] ^ 1])
        for bad in [flipped, stream[:50], zlib.compress(plain[2:]), zlib.compress(plain + b"00"), bytes(99_999)]:
            with h5py.File(self.folder / self.store(COUNTS, compression="gzip", chunks=(7, 16, 9)), "r+") as file:
                file["cube"].id.write_direct_chunk((7, 0, 9), bad)
            self.assertRegex(self.refused("scene.h5"), r"scene.h5: is damaged: .*/cube that starts at \(7, 0, 9\)")
            self.assertFalse((self.folder / "refused.h5").exists())


class TiffTiles(WithScene):
    def test_compressions_predictors_and_layouts(self):
        layouts = itertools.cycle([TILES, ["BLOCKYSIZE=7"], [*TILES, "BIGTIFF=YES"]])
        for (kind, *coding), interleave in itertools.product(
            [
                ("i2", "COMPRESS=DEFLATE"),
                ("u1", "COMPRESS=DEFLATE", "PREDICTOR=2"),
                ("i2", "COMPRESS=DEFLATE", "PREDICTOR=2", "ENDIANNESS=BIG"),
                ("f4", "COMPRESS=DEFLATE", "PREDICTOR=2"),
                ("f4", "COMPRESS=DEFLATE", "PREDICTOR=3"),
                ("f8", "COMPRESS=DEFLATE", "PREDICTOR=3"),
                ("u2", "COMPRESS=LZW", "PREDICTOR=2", "ENDIANNESS=BIG"),
                ("f4", "COMPRESS=ZSTD", "PREDICTOR=3"),
                ("i4", "ENDIANNESS=BIG"),
            ],
            ["INTERLEAVE=PIXEL", "INTERLEAVE=BAND"],
        ):
            with self.subTest(kind=kind, coding=coding, interleave=interleave):
                self.geotiff(values_of(kind), options=[*coding, interleave, *next(layouts)])
                np.testing.assert_array_equal(self.read("scene.tif"), values_of(kind))

    def test_a_lone_strip_that_is_padded_to_its_stated_height(self):
        lines, samples, bands = COUNTS.shape
        strip = zlib.compress(np.pad(COUNTS.astype("<i2"), [(0, 128 - lines), (0, 0), (0, 0)]).tobytes())
        tags = {
            256: samples,
            257: lines,
            258: 16,
            259: 8,
            262: 1,
            273: 8,
            277: bands,
            278: 128,
            279: len(strip),
            339: 2,
        }
        entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
        start = b"II*\0" + struct.pack("<I", 8 + len(strip))
        self.write("padded.tif", start + strip + struct.pack("<H", len(tags)) + entries + bytes(4))
        np.testing.assert_array_equal(self.read("padded.tif"), COUNTS)

    def test_damaged_tiles_are_named(self):
        self.geotiff(COUNTS, options=["COMPRESS=DEFLATE", *TILES])
        raster = gdal.Open(str(self.folder / "scene.tif"))
        offset = int(raster.GetRasterBand(1).GetMetadataItem("BLOCK_OFFSET_0_1", "TIFF"))
        contents = bytearray((self.folder / "scene.tif").read_bytes())
        self.assertIn("cut short: tile 2 lies beyond", self.refused(self.write("cut.tif", contents[: offset + 9])))
        contents[offset + 999] ^= 4
        self.assertRegex(self.refused(self.write("bad.tif", contents)), "bad.tif: is damaged.*tile 2 cannot be decomp")

    def description(self, path):
        """What `info` says, and whether it loaded GDAL."""
        command = [os.environ["TESSERA_PROGRAM"], "info", path, "--scan", "--json"]
        finished = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "LD_DEBUG": "files"})
        self.assertEqual(finished.returncode, 0)
        return finished.stdout, "libgdal" in finished.stderr

    def assert_described_as_by_gdal(self, name, needs_gdal=False):
        found = []
        for is_forced in [False, True]:
            if is_forced:
                self.write(f"{name}.aux.xml", "<PAMDataset/>")
            text, loads_gdal = self.description(self.folder / name)
            self.assertEqual(loads_gdal, needs_gdal or is_forced)
            values = self.read(name)
            crs = {
                key: value.decode() if isinstance(value, bytes) else value for key, value in (self.crs or {}).items()
            }
            projection = osr.SpatialReference(crs.get("crs_wkt", "")).GetAuthorityCode(None) if "crs_wkt" in crs else ""
            lines = [line for line in text.splitlines() if "GEOGCS" not in line]
            found.append([lines, values, self.wavelengths, crs.get("GeoTransform"), projection])
        np.testing.assert_equal(*found)
        (self.folder / f"{name}.aux.xml").unlink()

    def test_a_plain_cog_is_described_without_gdal_as_gdal_would(self):
        for transform, code, area_or_point in [
            (UTM, 32611, "Area"),
            ((-116.5, 0.001, 0, 32.75, 0, -0.002), 4326, "Point"),
            ((400000, 4, 3, 3800000, 3, -4), 32733, "Point"),
            (UTM, 26911, "Area"),
        ]:
            with self.subTest(code=code):
                source = self.geotiff(COUNTS, "source.tif", transform, code)
                source.SetMetadataItem("AREA_OR_POINT", area_or_point)
                source.SetMetadataItem("bbl", "{0" + ", 1" * (BANDS - 1) + "}", "ENVI")
                for number, wavelength in enumerate(WAVELENGTHS, 1):
                    band = source.GetRasterBand(number)
                    band.SetNoDataValue(int(COUNTS[3, 3, 3]))
                    band.SetScale(1e-4 * (1 + number % 2))
                    band.SetOffset(0.25)
                    if code == 4326:
                        band.SetDescription(f"{wavelength} Nanometers")
                    else:
                        band.SetMetadata({"Wavelength": str(wavelength), "FWHM": "9", "wavelength_units": "nm"})
                source.BuildOverviews("NEAREST", [2])
                options = ["COMPRESS=DEFLATE", "PREDICTOR=YES", "BLOCKSIZE=128", "OVERVIEWS=FORCE_USE_EXISTING"]
                gdal.GetDriverByName("COG").CreateCopy(str(self.folder / "cog.tif"), source, options=options)
                self.assert_described_as_by_gdal("cog.tif", needs_gdal=code == 26911)

    @needs_data
    def test_enmap(self):
        contents = (DATA / "hsi/formats/enmap_potsdam_tile_128_96.tif").read_bytes()
        self.assert_described_as_by_gdal(self.write("enmap.tif", contents))


class AnyMachine(WithScene):
    def results(self, *command):
        subprocess.run([*map(str, command), "-o", "r.h5", "--overwrite", "--quiet"], cwd=self.folder, check=True)
        with h5py.File(self.folder / "r.h5") as result:
            return [result[name][:] for name in ["covariance", "endmembers", "abundances"]]

    def test_ranks_memory_and_windows_leave_the_bits_of_envi(self):
        noise = np.random.default_rng(1).integers(-9, 9, (400, 96, BANDS), np.int16)
        values = np.tile(COUNTS, (20, 4, 1)) + noise
        self.envi(values, keys="")
        self.geotiff(values, "cog.tif", None, options=["COMPRESS=DEFLATE", "TILED=YES", "BLOCKXSIZE=64"])
        with self.hdf5() as file:
            file.create_dataset("cube", data=values, chunks=(400, 96, 1), compression="gzip", shuffle=True)
        program = [os.environ["TESSERA_PROGRAM"], "unmix", "--endmembers", 3]
        for launcher, flags in [
            ([], ["--memory", "2M"]),
            ([], ["--window", "5,250,80,140"]),
            ([*MPIRUN, "-n", 3], []),
        ]:
            expected = self.results(*launcher, *program, "scene.hdr", *flags)
            for name in ["cog.tif", "scene.h5"]:
                np.testing.assert_equal(self.results(*launcher, *program, name, *flags), expected)

    def test_a_pool_of_compressed_cubes_equals_that_of_envi(self):
        rng = np.random.default_rng(1)
        for name in "abc":
            values = np.tile(COUNTS, (20, 4, 1)) + rng.integers(-9, 9, (400, 96, BANDS), np.int16)
            self.envi(values, keys="")
            for path in list(self.folder.glob("scene.*")):
                path.rename(path.with_stem(name))
            with h5py.File(self.folder / f"{name}.hdf5", "w") as file:
                file.create_dataset("cube", data=values, chunks=(400, 96, 1), compression="gzip")

        def pooled(suffix, *flags):
            command = [os.environ["TESSERA_PROGRAM"], "pool", *(name + suffix for name in "abc"), "--endmembers", "3"]
            subprocess.run([*command, *flags, "-o", "r.h5", "--overwrite", "--quiet"], cwd=self.folder, check=True)
            with h5py.File(self.folder / "r.h5") as result:
                return [result[name][:] for name in ["covariance", "endmembers"]]

        for flags in [[], ["--memory", "4M"]]:
            np.testing.assert_equal(pooled(".hdf5", *flags), pooled(".hdr", *flags))

    def test_a_chunk_beyond_the_memory_is_refused_with_what_would_do(self):
        with self.hdf5() as file:
            file.create_dataset("cube", (2000, 2000, 100), "i2", chunks=(2000, 2000, 100), compression="gzip")
        self.assertRegex(self.refused("scene.h5", "--memory", "256M"), r"one of its chunks would take .* give at least")


if __name__ == "__main__":
    unittest.main()
