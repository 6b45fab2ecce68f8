"""What detect gives with few flags, with annotations as users have them, and as pycocotools scores it."""

import contextlib
import csv
import io
import json
import os
import re
import subprocess
import unittest
from unittest import mock

import h5py
import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from runs import DATA, InFolder, needs_data

MODELS = DATA / "dpm/models/VOC2007"
PERSON = ["--model", MODELS / "person_final.mat"]
QUICK = ["--model", DATA / "dpm/models/opencv/inriaperson.xml"]
STREETS = DATA / "dpm/pennfudan"
IMAGE = STREETS / "images/FudanPed00001.jpg"


def voc(name="person", size=(559, 536), box=(386, 162, 512, 512)):
    sides = "".join(f"<{side}>{at}</{side}>" for side, at in zip(["xmin", "ymin", "xmax", "ymax"], box, strict=True))
    return (
        f"<annotation><size><width>{size[0]}</width><height>{size[1]}</height></size>"
        f"<object><name>{name}</name><bndbox>{sides}</bndbox></object></annotation>"
    )


def true_boxes(image):
    """As COCO has them."""
    text = (STREETS / f"Annotation/{image.stem}.txt").read_text()
    corners = [map(int, found) for found in re.findall(r"\((\d+), (\d+)\) - \((\d+), (\d+)\)", text)]
    return [[x1 - 1, y1 - 1, x2 - x1 + 1, y2 - y1 + 1] for x1, y1, x2, y2 in corners]


