"""Arrays of CuPy and PyTorch that are on the GPU."""

import importlib.util
import sys
import unittest
from unittest import mock

import numpy as np
import tessera
import xarray as xr
from checks import mixtures

CUBE, SPECTRA, _ = mixtures(60, 50)
HAS_GPU = tessera.backend == "cuda" and all(map(importlib.util.find_spec, ["cupy", "torch"]))
if HAS_GPU:
    import cupy
    import torch


class OnTheCpu(unittest.TestCase):
    @unittest.skipIf(tessera.backend == "cuda", "this is the CUDA build")
    def test_device_output_is_refused(self):
        with self.assertRaisesRegex(tessera.InputError, "device_output: this build is for the CPU"):
            tessera.unmix(CUBE, device_output=True)


@unittest.skipUnless(HAS_GPU, "needs the CUDA build, CuPy and PyTorch")
class OnTheGpu(unittest.TestCase):
    def setUp(self):
        self.expected = tessera.unmix(CUBE, endmembers=3)

    def test_any_strides_give_the_hosts_result(self):
        on_gpu = cupy.asarray(CUBE)
        for name, cube in {
            "CuPy": on_gpu,
            "Fortran": cupy.asfortranarray(on_gpu),
            "reversed": on_gpu[::-1].copy()[::-1],
            "sliced": cupy.repeat(on_gpu, 2, 1)[:, ::2],
            "PyTorch": torch.from_numpy(CUBE).cuda(),
            "DataArray": xr.DataArray(on_gpu.transpose(2, 0, 1).copy(), dims=["band", "y", "x"]),
        }.items():
            with self.subTest(name):
                xr.testing.assert_equal(tessera.unmix(cube, endmembers=3), self.expected)

    def test_spectra_and_masks_may_be_there_too(self):
        given = {"endmembers": 10000 * SPECTRA, "mask": CUBE[..., 0] > 3000}
        cube = torch.from_numpy(CUBE).float().cuda().requires_grad_()
        found = tessera.unmix(cube, **{name: cupy.asarray(value) for name, value in given.items()})
        xr.testing.assert_allclose(found.abundances, tessera.unmix(CUBE, **given).abundances, atol=1e-5)

    def test_maps_stay_there_and_outlive_the_next_call(self):
        maps = tessera.unmix(cupy.asarray(CUBE), endmembers=3, device_output=True)
        tessera.unmix(cupy.asarray(CUBE[::-1]), endmembers=3, device_output=True)
        tessera.release_buffers()
        self.assertIsInstance(maps.abundances.sel(endmember=0).data, cupy.ndarray)
        self.assertEqual(torch.from_dlpack(maps.abundances.data).data_ptr(), maps.abundances.data.data.ptr)
        xr.testing.assert_equal(maps.as_numpy(), self.expected)

    def test_pytorch_takes_the_maps_without_cupy(self):
        with mock.patch.dict(sys.modules, cupy=None):
            maps = tessera.unmix(torch.from_numpy(CUBE).cuda(), endmembers=3, device_output=True)
        self.assertIsInstance(maps.abundances.data, tessera.DeviceArray)
        self.assertIn("on the GPU", repr(maps))
        np.testing.assert_array_equal(torch.from_dlpack(maps.abundances.data).cpu(), self.expected.abundances)

    def test_work_on_another_stream_is_waited_for(self):
        source = torch.from_numpy(CUBE).cuda()
        cube = torch.zeros_like(source)
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(500_000_000)
            cube.copy_(source)
            xr.testing.assert_equal(tessera.unmix(cube, endmembers=3), self.expected)

    def test_a_matcher_takes_and_leaves_frames_there(self):
        left = np.random.default_rng(0).integers(0, 255, (60, 200), np.uint8)
        pair = left, np.roll(left, -5, 1)
        found = tessera.StereoMatcher(disparities=16, device_output=True)(*map(cupy.asarray, pair))
        self.assertIsInstance(found.disparity.data, cupy.ndarray)
        xr.testing.assert_equal(found.as_numpy(), tessera.stereo(*pair, disparities=16))


if __name__ == "__main__":
    unittest.main()
