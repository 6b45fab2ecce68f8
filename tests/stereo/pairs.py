"""Scenes and helpers for the stereo tests in Python."""

import h5py
import numpy as np
from runs import InFolder
from scipy import ndimage


def texture(rows, columns, seed=0, blur=1.0):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(rows, columns)), blur)
    return np.clip(128 + 45 * noise / noise.std(), 0, 255)


def shifted_pair(rows, columns, disparity, seed=0):
    scene = texture(rows, columns + disparity, seed)
    return scene[:, :columns], scene[:, disparity:]


class WithPairs(InFolder):
    def write(self, name, contents):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return name

    def write_pnm(self, name, image, bits=8):
        header = f"P{5 if image.ndim == 2 else 6} {image.shape[1]} {image.shape[0]} {2**bits - 1}\n"
        return self.write(name, header.encode() + np.round(image).astype(f">u{bits // 8}").tobytes())

    def write_pfm(self, name, image):
        header = f"Pf\n{image.shape[1]} {image.shape[0]}\n-1\n"
        return self.write(name, header.encode() + image[::-1].astype("<f4").tobytes())

    def write_pair(self, left, right, bits=8):
        return [self.write_pnm("left.pnm", left, bits), self.write_pnm("right.pnm", right, bits)]

    def stereo(self, *arguments, code=0):
        return self.succeed("stereo", *arguments, "-o", "result.h5", "--overwrite", code=code)

    def stored(self, dataset):
        with h5py.File(self.folder / "result.h5") as result:
            return result[dataset][...]
