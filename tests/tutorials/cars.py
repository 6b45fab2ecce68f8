"""Stands in for OpenALPR's photographs: drawings of cars from behind, each with a number plate."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

PHOTOGRAPHS = "endtoend/eu"
WIDTH, HEIGHT = 256, 176
PAINTS = ["#b8352c", "#2c5fa8", "#d9a92f", "#3b7d56", "#8d949c", "#30343b", "#7a4b8c"]


def plate_of(size, random):
    text = "".join(random.choice(list("ABCDEFHKLMNPRSTUXZ"), 2)) + f"{random.integers(10000):04}"
    plate = Image.new("RGB", (44, 12), "#f2f2ea")
    draw = ImageDraw.Draw(plate)
    draw.rectangle((0, 0, 3, 11), "#27489c")
    draw.text((6, 0), text, "black", ImageFont.load_default())
    return plate.resize(size, Image.Resampling.BICUBIC)


def car(random):
    """A drawing, and its plate's left, top, width and height."""
    image = Image.new("RGB", (3 * WIDTH, 3 * HEIGHT), "#b9d2ea")
    draw = ImageDraw.Draw(image)
    for left in range(0, image.width, 96):
        draw.rectangle((left, random.integers(130), left + 90, 300), tuple(random.integers(150, 200, 3)))
    draw.rectangle((0, 280, *image.size), "#77787c")
    scale, centre = random.uniform(1.08, 1.2), random.uniform((118, 114), (138, 126))

    def placed(*corners):
        return (np.reshape(corners, (2, 2)) * scale + centre).round().astype(int).ravel()

    paint = random.choice(PAINTS)
    parts = [((-72, -92, 72, -20), 22, paint), ((-62, -84, 62, -46), 14, "#44525f")]
    parts += [((left, 10, left + 28, 44), 5, "#1c1c1c") for left in (-84, 56)]
    parts += [((-92, -44, 92, 28), 14, paint), ((-90, 21, 90, 31), 5, "#2a2a2c")]
    parts += [((left, -35, left + 30, -19), 5, "#e8603c") for left in (-86, 56)]
    for corners, radius, colour in parts:
        draw.rounded_rectangle((3 * placed(*corners)).tolist(), int(3 * radius), colour)
    image = image.reduce(3)
    left, top, right, bottom = placed(-54, -14, 54, 18).tolist()
    image.paste(plate_of((right - left, bottom - top), random), (left, top))
    noisy = np.asarray(image) + random.normal(0, 2, (HEIGHT, WIDTH, 1))
    return Image.fromarray(noisy.clip(0, 255).astype(np.uint8)), (left, top, right - left, bottom - top)


def write_box(photograph, box):
    photograph.with_suffix(".txt").write_text("\t".join(map(str, [photograph.name, *box, "TEXT"])) + "\n")


def write_photographs(repository):
    random = np.random.default_rng(0)
    (repository / PHOTOGRAPHS).mkdir(parents=True)
    for number in range(1, 97):
        image, box = car(random)
        image.save(path := repository / PHOTOGRAPHS / f"test_{number:03}.jpg", quality=92)
        write_box(path, box)
