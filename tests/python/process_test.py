"""The package as a guest in a process: other libraries, Ctrl-C, threads, forks and ranks."""

import os
import pty
import subprocess
import sys
import unittest
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import tessera
import xarray as xr
from checks import InPython, mixtures
from runs import MPIRUN

START = """
            import os, signal, sys, threading, time
            import numpy as np, tessera
            from checks import mixtures
            cube = mixtures()[0]
            def quick(**options): return tessera.unmix(cube, endmembers=3, **options)
            def endless(**options): quick(repeat=1 << 20, memory="64M", stop_after="statistics", **options)
"""

# Prints what the other libraries compute, and with how many threads, and then Tessera's own result.
NEIGHBOURS = """
    import hashlib, os, signal, sys, warnings
    import numpy as np
    when = sys.argv[1]
    def digest(*arrays): return hashlib.sha256(b"".join(np.asarray(a).tobytes() for a in arrays)).hexdigest()
    def ours():
        import tessera
        result = tessera.unmix("scene.hdr", output="ours.h5", overwrite=True)
        tessera.export("ours.h5", "ours.tif", overwrite=True)
        assert tessera.open_cube("ours.tif").equals(tessera.open_cube("ours.tif"))
        return digest(result.abundances, result.endmembers, result.covariance)
    def theirs():
        import cv2, h5py, netCDF4, rasterio, scipy.linalg, torch
        warnings.simplefilter("ignore")
        square = np.random.default_rng(0).random((300, 300))
        with h5py.File("theirs.h5", "w") as file: file["a"] = square
        with h5py.File("theirs.h5") as file, netCDF4.Dataset("scene.truth.h5") as other:
            read = file["a"][:], other["endmembers"][:], rasterio.open("scene.img").read()
        tensor = torch.from_numpy(square)
        sums = square @ square, scipy.linalg.svd(square)[1], cv2.GaussianBlur(square, (9, 9), 2), tensor @ tensor
        cache = rasterio.env.get_gdal_config("GDAL_CACHEMAX")
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
        return digest(*read, *sums), torch.get_num_threads(), cv2.getNumThreads(), cache, handlers, sorted(os.environ)
    own = ours() if when == "first" else ""
    before = theirs()
    if when != "never":
        assert own in ("", own := ours())
        assert theirs() == before, (theirs(), before)
    print(before)
    print(own)
"""


class Guest(InPython):
    def test_other_libraries_are_as_without_it(self):
        self.succeed(*["synth", "-o", "scene.hdr", "--lines", "40", "--samples", "50", "--bands", "100"])
        alone, first, last = (self.script(NEIGHBOURS, when).split("\n") for when in ("never", "first", "last"))
        self.assertEqual(first[0], alone[0])
        self.assertEqual(last, first)
        self.succeed("unmix", "scene.hdr", "-o", "command.h5")
        self.assert_same(tessera.open("ours.h5"), "command.h5")

    def test_ctrl_c_stops_the_work_and_leaves_no_file(self):
        self.script(
            START
            + """
            expected = quick()
            threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
            try:
                endless(output="stopped.h5")
            except KeyboardInterrupt:
                assert quick().equals(expected)
            else:
                sys.exit("it ran to its end")
            """
        )
        self.assertEqual(os.listdir(), [])

    def test_the_interpreter_may_end_during_a_call(self):
        self.script(START + "            threading.Thread(target=endless, daemon=True).start(); time.sleep(0.5)")

    def test_threads_get_their_own_results_and_errors(self):
        def work(seed):
            try:
                return tessera.unmix(mixtures(seed=seed)[0], endmembers=seed % 4)
            except tessera.InputError as error:
                return xr.Dataset(attrs={"error": str(error)})

        with ThreadPoolExecutor(6) as pool:
            for seed, found in enumerate(pool.map(work, range(24))):
                xr.testing.assert_equal(found, work(seed))
                self.assertEqual("error" in found.attrs, seed % 4 == 0)

    def test_an_input_is_not_kept(self):
        cube = mixtures()[0]
        watched = weakref.ref(cube)
        result = tessera.unmix(cube)
        del cube
        self.assertIsNone(watched())
        expected = result.abundances.values.copy()
        tessera.unmix(mixtures(seed=1)[0])
        tessera.release_buffers()
        np.testing.assert_array_equal(result.abundances, expected)

    def test_a_call_after_a_fork_works_or_raises(self):
        printed = self.script(
            START
            + """
            def in_child():
                if os.fork() == 0:
                    try:
                        print(quick().equals(expected), flush=True)
                    except tessera.Error as error:
                        print("spawn" in str(error) and "refused", flush=True)
                    sys.exit()
                assert os.wait()[1] == 0
            expected = quick()
            in_child()
            threading.Thread(target=endless, daemon=True).start()
            time.sleep(0.5)
            in_child()
            """
        )
        self.assertEqual(printed.split(), ["True" if tessera.backend == "openmp" else "refused", "refused"])

    def test_progress_shows_on_a_terminal_alone(self):
        script = (
            "import tessera, checks; tessera.unmix(checks.mixtures(200, 200)[0], repeat=300, stop_after='statistics')"
        )
        ours, theirs = pty.openpty()
        with subprocess.Popen([sys.executable, "-B", "-c", script.replace("300", "100000")], stderr=theirs) as child:
            os.close(theirs)
            shown = b""
            while b" left" not in shown:
                shown += os.read(ours, 1000)
            child.kill()
        os.close(ours)
        self.assertRegex(shown.decode(), r"\r\w+ +\[#* *\] +\d+%, \d+ s left")
        self.assertEqual(subprocess.run([sys.executable, "-B", "-c", script], capture_output=True).stderr, b"")


