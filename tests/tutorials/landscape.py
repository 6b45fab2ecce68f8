"""Stands in for the EnMAP tiles and their library: a river, woods, fields and a town, seen in 224 bands."""

import numpy as np
from osgeo import gdal, osr
from scipy.ndimage import gaussian_filter

EAST, NORTH, PIXEL_M = 364000, 5810000, 30
TILES = "tests/testdata/external/specdeepmap/test_requierments/images"
LIBRARY = "tests/testdata/external/envi/library_berlin"
WAVELENGTHS = np.linspace(420, 2450, 224)


def bell(centre, width):
    return np.exp(-(((WAVELENGTHS - centre) / width) ** 2))


def edge(centre, width):
    return 1 / (1 + np.exp((centre - WAVELENGTHS) / width))


LEAF_WATER = (1 - 0.1 * bell(1200, 50)) * (1 - 0.65 * bell(1450, 90)) * (1 - 0.85 * bell(1940, 110))
SPECTRA = {
    "water": 0.012 + 0.055 * bell(470, 130),
    "trees": (0.03 + 0.055 * bell(550, 40) + edge(720, 15) * (0.42 - 0.32 * edge(1600, 220))) * LEAF_WATER,
    "roofs": 0.09 + 0.12 * edge(590, 25) + 0.1 * edge(1100, 200) - 0.05 * bell(880, 90),
    "soil": 0.05 + 0.38 * edge(680, 190) - 0.07 * bell(1420, 60) - 0.12 * bell(1920, 80) - 0.08 * bell(2200, 35),
}


def abundances_of(lines, samples, materials, random):
    """(material, y, x), for the first three or all four of SPECTRA."""
    y, x = np.mgrid[:lines, :samples]

    def hills(size):
        field = gaussian_filter(random.normal(size=(lines, samples)), size)
        return field / field.std()

    # Plots of land, on a grid that is turned against the pixels'.
    along, across = (x + 0.3 * y) / 17, (y - 0.3 * x + samples) / 11
    plots = random.random((lines, samples))[across.astype(int), along.astype(int)]
    from_town = np.hypot(x - 0.62 * samples, y - 0.42 * lines) / lines + 0.05 * hills(5)
    is_block = (3 * along % 1 > 0.25) & (2 * across % 1 > 0.25)
    is_road = (abs(y - 0.2 * x - 0.25 * lines) < 0.8) | (abs(x + 0.3 * y - 0.75 * samples) < 0.8)
    from_river = abs(y - lines * (0.66 + 0.16 * np.sin(x / 24) + 0.05 * np.sin(x / 9)))

    labels = np.ones((lines, samples), int)
    labels[(plots < 0.45) & (hills(14) > -0.5)] = materials - 1
    labels[from_town < 0.3] = np.where(is_block, 2, 1)[from_town < 0.3]
    labels[is_road] = 2
    labels[(from_river < 4 + hills(8)) | (hills(9) > 2.2)] = 0
    shares = np.stack([gaussian_filter((labels == label) * 1.0, 0.6) for label in range(materials)])
    # Land is seldom pure.
    shares[1:] += (1 - shares[0]) * 0.15 * np.maximum([hills(1.5) for _ in range(1, materials)], 0)
    return shares / shares.sum(axis=0)


def write_tile(path, abundances, line, sample, random):
    cube = np.tensordot(list(SPECTRA.values())[: len(abundances)], abundances, (0, 0))
    cube += 0.002 * random.standard_normal(cube.shape, np.float32)
    path.parent.mkdir(parents=True, exist_ok=True)
    raster = gdal.GetDriverByName("GTiff").Create(str(path), *cube.shape[::-1], gdal.GDT_Int16)
    raster.SetGeoTransform((EAST + sample * PIXEL_M, PIXEL_M, 0, NORTH - line * PIXEL_M, 0, -PIXEL_M))
    raster.SetProjection(osr.GetUserInputAsWKT("EPSG:32633"))
    raster.WriteArray((1e4 * cube).round())
    for number, wavelength in enumerate(WAVELENGTHS, 1):
        raster.GetRasterBand(number).SetScale(1e-4)
        raster.GetRasterBand(number).SetMetadata({"wavelength": str(wavelength), "wavelength_units": "Nanometers"})


def write_library(repository):
    stem = repository / LIBRARY
    stem.parent.mkdir(parents=True)
    np.array(list(SPECTRA.values()), "<f8").tofile(stem.with_suffix(".sli"))
    stem.with_suffix(".hdr").write_text(
        f"ENVI\nfile type = ENVI Spectral Library\nsamples = {len(WAVELENGTHS)}\nlines = {len(SPECTRA)}\nbands = 1\n"
        f"data type = 5\ninterleave = bsq\nbyte order = 0\nspectra names = {{{', '.join(SPECTRA)}}}\n"
        f"wavelength units = Nanometers\nwavelength = {{{', '.join(map(str, WAVELENGTHS))}}}\n"
    )


def write_scene(repository):
    """Returns the true abundances by name."""
    random = np.random.default_rng(3)
    truth = abundances_of(128, 160, 4, random)
    write_tile(repository / TILES / "enmap_potsdam_tile_128_96.tif", truth, 0, 0, random)
    write_library(repository)
    return dict(zip(SPECTRA, truth, strict=True))


def write_archive(repository, side=48):
    """Eighteen tiles under the real ones' names, in three rows of six. Returns the true abundances by name."""
    names = [f"{x}_{y}" for x in (64, 96, 128) for y in (0, 32)] + [f"{x}_{y}" for x in (96, 128) for y in (96, 128)]
    names += [f"{x}_{y}" for x in (160, 192) for y in (64, 96, 128, 160)]
    random = np.random.default_rng(5)
    truth = abundances_of(3 * side, 6 * side, 3, random)
    for number, name in enumerate(names):
        line, sample = number // 6 * side, number % 6 * side
        tile = truth[:, line : line + side, sample : sample + side]
        write_tile(repository / TILES / f"enmap_potsdam_tile_{name}.tif", tile, line, sample, random)
    write_library(repository)
    return dict(zip(SPECTRA, truth, strict=False))
