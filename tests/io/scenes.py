"""A small scene, ways to store it, and a way to see what Tessera reads."""

import h5py
import numpy as np
from osgeo import gdal, gdal_array, osr
from runs import InFolder

gdal.UseExceptions()

LINES, SAMPLES, BANDS = 20, 24, 30
WAVELENGTHS = np.linspace(420, 2400, BANDS)
SPECTRA = np.array(
    [0.1 + 0.5 * np.exp(-(((WAVELENGTHS - centre) / 400) ** 2)) for centre in (620, 1400, 2200)],
)
_random = np.random.default_rng(0)
FRACTIONS = _random.dirichlet([0.3] * 3, (LINES, SAMPLES))
FRACTIONS[5, 5:8] = np.eye(3)
# (line, sample, band)
SCENE = (FRACTIONS @ SPECTRA + _random.normal(0, 1e-3, (LINES, SAMPLES, BANDS))).astype(np.float32)
COUNTS = np.round(SCENE * 1e4).astype(np.int16)
UTM = (400000, 5, 0, 3800000, 0, -5)
ENVI_TYPES = {"uint8": 1, "int16": 2, "float32": 4, "uint16": 12}


def projection_of(code):
    projection = osr.SpatialReference()
    projection.ImportFromEPSG(code)
    return projection


def listed(values):
    return "{" + ", ".join(map(str, values)) + "}"


WAVELENGTH_KEYS = f"wavelength units = Nanometers\nwavelength = {listed(WAVELENGTHS)}\n"


def without(values, lines=slice(0), samples=slice(0)):
    values = values.astype(float)
    values[lines] = values[:, samples] = np.nan
    return values


class WithScene(InFolder):
    def write(self, name, contents):
        (self.folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return name

    def envi(self, values=SCENE, keys=WAVELENGTH_KEYS, data="scene.img", header="scene.hdr"):
        if data:
            self.write(data, values.transpose(0, 2, 1).tobytes())
        size = "lines = {}\nsamples = {}\nbands = {}\n".format(*values.shape)
        text = f"ENVI\n{size}data type = {ENVI_TYPES[values.dtype.name]}\ninterleave = bil\nbyte order = 0\n"
        return self.write(header, text.encode() + (keys.encode() if isinstance(keys, str) else keys))

    def geotiff(self, values, name="scene.tif", transform=UTM, code=32611, options=()):
        """The dataset stays open, and is written when the last reference to it goes."""
        lines, samples, bands = values.shape
        kind = gdal_array.NumericTypeCodeToGDALTypeCode(values.dtype.type)
        raster = gdal.GetDriverByName("GTiff").Create(str(self.folder / name), samples, lines, bands, kind, options)
        raster.WriteArray(values.transpose(2, 0, 1))
        if transform:
            raster.SetGeoTransform(transform)
            raster.SetSpatialRef(projection_of(code))
        return raster

    def hdf5(self, name="scene.h5"):
        return h5py.File(self.folder / name, "w")

    def read(self, cube, *flags):
        """The (line, sample, band) values that are unmixed, with NaN in the pixels that are left out."""
        words = "--screen", "off", "--write-cube", "--stop-after", "statistics", "--criterion", "variance"
        self.summary = self.succeed("unmix", cube, "-o", "r.h5", "--overwrite", *words, *flags)
        with h5py.File(self.folder / "r.h5") as result:
            self.wavelengths = result["wavelength"][:]
            self.crs = dict(result["crs"].attrs) if "crs" in result else None
            return result["cube"][:][np.argsort(result["selected_bands"][:])].transpose(1, 2, 0)

    def assert_reads(self, cube, *flags, values=SCENE, wavelengths=WAVELENGTHS, atol=1e-6):
        np.testing.assert_allclose(self.read(cube, *flags), values, rtol=1e-6, atol=atol)
        np.testing.assert_allclose(self.wavelengths, np.nan if wavelengths is None else wavelengths, rtol=2e-5)

    def assert_placed(self, transform=UTM, code=32611):
        """Of the cube that was last read."""
        text = {name: value.decode() if isinstance(value, bytes) else value for name, value in self.crs.items()}
        np.testing.assert_allclose(list(map(float, text["GeoTransform"].split())), transform, rtol=1e-12, atol=1e-9)
        self.assertEqual(osr.SpatialReference(text["crs_wkt"]).ExportToProj4(), projection_of(code).ExportToProj4())

    def refused(self, cube, *flags):
        return self.refusal("unmix", cube, "-o", "refused.h5", "--endmembers", 3, *flags)
