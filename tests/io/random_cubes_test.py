"""Cubes in random packings, axis orders, masks and places read as netCDF4 and GDAL themselves read them.

TESSERA_RANDOM_CUBES sets how many each library writes.
"""

import os
import unittest
import warnings

import netCDF4
import numpy as np
from scenes import WithScene, gdal, projection_of

COUNT = int(os.environ.get("TESSERA_RANDOM_CUBES", 12))


class RandomCubes(WithScene):
    def start(self, seed):
        self.random = np.random.default_rng(seed)
        for path in self.folder.iterdir():
            path.unlink()
        self.lines, self.samples, self.bands = (int(n) for n in self.random.integers([9, 9, 4], [15, 15, 12]))

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def stored_values(self, kind):
        """(line, sample, band), with the type's extremes among them."""
        shape = self.lines, self.samples, self.bands
        if kind.kind == "f":
            return self.random.uniform(-100, 100, shape).astype(kind)
        limits = np.iinfo(kind)
        values = self.random.integers(limits.min, limits.max, shape, kind, endpoint=True)
        return self.scatter(self.scatter(values, limits.min), limits.max)

    def scatter(self, values, value):
        values.flat[self.random.integers(values.size, size=3)] = value
        return values

    def random_grid(self):
        code = self.pick(32611, 32733, 26911, 4326)
        x, y, step = (-116.5, 32.75, 0.001) if code == 4326 else (400000.0, 3800000.0, self.pick(0.5, 30.0))
        return code, x, step * self.pick(1, 1, 1, -1), y, step * self.pick(-1, -1, 1)

    def assert_read_as(self, name, expected, x, y, code):
        """`expected` is masked where a sample is invalid; `x` and `y` are each pixel's centre."""
        values = np.ma.filled(expected.astype(float), np.nan)
        values[np.isnan(values).any(axis=2)] = np.nan
        found = self.read(name, "--tile-lines", self.pick(2, 5, 100))
        np.testing.assert_allclose(found, values, rtol=1e-6, atol=1e-6 * np.nanmax(np.abs(values)))
        self.assertEqual(self.summary["pixels_used"], np.isfinite(values[..., 0]).sum())

        output = self.pick("out.tif", "out.img")
        self.succeed("export", "r.h5", "-o", output, "--dataset", "cube")
        exported = gdal.Open(str(self.folder / output))
        np.testing.assert_array_equal(np.sort(exported.ReadAsArray(), 0), np.sort(found.transpose(2, 0, 1), 0))
        np.testing.assert_allclose(centres_of(exported), [x, y], rtol=1e-12)
        self.assertEqual(exported.GetSpatialRef().ExportToProj4(), projection_of(code).ExportToProj4())

    def pack(self, variable, kind, stored):
        if self.pick(True, False):
            variable.scale_factor = self.pick(np.float32(1e-4), 0.25, -0.5)
        if self.pick(True, False):
            variable.add_offset = self.pick(np.float32(0.05), -1000.0)
        is_unsigned = kind.kind == "i" and kind.itemsize < 4 and self.pick(True, False, False)
        if is_unsigned:
            variable._Unsigned = "true"
        if self.pick(True, False):
            variable.missing_value = np.array(self.pick([7], [7, 9]), kind)
            self.scatter(self.scatter(stored, 7), 9)
        ordered = np.sort(stored.view(f"u{kind.itemsize}") if is_unsigned else stored, axis=None).view(kind)
        least, most = ordered[5], ordered[-6]
        variable.setncatts(self.pick({}, {"valid_range": [least, most]}, {"valid_min": least}, {"valid_max": most}))

    def write_netcdf(self):
        form = self.pick("NETCDF4", "NETCDF4", "NETCDF3_CLASSIC")
        kind = np.dtype(self.pick("i1", "i2", "i2", "i4", "f4", "f8", *(["u1", "u2"] if form == "NETCDF4" else [])))
        code, x, across, y, down = self.random_grid()
        axes = [*self.pick(("y", "x"), ("northing", "easting"), ("j", "i")), self.pick("band", "wavelength", "k")]
        order = self.random.permutation(3)
        with netCDF4.Dataset(self.folder / "cube.nc", "w", format=form) as file:
            for axis, size in zip(axes, [self.lines, self.samples, self.bands], strict=True):
                file.createDimension(axis, size)
            for axis, corner, step, letter in [(axes[0], y, down, "y"), (axes[1], x, across, "x")]:
                file.createVariable(axis, "f8", axis)[:] = corner + step * (0.5 + np.arange(file.dimensions[axis].size))
                degrees = "degrees_north" if letter == "y" else "degrees_east"
                file[axis].setncatts({"units": degrees} if code == 4326 else {"units": "m", "axis": letter.upper()})
            mapping = file.createVariable("crs", "i4")
            mapping.crs_wkt = projection_of(code).ExportToWkt()
            mapping.setncatts(self.pick({}, {"GeoTransform": f"{x + 40 * across} {abs(across)} 0 {y} 0 {-abs(down)}"}))
            name = self.pick("cube", "data/cube") if form == "NETCDF4" else "cube"
            fill = self.pick(None, 5)
            chunks = self.pick({}, {"zlib": True, "chunksizes": (3, 4, 4)}) if form == "NETCDF4" else {}
            variable = file.createVariable(name, kind, [axes[axis] for axis in order], fill_value=fill, **chunks)
            variable.grid_mapping = "crs"
            stored = self.scatter(self.stored_values(kind), fill or netCDF4.default_fillvals[kind.str[1:]])
            self.pack(variable, kind, stored)
            variable.set_auto_maskandscale(False)
            variable[:] = stored.transpose(order)
        return name, axes, order, code

    def test_netcdf4(self):
        for seed in range(COUNT):
            with self.subTest(seed=seed), warnings.catch_warnings(action="ignore"):
                self.start(seed)
                name, axes, order, code = self.write_netcdf()
                with netCDF4.Dataset(self.folder / "cube.nc") as file:
                    expected = file[name][:].transpose(np.argsort(order))
                    x, y = np.meshgrid(file[axes[1]][:], file[axes[0]][:])
                self.assert_read_as("cube.nc", expected, x, y, code)

    def write_raster(self):
        driver, name = self.pick(
            ("GTiff", "cube.tif"), ("GTiff", "cube.tif"), ("ENVI", "cube.img"), ("VRT", "cube.vrt")
        )
        kind = np.dtype(self.pick("u1", "i2", "u2", "i4", "f4", "f8"))
        code, x, across, y, down = self.random_grid()
        angle = np.radians(self.pick(0, 0, 30)) if across == -down > 0 else 0
        cosine, sine = np.cos(angle), np.sin(angle)
        transform = x, across * cosine, across * sine, y, -down * sine, down * cosine
        stored = self.scatter(self.scatter(self.stored_values(kind), 5), 6)
        validity = self.pick("all", "no-data", "mask", "alpha" if driver == "GTiff" else "no-data")
        keeps = self.random.random(stored.shape[:2]) > 0.1
        if validity == "alpha":
            stored = np.dstack([stored, keeps.astype(kind) * kind.type(255)])
        options = [f"INTERLEAVE={self.pick('BAND', 'PIXEL')}", "PHOTOMETRIC=MINISBLACK"]
        options += self.pick([], ["TILED=YES", "BLOCKXSIZE=16", "BLOCKYSIZE=16", "COMPRESS=DEFLATE"], ["BLOCKYSIZE=3"])
        raster = self.geotiff(stored, "cube.tif" if driver == "GTiff" else "source.tif", transform, code, options)
        if driver != "GTiff":
            raster.FlushCache()
            options = [f"INTERLEAVE={self.pick('BSQ', 'BIL', 'BIP')}"] if driver == "ENVI" else []
            raster = gdal.GetDriverByName(driver).CreateCopy(str(self.folder / name), source := raster, options=options)
        packing = self.pick("none", "one", "each")
        for number in range(1, self.bands + 1):
            band = raster.GetRasterBand(number)
            if packing != "none":
                band.SetScale(1e-4 if packing == "one" else self.pick(1e-4, 0.5, 3.0))
                band.SetOffset(0.0 if packing == "one" else self.pick(0.0, -0.1, 50.0))
            if validity == "no-data":
                band.SetNoDataValue(self.pick(5, 6) if driver == "VRT" else 5)
        if validity == "alpha":
            raster.GetRasterBand(self.bands + 1).SetColorInterpretation(gdal.GCI_AlphaBand)
        if validity == "mask":
            masked = source if driver == "VRT" else raster
            gdal.SetConfigOption("GDAL_TIFF_INTERNAL_MASK", self.pick("YES", "NO"))
            masked.CreateMaskBand(gdal.GMF_PER_DATASET)
            masked.GetRasterBand(1).GetMaskBand().WriteArray(keeps * 255)
            if driver == "VRT":
                source.FlushCache()
                raster = None
                gdal.Translate(str(self.folder / name), source, format="VRT")
        raster = band = masked = None
        return name, code

    def test_gdal(self):
        for seed in range(COUNT):
            with self.subTest(seed=seed):
                self.start(seed)
                name, code = self.write_raster()
                raster = gdal.Open(str(self.folder / name))
                # GDAL's warper, unlike its masks, takes an alpha band beside any number of others.
                alpha = raster.ReadAsArray()[self.bands :].min(axis=0, initial=1)
                planes = [
                    np.ma.array(
                        band.ReadAsArray().astype(float) * (band.GetScale() or 1) + (band.GetOffset() or 0),
                        mask=(band.GetMaskBand().ReadAsArray() == 0) | (alpha == 0),
                    )
                    for band in map(raster.GetRasterBand, range(1, self.bands + 1))
                ]
                self.assert_read_as(name, np.ma.dstack(planes), *centres_of(raster), code)


def centres_of(raster):
    x, across, x_down, y, y_across, down = raster.GetGeoTransform()
    sample, line = np.meshgrid(0.5 + np.arange(raster.RasterXSize), 0.5 + np.arange(raster.RasterYSize))
    return x + sample * across + line * x_down, y + sample * y_across + line * down


if __name__ == "__main__":
    unittest.main()
