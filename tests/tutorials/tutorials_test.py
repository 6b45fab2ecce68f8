"""Each page of docs/tutorials, followed from top to bottom, and what it promises."""

import csv
import os
import unittest
from xml.etree import ElementTree

import cars
import h5py
import landscape
import numpy as np
import street
from osgeo import gdal
from reader import HAS_PACKAGE, WITH_SLURM, follow
from runs import DATA, InFolder, needs_data


def bands_of(path):
    raster = gdal.Open(str(path))
    names = [raster.GetRasterBand(number + 1).GetDescription() for number in range(raster.RasterCount)]
    return dict(zip(names, raster.ReadAsArray(), strict=True))


class Tutorial(InFolder):
    def setUp(self):
        super().setUp()
        self.repository = self.folder / "repository"

    def offer(self, source, path):
        """Puts a file or a folder of the research data where the page's repository has it."""
        (self.repository / path).parent.mkdir(parents=True, exist_ok=True)
        (self.repository / path).symlink_to((DATA / source).resolve())

    def assert_maps(self, name, truth):
        raster = gdal.Open(str(self.folder / name))
        self.assertEqual(raster.GetGeoTransform(), (landscape.EAST, 30, 0, landscape.NORTH, 0, -30))
        self.assertEqual(raster.GetSpatialRef().GetUTMZone(), 33)
        found = bands_of(self.folder / name)
        self.assertCountEqual(found, truth)
        for material in truth:
            self.assertLess(np.std(found[material] - truth[material]), 0.01, material)


class Scene(Tutorial):
    def test_a_stand_in(self):
        truth = landscape.write_scene(self.repository)
        follow("scene", self.repository, self.folder)
        for name in ["abundances.tif", *["from-python.tif"] * HAS_PACKAGE]:
            self.assert_maps(name, truth)

    @needs_data
    def test_potsdam(self):
        tile = "enmap_potsdam_tile_128_96.tif"
        self.offer(f"hsi/formats/{tile}", f"{landscape.TILES}/{tile}")
        for extension in (".sli", ".hdr"):
            self.offer(f"hsi/libraries/library_berlin{extension}", landscape.LIBRARY + extension)
        self.assertNotIn("brightness", follow("scene", self.repository, self.folder))
        found = bands_of(self.folder / "abundances.tif")
        self.assertEqual(len(found), 5)
        np.testing.assert_allclose(sum(found.values()), 1, atol=1e-5)
        # Open water is black in the near infrared.
        is_water = gdal.Open(str(self.folder / "potsdam.tif")).ReadAsArray()[74] < 300
        self.assertGreater(is_water[:, 16:].sum(), 30)
        self.assertGreater(found["unidentified"][is_water].min(), 0.85)


class Archive(Tutorial):
    @unittest.skipUnless(os.path.exists("/usr/sbin/slurmctld") or "CI" in os.environ, "Slurm is not installed")
    def test_stand_ins(self):
        truth = landscape.write_archive(self.repository)
        follow("archive", self.repository, self.folder, [WITH_SLURM])
        self.assert_maps("mosaic.vrt", truth)
        self.assertTrue(list(self.folder.glob("maps/slurm/*/*.log")))
        with (self.folder / "maps/summary.csv").open() as file:
            areas = [float(row["cover.water.area_m2"]) for row in csv.DictReader(file)]
        self.assertEqual(len(areas), 18)
        self.assertAlmostEqual(sum(areas) / (truth["water"].sum() * 30**2), 1, delta=0.05)


class Stereo(Tutorial):
    def assert_the_road_is_in_place(self):
        follow("stereo", self.repository, self.folder)
        x, y, z = street.read_cloud(self.folder / "cloud.ply")[0].T
        self.assertTrue(29 < z.max() <= 30, z.max())
        ahead = (abs(x) < 1) & (z < 10)
        self.assertGreater(ahead.sum(), 2000)
        # A real camera is tilted against the road, so the road is followed back to below it.
        _, height_m = np.polyfit(z[ahead], y[ahead], 1)
        self.assertAlmostEqual(height_m, street.CAMERA_HEIGHT_M, delta=0.03)

    def test_a_stand_in(self):
        street.write_drive(self.repository)
        self.assert_the_road_is_in_place()

    @needs_data
    def test_kitti(self):
        self.offer("stereo/kitti_sequence", street.DRIVE)
        self.assert_the_road_is_in_place()


class Detector(Tutorial):
    def assert_plates_are_found(self):
        follow("detector", self.repository, self.folder)
        with h5py.File(self.folder / "scored.h5") as scored:
            self.assertGreater(scored["average_precision"][0], 0.9)
        with (self.folder / "found.csv").open() as file:
            images = [row["image"] for row in csv.DictReader(file)]
        photographs = len(list(self.folder.glob("test/*.jpg")))
        self.assertGreater(len(set(images)), 0.7 * photographs)
        self.assertLess(len(images), 1.2 * photographs)
        self.assertEqual(len(list(self.folder.glob("drawn_0??.png"))), photographs)

    def test_stand_ins(self):
        cars.write_photographs(self.repository)
        self.assert_plates_are_found()

    @needs_data
    def test_openalpr(self):
        """The research data has three in four of the photographs. curl complains of the others, and goes on."""
        for photograph in DATA.glob("dpm/plates/*/test_*.jpg"):
            self.offer(photograph, path := f"{cars.PHOTOGRAPHS}/{photograph.name}")
            corners = ElementTree.parse(DATA / f"dpm/plates/Annotations/{photograph.stem}.xml").find("object/bndbox")
            left, top, right, bottom = (int(corners.findtext(name)) for name in ("xmin", "ymin", "xmax", "ymax"))
            cars.write_box(self.repository / path, (left - 1, top - 1, right - left + 1, bottom - top + 1))
        self.assert_plates_are_found()


if __name__ == "__main__":
    unittest.main()