@needs_data
class Defaults(InFolder):
    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)
        return name

    def detect(self, *arguments):
        return self.succeed("detect", *arguments, "-o", "r.h5", "--overwrite")

    def exported(self, *flags):
        self.succeed("export", "r.h5", "-o", "out.json", "--overwrite", *flags)
        return json.loads((self.folder / "out.json").read_text())

    def stored(self, name):
        with h5py.File(self.folder / "r.h5") as result:
            return result[name][:]

    def test_every_format_gives_the_same_answer(self):
        self.write("right/FudanPed00001.xml", voc())
        self.write("labels/FudanPed00001.txt", "0 0.8032 0.6287 0.2254 0.6530\n")
        self.write("labels/classes.txt", "person\n")
        box = '<box label="person" occluded="0" xtl="386" ytl="162" xbr="512" ybr="512"/>'
        image = f'<image id="0" name="FudanPed00001.jpg" width="559" height="536">{box}</image>'
        self.write("cvat.xml", f"<annotations><version>1.1</version>{image}</annotations>")
        for annotations in ["right", "labels", "cvat.xml"]:
            self.assertEqual(self.detect(IMAGE, *PERSON, "--annotations", annotations)["mean_ap"], 1, annotations)

    def test_annotations_that_cannot_be_meant_are_refused(self):
        def refusal(folder, *images):
            return self.refusal("detect", IMAGE, *images, *PERSON, "--annotations", folder, "-o", "refused.h5")

        self.write("double/FudanPed00001.xml", voc(size=(1118, 1072), box=(772, 324, 1024, 1024)))
        self.assertRegex(refusal("double"), "has 559x536 pixels, but double/FudanPed00001.xml .* 1118x1072")
        self.write("pedestrian/FudanPed00001.xml", voc("pedestrian"))
        self.assertIn("it annotates pedestrian, and they find person", refusal("pedestrian"))
        self.write("pedestrian/another.xml", voc())
        self.assertEqual(self.detect(IMAGE, *QUICK, "--annotations", "pedestrian")["classes"][0]["objects"], 0)

        (self.folder / "b").mkdir()
        (self.folder / "b" / IMAGE.name).write_bytes(IMAGE.read_bytes())
        self.write("other/a/FudanPed00001.xml", voc())
        self.assertIn("could annotate either", refusal("other/a", "b"))

    def test_an_image_does_not_take_the_annotations_of_the_folder_beside_it(self):
        (self.folder / "b").mkdir()
        for name in ["001.pgm", "002.pgm"]:
            (self.folder / "b" / name).write_bytes(b"P5 40 40 255\n" + bytes(1600))
        names = ["a/001", "002"]
        for name in names:
            self.write(f"voc/{name}.xml", voc(size=(40, 40), box=(1, 1, 20, 20)))
        truth = {
            "images": [{"id": i, "file_name": f"{name}.pgm"} for i, name in enumerate(names)],
            "categories": [{"id": 1, "name": "person"}],
            "annotations": [{"id": i, "image_id": i, "category_id": 1, "bbox": [0, 0, 20, 20]} for i in range(2)],
        }
        self.write("coco.json", json.dumps(truth))

        def objects():
            runs = [self.detect("b", *QUICK, "--annotations", own) for own in ["voc", "coco.json"]]
            return [run["classes"][0]["objects"] for run in runs]

        self.assertEqual(objects(), [2, 2], "a was renamed b")
        (self.folder / "a").mkdir()
        self.assertEqual(objects(), [1, 1])

    def test_the_default_threshold_is_a_working_one_unless_ap_is_asked_for(self):
        def threshold(*flags):
            return self.detect(IMAGE, *flags)["classes"][0]["threshold"]

        own = threshold(*PERSON, "--threshold", "model")
        self.assertAlmostEqual(own, -1.4424, places=4)
        scores = self.stored("detections/score")
        working = threshold(*PERSON)
        np.testing.assert_array_equal(self.stored("detections/score"), scores[scores > working])
        self.assertEqual(len(self.stored("detections/score")), len(true_boxes(IMAGE)))
        self.assertEqual(threshold(*PERSON, "--annotations", STREETS), own)
        self.assertEqual(threshold(*PERSON, "--annotations", STREETS, "--threshold", "auto"), working)
        self.assertAlmostEqual(working, -0.4, places=6)
        self.assertAlmostEqual(
            threshold("--model", MODELS / "dog_final.mat"), -0.8841, places=4, msg="its scores are low"
        )
        inria = DATA / "dpm/models/INRIA"
        self.assertAlmostEqual(threshold("--model", inria), -0.1259, places=4, msg="a higher one of its own stays")

    def test_only_picks_models_by_class_or_file(self):
        (self.folder / "small.pgm").write_bytes(b"P5 40 40 255\n" + bytes(1600))
        (self.folder / "models").mkdir()
        for name in ["bus", "car", "person", "person_grammar"]:
            (self.folder / f"models/{name}_final.mat").symlink_to(MODELS / f"{name}_final.mat")
        for only, names in [
            (["person", "Car"], ["car", "person"]),
            (["person_grammar_final"], ["person"]),
            (["person_final,bus"], ["bus", "person"]),
        ]:
            classes = self.detect("small.pgm", "--model", "models", "--only", *only)["classes"]
            self.assertEqual([own["name"] for own in classes], names)
        self.assertEqual([own["id"] for own in self.exported()["categories"]], [6, 1], "as in the COCO data set")
        self.detect("small.pgm", "--model", "models")
        self.assertEqual(
            {own["name"]: own["id"] for own in self.exported()["categories"]},
            {"bus": 6, "car": 3, "person_final": 1, "person_grammar_final": -1},
        )
        refusal = self.refusal("detect", "small.pgm", "-o", "no.h5", "--model", "models", "--only", "car", "truck")
        self.assertIn("'truck'; there are bus, car, person", refusal)

    def test_pycocotools_scores_the_export_as_we_do(self):
        images = sorted((STREETS / "images").iterdir())[:13]
        ids = {image: 900 - 7 * number for number, image in enumerate(images[1:])}
        boxes = [(own, box) for image, own in ids.items() for box in true_boxes(image)]
        boxes += [(own, [0, 0, 300, 600]) for own in list(ids.values())[::2]]
        truth = {
            "info": {},
            "images": [{"id": own, "file_name": image.name} for image, own in ids.items()],
            "categories": [{"id": 1, "name": "car"}, {"id": 17, "name": "person"}],
            "annotations": [
                {"id": number, "image_id": own, "category_id": 17, "bbox": box, "area": 1, "iscrowd": box[3] == 600}
                for number, (own, box) in enumerate(boxes, 1)
            ],
        }
        self.write("truth.json", json.dumps(truth))
        ours = self.detect(*images, *QUICK, "--annotations", "truth.json", "--threshold", -1.1)["classes"][0]
        self.assertIn(-1, self.stored("detections/match")[self.stored("detections/image") > 0])

        whole = self.exported()
        self.assertEqual(whole["images"][0], {"id": -1, "file_name": str(IMAGE), "width": 559, "height": 536})
        self.assertEqual(whole["categories"], [{"id": 17, "name": "inriaperson"}])
        with contextlib.redirect_stdout(io.StringIO()):
            self.assertEqual(len(COCO(self.folder / "out.json").anns), ours["detections"])
            self.exported("--dataset", "results")
            theirs = COCO(self.folder / "truth.json")
            evaluation = COCOeval(theirs, theirs.loadRes(str(self.folder / "out.json")), "bbox")
            evaluation.evaluate()
            evaluation.accumulate()
        # COCO's AP at an overlap of a half is the mean of the best precision at 101 recalls, where VOC 2007 has 11.
        precision, recall = self.stored("curve/precision"), self.stored("curve/recall")
        expected = np.mean([precision[recall >= least].max(initial=0) for least in np.linspace(0, 1, 101)])
        self.assertGreater(expected, 0.7)
        self.assertAlmostEqual(evaluation.eval["precision"][0, :, 1, 0, -1].mean(), expected, places=9)
        at_any_size = [own for own in evaluation.evalImgs if own and own["aRng"] == evaluation.params.areaRng[0]]
        false = sum(np.sum((own["dtMatches"][0] == 0) & ~own["dtIgnore"][0].astype(bool)) for own in at_any_size)
        self.assertEqual(false, ours["false_positives"])

    def test_threads_change_neither_the_result_nor_which_images_have_too_many_candidates(self):
        # The candidates of the smallest fit a core's share, and those of the largest do not fit at all.
        random = np.random.default_rng(1)
        images = []
        for i, side in enumerate([80, 150, 320, 80, 150, 80]):
            images.append(self.folder / f"{i}.pgm")
            images[-1].write_bytes(f"P5 {side} {side} 255\n".encode() + random.bytes(side * side))
        results = []
        for threads in [1, 4]:
            flags = ["--threshold=-100", "--parts", "--memory", "200M", "-o", "r.h5", "--overwrite"]
            with mock.patch.dict(os.environ, OMP_NUM_THREADS=str(threads)):
                summary = self.succeed("detect", *images, *PERSON, *flags, code=3)
            self.assertEqual(summary["threads"], threads)
            self.assertEqual(list(self.stored("skipped/image")), [2])
            self.assertEqual(set(self.stored("detections/image")), {0, 1, 3, 4, 5})
            with h5py.File(self.folder / "r.h5") as result:
                arrays = {name: values[:].tobytes() for name, values in result["detections"].items()}
            results.append((summary["classes"], arrays))
        self.assertEqual(*results)

    def test_detections_in_a_video_have_its_frames_and_times(self):
        uneven = "crop=240:320:100+8*n:150,settb=1/1000,setpts=(40*N+5*N*N)"
        encode = ["-vf", uneven, "-frames:v", "3", "-fps_mode", "passthrough", "-enc_time_base", "1/1000"]
        command = ["ffmpeg", "-v", "error", "-loop", "1", "-i", IMAGE, *encode, "-c:v", "png", "walk.mkv"]
        subprocess.run(command, cwd=self.folder, check=True)
        self.detect(IMAGE, "walk.mkv", *QUICK)
        self.succeed("export", "r.h5", "-o", "rows.csv")
        rows = list(csv.DictReader((self.folder / "rows.csv").read_text().splitlines()))
        self.assertEqual((rows[0]["frame"], rows[0]["time"]), ("0", ""))
        expected = {(0, 0), (1, 0.045), (2, 0.1)}
        for found in [
            zip(self.stored("detections/frame"), self.stored("detections/time"), strict=True),
            [(int(row["frame"]), float(row["time"] or "nan")) for row in rows],
            [(own["frame"], own["time"]) for own in self.exported()["annotations"] if own["time"] is not None],
        ]:
            self.assertEqual({(frame, round(time, 6)) for frame, time in found if not np.isnan(time)}, expected)


if __name__ == "__main__":
    unittest.main()
