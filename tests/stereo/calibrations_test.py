"""One rig, in each tool's format, gives the depth of a wall that was rendered through its lenses."""

import functools
import unittest

import numpy as np
from pairs import WithPairs, texture
from runs import DATA, needs_data
from scipy import ndimage
from scipy.spatial.transform import Rotation

WIDTH, HEIGHT = 320, 240
WALL_M = 1.0
INTRINSICS = [[240.0, 241.0, 158.0, 121.0], [244.0, 243.0, 163.0, 118.0]]
TERMS = {"pinhole": [-0.2, 0.05, 0.002, -0.001], "equidistant": [-0.01, 0.02, -0.01, 0.002]}
# The left camera looks along the wall's normal, and the right one lies exactly beside it, turned.
TURN = [0.012, -0.02, 0.015]
ROTATION = Rotation.from_rotvec(TURN).as_matrix()
SHIFT = ROTATION @ [-0.1, 0, 0]
LEFT_TO_RIGHT = np.block([[ROTATION, SHIFT[:, None]], [np.zeros(3), 1]])
BODY = np.block([[Rotation.from_rotvec([0.3, 1.2, -0.5]).as_matrix(), np.array([[0.1], [0.2], [0.3]])], [0, 0, 0, 1]])


def rays(model, intrinsics):
    fx, fy, cx, cy = intrinsics
    v, u = np.mgrid[:HEIGHT, :WIDTH]
    x, y = seen = np.array([(u - cx) / fx, (v - cy) / fy])
    if model == "equidistant":
        angles = np.linspace(0, 1.3, 2000)
        radii = angles * np.polyval([*TERMS[model][::-1], 1], angles**2)
        radius = np.hypot(x, y) + 1e-12
        x, y = seen * np.tan(np.interp(radius, radii, angles)) / radius
    else:
        k1, k2, p1, p2 = TERMS[model]
        for _ in range(20):
            r2 = x * x + y * y
            tangential = [2 * p1 * x * y + p2 * (r2 + 2 * x * x), p1 * (r2 + 2 * y * y) + 2 * p2 * x * y]
            x, y = (seen - tangential) / (1 + k1 * r2 + k2 * r2 * r2)
    return np.stack([x, y, np.ones_like(x)], -1)


@functools.cache
def photographs(model):
    wall = texture(700, 900, blur=1.5)
    images = []
    for intrinsics, rotation, centre in zip(INTRINSICS, [np.eye(3), ROTATION], [0, 0.1], strict=True):
        direction = rays(model, intrinsics) @ rotation
        x, y = np.moveaxis(WALL_M * direction[..., :2] / direction[..., 2:], -1, 0)
        images.append(ndimage.map_coordinates(wall, [350 + 300 * y, 450 + 300 * (x + centre)], order=1))
    return images


def listed(numbers):
    return str(np.ravel(numbers).tolist())


def matrix(name, numbers, tag=""):
    return f"{name}: {tag}\n  rows: 3\n  cols: 3\n  data: {listed(numbers)}\n"


def camera_matrix(side):
    fx, fy, cx, cy = INTRINSICS[side]
    return [fx, 0, cx, 0, fy, cy, 0, 0, 1]


def rectification(side):
    return [np.eye(3), ROTATION.T][side], [260, 0, 160, -26 * side, 0, 260, 120, 0, 0, 0, 1, 0]


def spelt(side, model, line):
    names = ["fx", "fy", "cx", "cy", "k1", "k2", *(["p1", "p2"] if model == "pinhole" else ["k3", "k4"])]
    return "".join(line.format(*pair) for pair in zip(names, INTRINSICS[side] + TERMS[model], strict=True))


def opencv(model):
    cameras = "".join(matrix(f"K{s + 1}", camera_matrix(s)) + f"D{s + 1}: {TERMS[model]}\n" for s in [0, 1])
    return {"rig.yml": cameras + f"R: {listed(ROTATION)}\nT: {listed(SHIFT)}\n"}


def opencv_rectified(model):
    parts = (matrix(f"R{s + 1}", rectification(s)[0]) + matrix(f"P{s + 1}", rectification(s)[1]) for s in [0, 1])
    return {"rig.yml": opencv(model)["rig.yml"] + "".join(parts)}


def kalibr_camera(side, model, indent, terms):
    lines = ["camera_model: pinhole", f"intrinsics: {INTRINSICS[side]}", f"{terms}: {TERMS[model]}"]
    lines += [f"distortion_model: {model.replace('pinhole', 'radtan')}", f"resolution: [{WIDTH}, {HEIGHT}]"]
    return "".join(f"{indent}{line}\n" for line in lines)


def kalibr(model):
    left, right = (f"cam{side}:\n" + kalibr_camera(side, model, "  ", "distortion_coeffs") for side in [0, 1])
    return {"camchain.yaml": f"{left}{right}  T_cn_cnm1:\n" + "".join(f"  - {listed(row)}\n" for row in LEFT_TO_RIGHT)}


