"""Makes the manual's pictures, from what the tutorials give on their synthetic stand-ins.

TESSERA_PROGRAM=$PWD/build/tessera PYTHONPATH=tests/support /usr/bin/python3 tests/tutorials/pictures.py [NAME...]
"""

import io
import shutil
import sys
import tempfile
from pathlib import Path

import cars
import h5py
import landscape
import matplotlib.pyplot as plt
import numpy as np
import street
from osgeo import gdal
from PIL import Image
from reader import WITH_SLURM, follow
from runs import ROOT
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

COLOURS = {"water": "#2c6fbb", "trees": "#2f8f4e", "roofs": "#d1495b", "soil": "#d9a441"}
plt.rcParams.update({"font.size": 10, "axes.titlesize": 11, "axes.spines.top": False, "axes.spines.right": False})


# Leaves a report with one row: its quicklook, and its first four maps of abundance.
ONE_ROW = """
const main = document.querySelector("main");
const figures = [main.querySelector("figure"), ...[...main.querySelectorAll("figure.quarter")].slice(0, 4)];
figures.forEach((figure) => (figure.style.gridColumn = "auto"));
main.replaceChildren(...figures);
main.style.cssText = "grid-template-columns: repeat(5, 1fr); gap: 12px; padding: 12px";
return main;
"""


def show(axes, image, title, **options):
    axes.set_title(title)
    axes.set_axis_off()
    return axes.imshow(image, **options)


def rendered(figure):
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=100)
    return Image.open(buffer)


def true_colour(raster):
    bands = [int(abs(landscape.WAVELENGTHS - wavelength).argmin()) + 1 for wavelength in (640, 550, 460)]
    return (raster.ReadAsArray(band_list=bands).transpose(1, 2, 0) / 2800).clip(0, 1) ** 0.75


def scene(folder):
    landscape.write_scene(folder / "repository")
    follow("scene", folder / "repository", folder)
    figure = plt.figure(figsize=(9.6, 5.4), layout="constrained")
    above, below = figure.subfigures(2, height_ratios=(1.6, 1))
    quicklook, spectra = above.subplots(1, 2, width_ratios=(1, 1.25))
    show(quicklook, true_colour(gdal.Open(str(folder / "potsdam.tif"))), "The scene")
    with h5py.File(folder / "unmixed.h5") as result:
        for number, (name, axes) in enumerate(zip(result["endmember_name"].asstr(), below.subplots(1, 4), strict=True)):
            spectra.plot(result["wavelength"][()], result["endmembers"][number], color=COLOURS[name], label=name)
            shown = show(axes, result["abundances"][number], name, vmin=0, vmax=1)
    spectra.set(title="The materials that were found", xlabel="Wavelength (nm)", ylabel="Reflectance")
    spectra.legend(frameon=False, ncols=2, loc="upper right")
    spectra.set_ylim(0, 0.55)
    below.colorbar(shown, ax=below.axes, label="Abundance", shrink=0.8, pad=0.01, ticks=(0, 0.5, 1))
    return rendered(figure)


def archive(folder):
    landscape.write_archive(folder / "repository")
    follow("archive", folder / "repository", folder, [WITH_SLURM])
    figure = plt.figure(figsize=(9.6, 2.9), layout="constrained")
    left, right = figure.subplots(1, 2)
    mosaic = gdal.Open(str(folder / "mosaic.vrt"))
    gap, tiles = 5, [gdal.Open(str(path)) for path in folder.glob("archive/*.tif")]
    side = tiles[0].RasterXSize
    apart = np.ones((3 * (side + gap) - gap, 6 * (side + gap) - gap, 3))
    for tile in tiles:
        east, _, _, north, _, _ = tile.GetGeoTransform()
        offsets = np.array([landscape.NORTH - north, east - landscape.EAST]) / landscape.PIXEL_M
        y, x = (offsets / side * (side + gap)).round().astype(int)
        apart[y : y + side, x : x + side] = true_colour(tile)
    show(left, apart, "18 scenes")
    names = [mosaic.GetRasterBand(number).GetDescription() for number in (1, 2, 3)]
    colours = [plt.matplotlib.colors.to_rgb(COLOURS[name]) for name in names]
    show(right, np.tensordot(mosaic.ReadAsArray(), colours, (0, 0)).clip(0, 1), "One mosaic of abundances")
    patches = [plt.Rectangle((0, 0), 1, 1, color=colour) for colour in colours]
    right.legend(patches, names, ncols=3, frameon=False, loc="upper center", bbox_to_anchor=(0.5, 0))
    return rendered(figure)


def stereo(folder):
    street.write_drive(folder / "repository")
    follow("stereo", folder / "repository", folder)
    figure, axes = plt.subplot_mosaic("ac;bc", figsize=(9.6, 3.8), layout="constrained", width_ratios=(1.1, 1))
    show(axes["a"], Image.open(folder / "left/000000.png"), "The left image")
    show(axes["b"], Image.open(folder / "disparity.png"), "disparity.png")
    points, colours = street.read_cloud(folder / "cloud.ply")
    # A camera behind the car's and 7 m above it, which looks down at the street.
    pitch = np.radians(24)
    x, y, z = (points - (0, -7, -6)).T
    y, z = y * np.cos(pitch) - z * np.sin(pitch), y * np.sin(pitch) + z * np.cos(pitch)
    order = np.argsort(-z)
    axes["c"].scatter((x / z)[order], (-y / z)[order], s=2.5, c=colours[order] / 255, linewidths=0)
    axes["c"].set(title="cloud.ply, from above", aspect=1, xticks=(), yticks=(), facecolor="#1c232b")
    return rendered(figure)


def detector(folder):
    cars.write_photographs(folder / "repository")
    follow("detector", folder / "repository", folder)
    sheet = Image.new("RGB", (4 * (cars.WIDTH + 8) - 8, cars.HEIGHT), "white")
    for place, path in enumerate(sorted(folder.glob("drawn_*.png"))[:4]):
        sheet.paste(Image.open(path), (place * (cars.WIDTH + 8), 0))
    return sheet


def report(folder):
    landscape.write_scene(folder / "repository")
    follow("scene", folder / "repository", folder)
    options = webdriver.ChromeOptions()
    for flag in ("--headless=new", "--no-sandbox", "--disable-background-networking", "--window-size=1200,800"):
        options.add_argument(flag)
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as browser:
        browser.get((folder / "report.html").as_uri())
        return Image.open(io.BytesIO(browser.execute_script(ONE_ROW).screenshot_as_png))


def main(names):
    for make in (report, scene, archive, stereo, detector):
        if not names or make.__name__ in names:
            with tempfile.TemporaryDirectory() as folder:
                picture = make(Path(folder)).convert("RGB")
            small = picture.quantize(256, Image.Quantize.MEDIANCUT, kmeans=2, dither=Image.Dither.NONE)
            small.save(ROOT / ("docs" if make is report else "docs/tutorials") / f"{make.__name__}.png", optimize=True)


if __name__ == "__main__":
    main(sys.argv[1:])