class Ranks(InPython):
    def test_without_comm_mpi_is_not_started(self):
        printed = self.script(
            START
            + """
            import ctypes
            ranks, started = tessera.summary(quick())["ranks"], ctypes.c_int(1)
            ctypes.CDLL(tessera._native.__file__).MPI_Initialized(ctypes.byref(started))
            os.write(1, f"{ranks} {started.value}\\n".encode())
            """,
            before=[*MPIRUN, "-n", "2"],
        )
        self.assertEqual(printed, "1 0\n" * 2)

    def test_two_ranks_give_one_ranks_result(self):
        self.script(
            START
            + """
            from mpi4py import MPI
            comm = MPI.COMM_WORLD
            sys.excepthook = lambda *error: (sys.__excepthook__(*error), comm.Abort(1))
            for _ in range(1 + comm.rank):
                alone = quick()
            shared = quick(comm=comm)
            assert tessera.summary(shared)["ranks"] == 2
            assert shared.covariance.equals(alone.covariance)
            assert shared.abundances.equals(alone.abundances) if comm.rank == 0 else "abundances" not in shared
            assert quick(comm=comm, output="shared.h5").abundances.equals(alone.abundances)
            assert quick(comm=comm.Split(comm.rank)).equals(alone)

            frames = np.random.default_rng(0).integers(0, 255, (5, 30, 80), np.uint8)
            pair = frames, np.roll(frames, -3, 2)
            matched = tessera.stereo(*pair, disparities=8, comm=comm, output="stereo.h5")
            assert matched.disparity.equals(tessera.stereo(*pair, disparities=8).disparity)

            for bad in [{"window": (0, 0, 99, 99)}, {"mask": 1j * cube[..., 0] if comm.rank else cube[..., 0]}]:
                try:
                    quick(comm=comm, **bad)
                except tessera.InputError as error:
                    assert next(iter(bad)) in str(error), error
                else:
                    raise AssertionError(bad)

            if comm.rank == 0:
                np.save("cube.npy", cube)
                with open("all.toml", "w") as f:
                    f.write('job = "unmix"\\ninputs = "cube.npy"\\noutput = "all"\\n[sweep]\\nendmembers = [2, 3, 4]')
            comm.barrier()
            assert tessera.campaign("all.toml").run(comm=comm)["done"] == 3
            """,
            before=[*MPIRUN, "-n", "2"],
        )

    def test_an_mpi_that_allows_one_thread_is_refused(self):
        printed = self.script(
            START
            + """
            import mpi4py
            mpi4py.rc.thread_level = "funneled"
            from mpi4py import MPI
            try:
                quick(comm=MPI.COMM_WORLD)
            except tessera.InputError as error:
                print(error)
            """,
            before=[*MPIRUN, "-n", "1"],
        )
        self.assertIn("'serialized'", printed)


if __name__ == "__main__":
    unittest.main()