def kalibr_with_imu(model):
    text = ""
    for side, from_imu in enumerate([BODY, LEFT_TO_RIGHT @ BODY]):
        text += f"cam{side}:\n  T_cam_imu: {from_imu.tolist()}\n" + kalibr_camera(
            side, model, "  ", "distortion_coeffs"
        )
    return {"camchain-imucam.yaml": text}


def euroc(model):
    return {
        f"mav0/cam{side}/sensor.yaml": matrix("T_BS", pose) + kalibr_camera(side, model, "", "distortion_coefficients")
        for side, pose in enumerate([BODY, BODY @ np.linalg.inv(LEFT_TO_RIGHT)])
    }


def ros(model):
    return {
        f"{name}.yaml": f"image_width: {WIDTH}\nimage_height: {HEIGHT}\n"
        + f"distortion_model: {model.replace('pinhole', 'plumb_bob')}\n"
        + matrix("camera_matrix", camera_matrix(side))
        + matrix("distortion_coefficients", TERMS[model] + [0] * (model == "pinhole"))
        + matrix("rectification_matrix", rectification(side)[0])
        + matrix("projection_matrix", rectification(side)[1])
        for side, name in enumerate(["left", "right"])
    }


def orb_slam_2(model):
    text = "%YAML:1.0\nCamera.fx: 260\nCamera.bf: 26\n"
    for side, name in enumerate(["LEFT", "RIGHT"]):
        text += f"{name}.width: {WIDTH}\n{name}.height: {HEIGHT}\n"
        for part, numbers in zip("KDRP", [camera_matrix(side), TERMS[model], *rectification(side)], strict=True):
            text += matrix(f"{name}.{part}", numbers, "!!opencv-matrix")
    return {"EuRoC.yaml": text.replace("data: [", "data:[")}


def orb_slam_3(model):
    text = f'%YAML:1.0\nCamera.type: "{"PinHole" if model == "pinhole" else "KannalaBrandt8"}"\n'
    text += "".join(spelt(side, model, f"Camera{side + 1}.{{}}: {{}}\n") for side in [0, 1])
    text += f"Camera.width: {WIDTH}\nCamera.height: {HEIGHT}\n"
    return {"orb.yaml": text + matrix("Stereo.T_c1_c2", np.linalg.inv(LEFT_TO_RIGHT), "!!opencv-matrix")}


def zed(model):
    text = "".join(f"[{name}_CAM_VGA]\n" + spelt(s, model, "{}={}\n") for s, name in enumerate(["LEFT", "RIGHT"]))
    text += "[STEREO]\nBaseline={}\nTY={}\nTZ={}\n".format(*SHIFT * [-1000, 1000, 1000])
    return {"SN1.conf": text + "RX_VGA={}\nCV_VGA={}\nRZ_VGA={}\n".format(*TURN)}


