"""What lies past a limit is refused within 2 GB and 10 s of processor time."""

import os
import struct
import subprocess
import unittest
import zlib

import h5py
from runs import ROOT, InFolder

PROGRAM = os.environ["TESSERA_PROGRAM"]
MODEL = (ROOT / "tests/fuzz/seeds/opencv_dpm/one-part").read_text()


def caps():
    libraries = subprocess.run(["ldd", PROGRAM], capture_output=True, text=True).stdout
    # Both reserve addresses without using them, and the sanitizer is slow as well.
    if "libasan" in libraries:
        return ["env", f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:max_allocation_size_mb=2000"]
    return ["prlimit", "--cpu=10", "--data=2000000000" if "libcudart" in libraries else "--as=2000000000"]


def png(side, bits=8, colours=0):
    def chunk(kind, contents):
        return struct.pack(">I", len(contents)) + kind + contents + struct.pack(">I", zlib.crc32(kind + contents))

    header = struct.pack(">IIBBBBB", side, side, bits, colours, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(bytes(9))) + chunk(b"IEND", b"")


def jpeg(side):
    frame = struct.pack(">HBHHB3B", 11, 8, side, side, 1, 1, 0x11, 0)
    return b"\xff\xd8\xff\xc0" + frame + b"\xff\xda" + struct.pack(">H6B", 8, 1, 1, 0, 0, 63, 0) + bytes(64)


def tiff(side, tile=None, bits=8):
    layout = {273: 8, 278: side, 279: 64} if tile is None else {322: tile, 323: tile, 324: 8, 325: 64}
    tags = {256: side, 257: side, 258: bits, 259: 1, 262: 1, 277: 1, **layout, 339: 3 if bits == 32 else 1}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    return b"II*\0" + struct.pack("<I", 72) + bytes(64) + struct.pack("<H", len(tags)) + entries + bytes(4)


def matlab_array(kind, shape, name, contents):
    def element(code, data):
        return struct.pack("<II", code, len(data)) + data + bytes(-len(data) % 8)

    start = element(6, struct.pack("<II", kind, 0)) + element(5, struct.pack(f"<{len(shape)}i", *shape))
    start += element(1, name)
    return struct.pack("<II", 14, len(start) + contents) + start


def matlab(body, packed=False):
    if packed:
        body = zlib.compress(body)
        body = struct.pack("<II", 15, len(body)) + body
    return b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM" + body


def nested_cells(depth):
    return b"".join(matlab_array(1, [1, 1], b"model", 56 * level + 8) for level in reversed(range(depth))) + (
        struct.pack("<II", 14, 0)
    )


class Limits(InFolder):
    caps = caps()

    def setUp(self):
        super().setUp()
        self.write("small.pgm", b"P5 64 64 255\n" + bytes(4096))
        self.write("model.xml", MODEL)

    def write(self, name, contents):
        (self.folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return name

    def assert_refused(self, arguments, message):
        before = sorted(self.folder.iterdir())
        finished = subprocess.run(
            [*self.caps, PROGRAM, *arguments],
            cwd=self.folder,
            capture_output=True,
            text=True,
            # OpenBLAS reserves addresses for each thread.
            env={**os.environ, "OMP_NUM_THREADS": "2"},
            timeout=120,
        )
        with self.subTest(arguments=arguments):
            self.assertEqual(finished.returncode, 2, finished.stderr)
            self.assertRegex(finished.stderr, message)
            self.assertEqual(sorted(self.folder.iterdir()), before)

    def test_two_billion_bands(self):
        self.write("cube.img", bytes(64))
        self.write("cube.hdr", "ENVI\nlines = 9\nsamples = 9\nbands = 2000000000\ndata type = 2\ninterleave = bil\n")
        with h5py.File(self.folder / "cube.h5", "w") as file:
            file.create_dataset("cube", (9, 9, 2_000_000_000), "i2", chunks=(1, 1, 64))
        self.write("cube.mat", matlab(matlab_array(6, [9, 9, 2_000_000_000], b"cube", 8) + struct.pack("<II", 9, 0)))
        for name, message in [("hdr", "limit is 8192 bands"), ("h5", "limit is 8192 bands"), ("mat", "claims")]:
            for command in [["info", "--scan"], ["unmix", "-o", "r.h5"], ["pool", "-o", "r.h5"]]:
                self.assert_refused([*command, f"cube.{name}"], f"cube.{name}.*{message}")

    def test_a_header_of_endless_length(self):
        self.write("cube.hdr", "ENVI\n")
        os.truncate(self.folder / "cube.hdr", 2**40)
        self.assert_refused(["info", "cube.hdr"], "at most 16 MiB")

    def test_a_hundred_thousand_pixels_a_side(self):
        side = 100_000
        images = {f"{kind}.pnm": f"P{kind} {side} {side} 255\n0" for kind in range(1, 7)}
        images |= {"a.pfm": f"PF\n{side} {side}\n-1\n0", "a.png": png(side), "a.tif": tiff(side)}
        # JPEG has 16 bits for a side.
        images |= {"tiled.tif": tiff(side, side), "a.jpg": jpeg(65_000)}
        for name, contents in images.items():
            self.write(name, contents)
            message = f"{name}.*over the limit of 65535 pixels a side"
            self.assert_refused(["info", name], f"{name}.*(100000|65000).*limit")
            self.assert_refused(["stereo", name, name, "-o", "r.h5"], message)
            self.assert_refused(["detect", name, "--model", "model.xml", "-o", "r.h5"], message)

    def test_a_video_of_a_hundred_thousand_pixels_a_side(self):
        name = self.write("a.y4m", "YUV4MPEG2 W100000 H100000 F25:1 Cmono\nFRAME\n")
        self.assert_refused(["stereo", name, name, "-o", "r.h5"], "a.y4m")

    def test_an_image_within_the_limits_that_its_file_cannot_hold(self):
        side = 16_000
        images = {"a.pfm": f"PF\n{side} {side}\n-1\n0", "a.ppm": f"P6 {side} {side} 65535\n0", "a.jpg": jpeg(side)}
        images |= {"a.png": png(side, 16, 2), "a.tif": tiff(side, bits=32), "tiled.tif": tiff(8, side)}
        for name, contents in images.items():
            self.write(name, contents)
            arguments = ["stereo", name, name, "--memory", "1T", "--method", "census", "-o", "r.h5"]
            self.assert_refused(arguments, f"{name}.*(ends early|far larger)")

    def test_a_sweep_of_a_million_million_tasks(self):
        million = "{ from = 1, to = 1000000 }"
        for number, sweep in enumerate(
            [
                "seed = { from = 1, to = 1e12 }",
                f"seed = {million}\nlines = {million}",
                "\n".join(f"{key} = {{ from = 1, to = 1000 }}" for key in ["seed", "lines", "samples", "bands"]),
                f"seed = [{', '.join(f'{{ from = {i}000001, to = {i + 1}000000 }}' for i in range(1, 9999))}]",
            ]
        ):
            name = self.write(f"{number}.toml", f"job = 'synth'\noutput = 'results'\n[sweep]\n{sweep}")
            self.assert_refused([["plan", "run"][number % 2], name], r"line \d.*tasks, and the limit is 1000000")

    def test_nesting(self):
        depth = 100_000
        for text in ["a." * depth + "a = 1", "[" + "a." * depth + "a]", "a = " + "[" * depth, "a = " + "{a = " * depth]:
            self.assert_refused(["plan", self.write("deep.toml", text)], "deep.toml: line 1.*nested")
        detect = ["detect", "small.pgm", "-o", "r.h5", "--model"]
        self.write("deep.json", '{"images": [{"file_name": "a", "id": ' + "[" * depth + "]" * depth + "}]}")
        self.assert_refused([*detect, "model.xml", "--annotations", "deep.json"], "deep.json.*nested more than 64")
        self.write("deep.xml", "<a>" * depth + "</a>" * depth)
        self.assert_refused([*detect, "deep.xml"], "deep.xml: is no DPM model")
        stereo = ["stereo", "small.pgm", "small.pgm", "-o", "r.h5", "--calibration"]
        self.assert_refused([*stereo, self.write("deep.yml", "M1: " + "[" * depth)], "deep.yml.*nested too deep")
        for packed in [False, True]:
            self.write("deep.mat", matlab(nested_cells(depth), packed))
            for command in [["info"], detect]:
                self.assert_refused([*command, "deep.mat"], "deep.mat.*nest more than 64 deep")

    def test_a_stray_comma_in_yaml(self):
        arguments = ["stereo", "small.pgm", "small.pgm", "-o", "r.h5", "--calibration", self.write("rig.yml", ",")]
        self.assert_refused(arguments, "rig.yml: is not a stereo calibration")

    def test_models(self):
        detect = ["detect", "small.pgm", "-o", "r.h5", "--model"]
        for name in ["huge.xml", "huge.mat"]:
            os.truncate(self.folder / self.write(name, ""), 2**40)
            self.assert_refused([*detect, name], f"{name}.*256 MiB")
        self.write("wide.xml", MODEL.replace("<rows>1", "<rows>999999").replace("<cols>32", "<cols>999999"))
        self.assert_refused([*detect, "wide.xml"], "wide.xml.*has 32 numbers")
        self.write("cells.mat", matlab(matlab_array(1, [40_000, 40_000], b"model", 0)))
        self.assert_refused([*detect, "cells.mat"], "cells.mat.*claims 1600000000 values")
        with h5py.File(self.folder / "cnn.h5", "w") as file:
            file.attrs.update(format_version=1, job="classify-train", side=512, hidden=4096, dropout=0.5)
            file["classes"] = ["a", "b"]
            file["layers/3/weights"] = [[0.0]]
        self.assert_refused(["classify", "small.pgm", "--model", "cnn.h5", "-o", "r.h5"], "cnn.h5: is damaged")

    def test_a_table_whose_first_row_is_far_wider_than_the_rest(self):
        self.succeed("synth", "--lines", 9, "--samples", 9, "--bands", 8, "-o", "cube.hdr")
        self.write("wide.csv", "0.5," * 100_000 + "\n" + "0.5,0.5\n" * 100_000)
        self.assert_refused(["unmix", "cube.hdr", "--endmembers", "wide.csv", "-o", "r.h5"], "line 2 has 2 values")

    def test_tables_of_bands_spectra_and_classes(self):
        self.succeed("synth", "--lines", 9, "--samples", 9, "--bands", 3, "-o", "cube.hdr")
        self.write("bands.txt", "2200\n2300\n2400\n")
        self.write("library.csv", "wavelength,a,b\n2200,0.1,0.5\n2300,0.2,0.3\n2400,0.4,0.1\n")
        self.write("gas.txt", "2100 -1\n2300 -2\n2500 -1\n")
        self.write("long.txt", "1\n" * 2**22)
        os.truncate(self.folder / self.write("huge.txt", ""), 2**40)
        cube = ["cube.hdr", "-o", "r.h5", "--wavelengths"]
        for arguments in [
            ["unmix", *cube],
            ["unmix", *cube, "bands.txt", "--endmembers"],
            ["cover", *cube, "bands.txt", "--library", "library.csv", "--classes"],
            ["plumes", *cube, "bands.txt", "--absorption"],
            ["plumes", *cube, "bands.txt", "--absorption", "gas.txt", "--noise"],
        ]:
            self.assert_refused([*arguments, "long.txt"], "long.txt: has 4194304 lines, and the limit is 2097152")
            self.assert_refused([*arguments, "huge.txt"], "huge.txt.*at most (16|64) MiB")

    def test_annotations_of_cvat_and_yolo(self):
        detect = ["detect", "small.pgm", "-o", "r.h5", "--model", "model.xml", "--annotations"]
        frames = "<start_frame>0</start_frame><stop_frame>1e12</stop_frame>"
        self.write("cvat.xml", f"<annotations><meta><job>{frames}</job></meta><track/></annotations>")
        self.assert_refused([*detect, "cvat.xml"], "cvat.xml.*the limit is 1000000")
        os.truncate(self.folder / "cvat.xml", 2**40)
        self.assert_refused([*detect, "cvat.xml"], "cvat.xml.*at most 2048 MiB")
        self.write("small.txt", "0 0.5 0.5 0.2 0.2\n")
        for names, message in [("[" * 100_000, "nested too deep"), ("[" + "a," * 2**22 + "]", "at most 1 MiB")]:
            self.write("data.yaml", "names: " + names)
            self.assert_refused([*detect, "small.txt"], f"data.yaml.*{message}")

    def test_cubes_that_their_files_cannot_hold(self):
        header = "{'descr': '<f4', 'fortran_order': False, 'shape': (60000, 60000, 200), }".ljust(117) + "\n"
        self.write("cube.npy", b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode())
        self.write("cube.tif", tiff(60_000, bits=32))
        with h5py.File(self.folder / "cube.h5", "w") as file:
            file.create_dataset("cube", (3000, 3000, 200), "i2", chunks=(3000, 3000, 200), compression="gzip")
        for name, message in [("npy", "is the copy complete"), ("tif", "cut short"), ("h5", "one of its chunks")]:
            self.assert_refused(["unmix", f"cube.{name}", "-o", "r.h5", "--memory", "1G"], f"cube.{name}.*{message}")


if __name__ == "__main__":
    unittest.main()
