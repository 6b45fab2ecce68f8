"""Each job's report in headless Chromium, and its exports through readers that are not ours.

With TESSERA_SCREENSHOTS set to a folder, a screenshot of each page is left there.
"""

import base64
import csv
import json
import os
import shutil
import unittest
from pathlib import Path

import h5py
import numpy as np
from osgeo import gdal
from runs import DATA, ROOT, InFolder, needs_data
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

MARKUP = "<img src=x onerror=alert(1)><!--<script>&amp;"
DRAWN = """return [[...document.images].filter((image) => image.naturalWidth > 0).length,
                   Object.values(Chart.instances).filter((chart) => chart.data.datasets[0].data.length > 0).length]"""


def pixels_of(quicklook):
    gdal.FileFromMemBuffer("/vsimem/quicklook", base64.b64decode(quicklook["source"].split(",")[1]))
    return gdal.Open("/vsimem/quicklook").ReadAsArray()


class Jobs(InFolder):
    @classmethod
    def setUpClass(cls):
        options = webdriver.ChromeOptions()
        for flag in [
            "--headless=new",
            "--no-sandbox",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--window-size=1280,1500",
        ]:
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        cls.browser = cls.enterClassContext(
            webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        )

    def show(self, source, pictures, charts):
        """Returns the page's text."""
        page = self.folder / f"{Path(source).stem}.html"
        self.succeed("report", source, "-o", page)
        self.browser.get_log("performance")
        self.browser.get(page.as_uri())
        self.assertEqual(self.browser.get_log("browser"), [])
        events = [json.loads(entry["message"])["message"] for entry in self.browser.get_log("performance")]
        asked = {
            event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"
        }
        self.assertEqual({url for url in asked if not url.startswith(("data:", "chrome"))}, {page.as_uri()})
        if "TESSERA_SCREENSHOTS" in os.environ:
            self.browser.save_screenshot(f"{os.environ['TESSERA_SCREENSHOTS']}/{page.stem}.png")
        self.assertEqual(self.browser.execute_script(DRAWN), [pictures, charts])
        self.assertEqual(self.browser.execute_script("return document.images.length"), pictures)
        return self.browser.execute_script("return document.body.innerText")

    def stored(self, result, name):
        with h5py.File(self.folder / result) as file:
            return file[name][:]

    def exported_rows(self, result, *flags):
        self.succeed("export", result, "-o", "table.csv", "--overwrite", *flags)
        with (self.folder / "table.csv").open() as text:
            return list(csv.DictReader(text))

    def write_pgm(self, name, levels):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(b"P5 %d %d 255\n" % levels.shape[::-1] + levels.astype(np.uint8).tobytes())

    def test_unmixing_and_campaigns(self):
        self.succeed("synth", "-o", f"{MARKUP}.hdr", "--lines", 40, "--samples", 40, "--bands", 30, "--materials", 3)
        self.succeed("unmix", f"{MARKUP}.hdr", "-o", "unmix.h5", "--endmembers", 3)
        self.assertIn(MARKUP, self.show("unmix.h5", 6, 4))
        self.succeed("pool", "unmix.h5", "-o", "pool.h5")
        self.show("pool.h5", 0, 3)

        start = 'job = "unmix"\ninputs = "*.hdr"\n'
        (self.folder / "scaling.toml").write_text(
            f'{start}output = "b"\n[scaling]\nthreads = [1, 2]\nrepeats = 1\n'
            "file_system_gb_per_second = 9\nnetwork_gb_per_second = 9"
        )
        self.succeed("run", "scaling.toml")
        self.assertIn("projection", self.show("scaling.toml", 0, 1))
        (self.folder / f"bad{MARKUP}.hdr").write_text("ENVI\n")
        (self.folder / "sweep.toml").write_text(
            f'{start}output = "a"\n[sweep]\nendmembers = [2, 3, 4]\n[select]\nminimise = ["rms_residual", "endmembers"]'
        )
        self.succeed("run", "sweep.toml", code=3)
        text = self.show("sweep.toml", 2, 3)
        self.assertIn(f"bad{MARKUP}", text)
        self.assertIn("Best setting: endmembers = 4", text)

    def blocks(self, kind):
        return [block for block in self.browser.execute_script("return page.blocks") if block["kind"] == kind]

    def test_a_scene_shows_its_true_colours_and_its_materials_from_the_largest(self):
        wavelengths = np.r_[400:900:20, 1300:1500:20]
        peaks = {"rust": 640, "leaf": 550, "lake": 460}
        spectra = np.array([0.05 + 0.5 * np.exp(-(((wavelengths - peak) / 40) ** 2)) for peak in peaks.values()])
        material = np.broadcast_to(np.repeat([0, 1, 2], [4, 24, 12]), (30, 40))
        cube = spectra[material] + np.random.default_rng(0).normal(0, 0.002, (30, 40, len(wavelengths)))
        np.save(self.folder / "scene.npy", cube)
        np.savetxt(self.folder / "bands.txt", wavelengths)
        table = np.vstack([wavelengths, spectra]).T
        np.savetxt(self.folder / "library.csv", table, delimiter=",", header="nm," + ",".join(peaks), comments="")
        scene = ["scene.npy", "--band-axis", "last", "--wavelengths", "bands.txt", "--screen", "off"]
        self.succeed("unmix", *scene, "--endmembers", 3, "--library", "library.csv", "-o", "scene.h5")
        self.assertRegex(self.show("scene.h5", 6, 7), r"leaf\s+(59|60)\.\d%\s+lake\s+(29|30)\.\d%\s+rust\s+(9|10)\.\d%")
        quicklook, dominant, *maps, _ = self.blocks("quicklook")
        self.assertEqual([look["caption"].split()[0] for look in maps], ["leaf", "lake", "rust"])
        np.testing.assert_array_equal(pixels_of(quicklook).argmax(0), material)
        palette = np.array(self.browser.execute_script("return page.palette"))
        colours = {entry["label"]: palette[entry["colour"]] for entry in dominant["legend"]}
        np.testing.assert_array_equal(
            pixels_of(dominant).transpose(1, 2, 0), np.array([*map(colours.get, peaks)])[material]
        )
        charts = {chart["title"]: chart["series"] for chart in self.blocks("chart")}
        own, nearest = ([point["y"] for point in series["data"]] for series in charts["leaf"])
        self.assertEqual([i for i, y in enumerate(own) if y is None], [25])
        np.testing.assert_allclose(np.float64(nearest), np.float64(own), atol=0.01)
        (self.folder / "scene.npy").unlink()
        (self.folder / "scene.html").unlink()
        self.assertIn("There is no quicklook", self.show("scene.h5", 5, 7))

    @needs_data
    def test_the_products_of_a_cube(self):
        scene = DATA / "hsi/formats/enmap_potsdam_tile_128_96.tif"
        library = DATA / "hsi/libraries/library_berlin"
        self.succeed("transform", scene, "--components", 5, "-o", "transform.h5")
        self.show("transform.h5", 6, 2)
        self.succeed("anomalies", scene, "--threshold", 400, "-o", "anomalies.h5")
        self.assertIn("northing", self.show("anomalies.h5", 2, 0))
        peak = self.stored("anomalies.h5", "regions/sample")[0], self.stored("anomalies.h5", "regions/line")[0]
        for look in self.blocks("quicklook"):
            box = np.reshape(look["outlines"][0]["box"], (2, 2))
            self.assertTrue((box[0] <= peak).all() and (peak < box[1]).all())
        classes = ["--classes", f"{library}.csv:level_1"]
        self.succeed("cover", scene, "--library", f"{library}.sli", *classes, "-o", "cover.h5")
        self.assertIn("area (m²)", self.show("cover.h5", 4 + len(self.stored("cover.h5", "class")), 1))

    def test_stereo_and_the_image_processor(self):
        scene = np.random.default_rng(0).integers(0, 256, (48, 110))
        self.write_pgm("left.pgm", scene[:, :96])
        self.write_pgm("right.pgm", np.vstack([scene[:24, 5:101], scene[24:, 10:106]]))
        camera = "[100 0 48; 0 100 24; 0 0 1]"
        (self.folder / "calib.txt").write_text(
            f"cam0={camera}\ncam1={camera}\ndoffs=0\nbaseline=200\nwidth=96\nheight=48\n"
        )
        pair = ["left.pgm", "right.pgm", "--disparities", 16]
        self.succeed("stereo", *pair, "--calibration", "calib.txt", "-o", "stereo.h5")
        self.show("stereo.h5", 2, 0)
        disparity = self.stored("stereo.h5", "disparity")[0]
        for name in ["d.png", "d.pfm"]:
            self.succeed("export", "stereo.h5", "-o", name, "--include-filled")
        np.testing.assert_allclose(gdal.Open(str(self.folder / "d.png")).ReadAsArray() / 256, disparity, atol=1 / 255)
        pfm = (self.folder / "d.pfm").read_bytes().removeprefix(b"Pf\n96 48\n-1.0\n")
        np.testing.assert_array_equal(np.frombuffer(pfm, "<f4").reshape(48, 96)[::-1], disparity)

        self.succeed("ipu", *pair, "--core", next((ROOT / "configs/ipu").glob("*.toml")), "-o", "ipu.h5")
        self.show("ipu.h5", 1, 2)

    @needs_data
    def test_falls_and_the_microcontroller(self):
        sample = DATA / "falls/sample"
        recording = sample / "SisFall_dataset/SA01/F05_SA01_R05.txt"
        self.succeed("falls-train", sample, "--epochs", 25, "--units", 16, "-o", "falls-train.h5")
        self.assertIn("Confusion matrix", self.show("falls-train.h5", 0, 2))
        self.succeed(
            "falls", recording, "--model", "falls-train.h5", "--labels", sample, "--threshold", 0.5, "-o", "falls.h5"
        )
        self.assertIn("Confusion matrix", self.show("falls.h5", 0, 1))
        events = self.exported_rows("falls.h5")
        self.assertEqual([float(row["end"]) for row in events], list(self.stored("falls.h5", "events/end")))
        self.assertEqual(events[0]["recording"], str(recording))
        windows = self.exported_rows("falls.h5", "--dataset", "windows")
        self.assertEqual(
            np.float32(windows[9]["probability_FALL"]), self.stored("falls.h5", "windows/probability")[9, 2]
        )
        self.succeed("mcu", "--units", 8, "--target", ROOT / "configs/mcu/sensortile.toml", "-o", "mcu.h5")
        self.show("mcu.h5", 0, 1)

    @needs_data
    def test_detection_and_tuning(self):
        streets = DATA / "dpm/pennfudan"
        images = sorted((streets / "images").iterdir())[:3]
        model = ["--model", next((DATA / "dpm/models/opencv").glob("*.xml"))]
        annotated = [*images, *model, "--annotations", streets / "Annotation"]
        self.succeed("detect", *annotated, "-o", "detect.h5")
        self.show("detect.h5", 3, 2)
        boxes = self.stored("detect.h5", "detections/box")
        self.assertEqual([float(row["box_y2"]) for row in self.exported_rows("detect.h5")], list(boxes[:, 3]))
        for name in ["coco.json", "voc.txt"]:
            self.succeed("export", "detect.h5", "-o", name)
        np.testing.assert_array_equal(np.loadtxt(self.folder / "voc.txt", usecols=[2, 3, 4, 5]), boxes)
        coco = json.loads((self.folder / "coco.json").read_text())
        x1, y1, x2, y2 = boxes[-1]
        self.assertEqual(coco["annotations"][-1]["bbox"], [x1 - 1, y1 - 1, x2 - x1 + 1, y2 - y1 + 1])
        names = {image["id"]: image["file_name"] for image in coco["images"]}
        self.assertEqual(names[coco["annotations"][-1]["image_id"]], str(images[2]))

        self.succeed("prefilter-train", *images, *model, "--examples", 300, "-o", "prefilter.h5")
        self.succeed("tune", *annotated, "--prefilter", "prefilter.h5", "-o", "tune.h5")
        self.show("tune.h5", 0, 2)

    @needs_data
    def test_landmarks(self):
        faces = DATA / "faces/dlib_faces"
        self.succeed("landmarks-train", faces, "--perturbations", 4, "-o", "landmarks-train.h5")
        self.show("landmarks-train.h5", 0, 0)
        image = min(faces.glob("*.jpg"))
        self.succeed("landmarks", image, "--model", "landmarks-train.h5", "-o", "landmarks.h5")
        self.show("landmarks.h5", 1, 0)
        points = self.stored("landmarks.h5", "landmarks")
        last = self.folder / self.succeed("export", "landmarks.h5", "-o", "face.pts")["files"][-1]
        np.testing.assert_allclose(np.loadtxt(last, skiprows=3, comments="}") - 1, points[-1], atol=1e-3)
        self.assertEqual(np.float32(self.exported_rows("landmarks.h5")[0]["landmarks_65_y"]), points[0, 65, 1])

    def test_classes_that_hold_markup_and_formulas(self):
        for number, levels in enumerate(np.random.default_rng(0).integers(0, 100, (8, 48, 48))):
            self.write_pgm(f"set/{[MARKUP, '=1+1'][number % 2]}/{number}.pgm", levels + number % 2 * 150)
        self.succeed("classify-train", "set", "--side", 48, "--epochs", 10, "--batch", 6, "-o", "classify-train.h5")
        self.succeed("classify", "set", "--model", "classify-train.h5", "--truth", "-o", "classify.h5")
        self.assertIn(MARKUP, self.show("classify.h5", 0, 1))
        self.assertEqual([row["predicted"] for row in self.exported_rows("classify.h5")], [MARKUP] * 4 + ["'=1+1"] * 4)


if __name__ == "__main__":
    unittest.main()