class Calibrations(WithPairs):
    def arguments(self, files, model):
        first, *_ = (self.write(name, text) for name, text in files.items())
        return [*self.write_pair(*photographs(model)), "--calibration", first]

    def assert_sees_the_wall(self, arguments, model):
        summary = self.stereo(*arguments)
        self.assertEqual(summary.get("distortion"), model)
        self.assertGreater(summary["valid_percent"], 85)
        depths = self.stored("depth")[self.stored("valid") == 1]
        # A view that Tessera chooses is turned by under half a degree, which tilts the wall by up to 1%.
        np.testing.assert_allclose(np.percentile(depths, [2, 50, 98]), WALL_M, rtol=0.02)
        return summary

    def test_every_format_with_either_model(self):
        for tool in [opencv, opencv_rectified, kalibr, kalibr_with_imu, euroc, ros, orb_slam_2, orb_slam_3, zed]:
            for model in TERMS:
                with self.subTest(tool=tool.__name__, model=model):
                    summary = self.assert_sees_the_wall(self.arguments(tool(model), model), model)
                    self.assertAlmostEqual(summary["baseline_m"], 0.1)
                    self.assertAlmostEqual(summary["min_depth_m"], summary["focal_px"] * 0.1 / 63)

    def test_millimetres_are_not_taken_for_metres(self):
        text = opencv("pinhole")["rig.yml"].replace(listed(SHIFT), listed(1000 * SHIFT))
        arguments = self.arguments({"rig.yml": text}, "pinhole")
        self.assertRegex(self.refusal("stereo", *arguments, "-o", "no.h5"), "baseline is 100, .*--calibration-unit")
        self.assert_sees_the_wall([*arguments, "--calibration-unit", "mm"], "pinhole")
        self.assertAlmostEqual(self.stereo(*arguments, "--calibration-unit", "m")["baseline_m"], 100)

    def test_images_that_do_not_tell_the_model_need_the_flag(self):
        arguments = self.arguments(opencv("equidistant"), "equidistant")
        self.assert_sees_the_wall([*arguments, "--distortion", "equidistant"], "equidistant")
        for image in [np.full((HEIGHT, WIDTH), 9), texture(HEIGHT, WIDTH)]:
            self.write_pnm("left.pnm", image)
            self.assertIn("--distortion pinhole|equidistant", self.refusal("stereo", *arguments, "-o", "new.h5"))
        self.assertEqual(self.stereo(*arguments, "--distortion", "pinhole")["distortion"], "pinhole")
        labelled = [*self.arguments(kalibr("equidistant"), "equidistant"), "--distortion", "pinhole"]
        self.assertIn("is equidistant, but --distortion", self.refusal("stereo", *labelled, "-o", "new.h5"))

    def test_a_dark_first_pair_leaves_the_model_to_a_later_one(self):
        for side, image in zip(["l", "r"], photographs("equidistant"), strict=True):
            self.write_pnm(f"{side}/0.pgm", 0 * image)
            self.write_pnm(f"{side}/1.pgm", image)
        rig = self.write("rig.yml", opencv("equidistant")["rig.yml"])
        self.assertEqual(self.stereo("l", "r", "--calibration", rig)["distortion"], "equidistant")

    def test_a_file_for_each_camera(self):
        *arguments, _ = self.arguments(ros("pinhole"), "pinhole")
        self.assert_sees_the_wall([*arguments, "right.yaml"], "pinhole")
        (self.folder / "right.yaml").rename(self.folder / "second.yaml")
        self.assertIn("--right-calibration", self.refusal("stereo", *arguments, "left.yaml", "-o", "new.h5"))
        self.assert_sees_the_wall([*arguments, "left.yaml", "--right-calibration", "second.yaml"], "pinhole")
        swapped = [*arguments, "second.yaml", "--right-calibration", "left.yaml"]
        self.assertIn("not to the right", self.refusal("stereo", *swapped, "-o", "new.h5"))

    def test_orb_slam_files_for_rectified_images(self):
        scene = texture(120, 168)
        pair = self.write_pair(scene[:, :160], scene[:, 8:])
        view = "%YAML:1.0\n#.fx: 160\n#.fy: 160\n#.cx: 80\n#.cy: 60\n"
        second = view.replace("#", "Camera") + "Camera.bf: 9.6\n"
        third = view.replace("#", "Camera1") + 'Camera.type: "Rectified"\nStereo.b: 0.06\n'
        for text in [second, third]:
            self.assertFalse(self.stereo(*pair, "--calibration", self.write("orb.yaml", text))["rectified"])
            self.assertAlmostEqual(np.nanmedian(self.stored("depth")), 1.2, places=5)

    def test_a_zed_file_gives_the_mode_of_the_images_and_its_finer_model(self):
        text = "[STEREO]\nBaseline=120\n"
        for side in ["LEFT", "RIGHT"]:
            text += f"[{side}_CAM_HD]\nfx=700\nfy=700\ncx=640\ncy=360\n[{side}_CAM_VGA]\nfx=350\nfy=350\ncx=335.5\n"
            text += f"cy=187.5\nk1=-0.2\n[{side}_DISTO]\nk1=0.5\nk4=0.5\np1=0\n"
        image = texture(376, 672)
        arguments = [*self.write_pair(image, image), "--calibration", self.write("SN1.conf", text)]
        self.assertAlmostEqual(self.stereo(*arguments)["focal_px"], 350)
        self.write_pair(image[:360, :640], image[:360, :640])
        self.assertIn("1280x720 or 672x376 images", self.refusal("stereo", *arguments, "-o", "new.h5"))

    def test_models_that_cannot_be_rectified_are_named(self):
        text = kalibr("pinhole")["camchain.yaml"]
        for old, new in [("pinhole", "omni"), ("radtan", "fov")]:
            arguments = self.arguments({"camchain.yaml": text.replace(old, new)}, "pinhole")
            self.assertIn(f"'{new}' is not supported", self.refusal("stereo", *arguments, "-o", "new.h5"))

    @needs_data
    def test_the_files_of_euroc_need_no_flag(self):
        place = DATA / "stereo/euroc_unrectified"
        pair = [place / "cam0.png", place / "cam1.png", "--calibration"]
        derived, own = (self.stereo(*pair, place / name) for name in ["stereo_opencv.yml", "cam0_sensor.yaml"])
        self.assertEqual(derived["distortion"], "pinhole")
        self.assertAlmostEqual(own["baseline_m"], derived["baseline_m"])
        self.assertAlmostEqual(own["valid_percent"], derived["valid_percent"], delta=1)


if __name__ == "__main__":
    unittest.main()
