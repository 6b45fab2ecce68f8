"""Stands in for the KITTI drive: a street of textured boxes, ray-traced at half of KITTI's size."""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

DRIVE = "KITTI_sequence_1"
WIDTH, HEIGHT, FOCAL_PX, BASELINE_M = 612, 186, 354, 0.54
CAMERA_HEIGHT_M = 1.65  # as on KITTI's car
FAR = 500


def boxes_of_the_street():
    """Each is its least corner, its greatest, and its colour. The road is at y = 0, and y points down."""
    boxes = [((-FAR, 0, -FAR), (FAR, 1, FAR), (120, 120, 125))]
    walls = [(205, 150, 120), (215, 200, 165), (165, 175, 190), (190, 125, 110), (200, 195, 185)]
    for number, z in enumerate(range(4, 70, 9)):
        boxes.append(((-14, -6 - number % 3, z), (-7.5 - number % 2, 0, z + 8), walls[number % 5]))
        boxes.append(((8 + number % 2, -8 + number % 3, z), (14, 0, z + 8), walls[(number + 2) % 5]))
    for x, z, paint in [(2.6, 7, (190, 60, 50)), (-4.8, 10, (60, 105, 180)), (2.8, 15, (225, 190, 70))]:
        boxes.append(((x, -0.9, z), (x + 1.8, -0.2, z + 4.2), paint))
        boxes.append(((x + 0.1, -1.45, z + 0.8), (x + 1.7, -0.9, z + 3.2), (75, 90, 105)))
        for left, back in [(0, 0.4), (1.55, 0.4), (0, 3.2), (1.55, 3.2)]:
            boxes.append(((x + left, -0.2, z + back), (x + left + 0.25, 0, z + back + 0.6), (45, 45, 45)))
    return boxes


def photograph(camera, grain):
    y, x = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)
    rays = np.stack([(x - (WIDTH - 1) / 2) / FOCAL_PX, (y - (HEIGHT - 1) / 2) / FOCAL_PX, np.ones_like(x)])
    boxes = boxes_of_the_street()
    depth, which, facing = np.full(x.shape, FAR, np.float32), np.full(x.shape, -1), np.zeros(x.shape, int)
    for number, (least, greatest, _) in enumerate(boxes):
        ends = np.subtract([least, greatest], camera, dtype=np.float32)[..., None, None] / rays
        entries = np.minimum(*ends)
        entry = entries.max(axis=0)
        hit = (entry > 0) & (entry < depth) & (entry < np.maximum(*ends).min(axis=0))
        depth[hit], which[hit], facing[hit] = entry[hit], number, entries[:, hit].argmax(axis=0)

    across, down, ahead = rays * depth + np.reshape(camera, (3, 1, 1))
    u, v = np.where(facing == 0, ahead, across), np.where(facing == 1, ahead, down)
    colours = np.array([colour for *_, colour in boxes], np.float32)[which]
    colours[(down < -1.5) & (u % 2.25 > 1.1) & (v % 2.6 < 1.3)] = 70, 90, 115  # windows
    colours[(which == 0) & (abs(across + 0.9) < 0.08) & (ahead % 5 < 2.5)] = 235  # the centre line
    texture = sum(grain[(u * scale).astype(int) % 512, (v * scale).astype(int) % 512] for scale in (12, 40))
    colours *= (np.array([0.8, 1, 0.95])[facing] * (1 + 0.07 * texture))[..., None]
    colours[which < 0] = 185, 210, 235
    return Image.fromarray(colours.clip(0, 255).astype(np.uint8))


def write_drive(repository):
    grain = gaussian_filter(np.random.default_rng(0).normal(size=(512, 512)), 1, mode="wrap")
    lines = []
    for side, x in [("image_l", 0), ("image_r", BASELINE_M)]:
        (repository / DRIVE / side).mkdir(parents=True)
        for frame in range(12):
            image = photograph((x, -CAMERA_HEIGHT_M, 0.2 * frame), grain / grain.std())
            image.save(repository / DRIVE / side / f"{frame:06}.png", compress_level=1)
        lines.append(f"{FOCAL_PX} 0 {(WIDTH - 1) / 2} {-FOCAL_PX * x} 0 {FOCAL_PX} {(HEIGHT - 1) / 2} 0 0 0 1 0\n")
    (repository / DRIVE / "calib.txt").write_text("".join(lines))


def read_cloud(path):
    """The points, and their colours."""
    vertices = np.frombuffer(path.read_bytes().partition(b"end_header\n")[2], [("at", "<f4", 3), ("rgb", "u1", 3)])
    return vertices["at"], vertices["rgb"]
