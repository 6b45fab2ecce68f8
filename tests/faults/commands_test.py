"""Single commands on a machine that lets them down."""

import ctypes
import itertools
import json
import os
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from workloads import (
    BY_SOCKETS,
    ENDLESS,
    FILE_LIMITS,
    JOBS,
    WRITERS,
    WithWorkloads,
    bound_by_permissions,
    starves_of_files,
)

# A training goes on from this.
CHECKPOINT = (".checkpoint",)


def on_one_rank_and_two(commands):
    return [(name, arguments, ranks) for name, arguments in commands.items() for ranks in [1, 2]]


EVERY_COMMAND = [*on_one_rank_and_two(JOBS), *((name, arguments, 1) for name, arguments in WRITERS.items())]


class Disk(WithWorkloads):
    def test_a_write_that_fails(self):
        for name, arguments, ranks in EVERY_COMMAND:
            with self.case(command=name, ranks=ranks):
                run = self.start(arguments, ranks, ["prlimit", "--fsize=13000"], BY_SOCKETS)
                self.assert_ends(run, 1, "(File too large|is the disk full)")

    def test_a_write_that_fails_keeps_what_it_was_to_replace(self):
        with self.case():
            arguments = [*JOBS["unmix"][:-1], "out/old.h5", "--overwrite"]
            self.assert_ends(self.start(arguments, 1, ["prlimit", "--fsize=200000"]), 1, "File too large")

    def test_a_file_system_that_is_full(self):
        for spare_kib in [0, 200]:
            size = f"size={len(self.finished) + 1024 * spare_kib}"
            if subprocess.run(["mount", "-t", "tmpfs", "-o", size, "none", self.out], capture_output=True).returncode:
                self.skipTest("needs the right to mount")
            try:
                (self.out / "old.h5").write_bytes(self.finished)
                for name, arguments, ranks in EVERY_COMMAND:
                    if spare_kib < 200 or name in ["unmix", "synth", "export ENVI", "export GeoTIFF"]:
                        with self.case(command=name, ranks=ranks, spare_kib=spare_kib):
                            # synth knows its size, and refuses to begin.
                            ending = (2, "the disk has") if name == "synth" else (1, "(No space left|is the disk full)")
                            self.assert_ends(self.start(arguments, ranks), *ending)
            finally:
                subprocess.run(["umount", "--lazy", self.out], check=True)

    def test_a_read_only_folder(self):
        self.addCleanup(self.out.chmod, 0o755)
        for name, arguments, ranks in EVERY_COMMAND:
            with self.case(command=name, ranks=ranks):
                self.out.chmod(0o555)
                run = self.start(arguments, ranks, bound_by_permissions())
                self.assert_ends(run, 2, "cannot write in the folder out: Permission denied")

    @starves_of_files
    def test_few_open_files(self):
        """Each limit below the least that will do is named as the cause, and is not blamed on an input."""
        for name, arguments in {**JOBS, **WRITERS}.items():
            with self.case(command=name):
                for limit in FILE_LIMITS:
                    run = self.start(arguments, 1, ["prlimit", f"--nofile={limit}"]).end()
                    if run.code == 0:
                        break
                    self.assert_ends(run, 1, "Too many open files")
                self.assertEqual(run.code, 0)


class Inputs(WithWorkloads):
    def test_a_cube_that_shrinks(self):
        cube = self.folder / "in/scene.img"
        whole = cube.read_bytes()
        for ranks in [1, 2]:
            with self.case(ranks=ranks):
                cube.write_bytes(whole)
                run = self.under_way(ENDLESS["unmix"], ranks)
                os.truncate(cube, len(whole) // 4 * 3)
                self.assert_ends(run, 2, "scene.img.*(ends early|too short)")

    def frames_under_way(self, name, ranks):
        """Holds the run once the frames are listed, and an early one has been opened."""
        frames = self.folder / "in/some"
        shutil.rmtree(frames, ignore_errors=True)
        frames.mkdir()
        for number in range(3000):
            (shutil.copy if number in [20, 2996] else os.link)(self.folder / "in/few/0.pgm", frames / f"{number}.pgm")
        libc, on_open = ctypes.CDLL(None), 0x20
        with open(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC), "rb") as events:
            libc.inotify_add_watch(events.fileno(), bytes(frames / "20.pgm"), on_open)
            run = self.start([*(str(word).replace("many", "some") for word in ENDLESS[name]), "--json"], ranks)
            run.wait_until(events.read)
            # Closing the watch is slow.
            run.signal(signal.SIGSTOP)
        return frames, run

    def test_frames_that_shrink_or_vanish_are_skipped(self):
        for name, ranks in itertools.product(["stereo", "detect"], [1, 2]):
            with self.case(command=name, ranks=ranks):
                frames, run = self.frames_under_way(name, ranks)
                # Where ranks take frames in turn, these go to the one that opened the early frame.
                os.truncate(frames / "2996.pgm", 1000)
                os.unlink(frames / "2998.pgm")
                run.signal(signal.SIGCONT)
                self.assertEqual(run.end().code, 3, run.err)
                self.assertEqual(json.loads(run.out)["failed_items"], 2)
                self.assertRegex(run.err, r"2996\.pgm.*ends early")
                self.assertRegex(run.err, r"2998\.pgm.*No such file")
                self.assertEqual(self.new_files(), ["new.h5"])

    def test_a_temporary_file_that_vanishes_gives_no_empty_result(self):
        with self.case():
            run = self.under_way(ENDLESS["stereo"])
            os.unlink(self.out / self.new_files()[0])
            self.assert_ends(run, 1, "(No such file|was removed)")


class Processes(WithWorkloads):
    def test_a_signal_to_any_one_rank_stops_all(self):
        for (name, arguments, ranks), number in itertools.product(
            on_one_rank_and_two(ENDLESS), [signal.SIGINT, signal.SIGTERM]
        ):
            with self.case(command=name, ranks=ranks, signal=number.name):
                run = self.under_way(arguments, ranks)
                os.kill(run.ranks()[0 if number == signal.SIGINT else -1], number)
                self.assert_ends(run, 75, "stopped by a signal", CHECKPOINT)

    def test_a_signal_to_a_command_that_writes_files(self):
        def catches_signals(run):
            status = Path(f"/proc/{run.process.pid}/status").read_text()
            return int(status.partition("SigCgt:")[2].split()[0], 16) >> (signal.SIGTERM - 1) & 1

        for (name, arguments), number in itertools.product(WRITERS.items(), [signal.SIGINT, signal.SIGTERM]):
            # They are so quick that the signal may come too late.
            for _ in range(50):
                with self.case(command=name, signal=number.name):
                    run = self.start(arguments)
                    while run.process.poll() is None and not catches_signals(run):
                        pass
                    run.process.send_signal(number)
                    if run.end().code != 0:
                        self.assert_ends(run, 75, "stopped by a signal")
                if run.code != 0:
                    break
            self.assertNotEqual(run.code, 0, name)

    def test_a_rank_that_is_killed(self):
        for victim, (name, arguments) in enumerate(ENDLESS.items()):
            with self.case(command=name):
                run = self.under_way(arguments, 2)
                os.kill(run.ranks()[victim % 2], signal.SIGKILL)
                # Open MPI adds 128 to the signal, and MPICH does not.
                self.assertEqual(run.end().code % 128, signal.SIGKILL, run.err)
                self.assertIn("signal 9", run.out + run.err)
                self.assertEqual([name for name in self.new_files() if not name.startswith(".")], [])
                self.assertEqual(self.start(JOBS[name]).end().code, 0)
                self.assertEqual(self.new_files(), ["new.h5"])

    def test_the_loser_of_two_runs_to_one_result_is_told_so(self):
        for ranks in [1, 2]:
            with self.case(ranks=ranks):
                loser = self.under_way(ENDLESS["stereo"], ranks)
                # Once it holds something, all ranks have opened it.
                loser.wait_until(lambda: any(path.stat().st_size for path in self.out.glob(".*.partial")))
                with loser.held():
                    self.assertEqual(self.start(JOBS["unmix"]).end().code, 0)
                    written = (self.out / "new.h5").read_bytes()
                self.assert_ends(loser, 1, "new.h5: another run wrote it", ("new.h5",))
                self.assertTrue((self.out / "new.h5").read_bytes() == written)

    def test_a_run_leaves_the_files_of_one_that_started_after_it(self):
        with self.case():
            winner = self.under_way(ENDLESS["stereo"])
            with winner.held():
                own = self.new_files()
                loser = self.start(ENDLESS["stereo"])
                loser.wait_until(lambda: self.new_files() != own)
                loser.signal(signal.SIGSTOP)
                later = sorted(set(self.new_files()) - set(own))
            self.assertEqual(winner.end().code, 0, winner.err)
            self.assertLessEqual({*later, "new.h5"}, set(self.new_files()))
            loser.signal(signal.SIGCONT)
            self.assert_ends(loser, 1, "new.h5: another run wrote it", ("new.h5",))


class Memory(WithWorkloads):
    def test_too_little_is_refused(self):
        for name, arguments, ranks in on_one_rank_and_two(JOBS):
            with self.case(command=name, ranks=ranks):
                self.assert_ends(self.start([*arguments, "--memory", "1K"], ranks), 2, "--memory")


class Gpu(WithWorkloads):
    def setUp(self):
        with self.case():
            summary = json.loads(self.start([*JOBS["unmix"], "--json"]).end().out)
        if summary["backend"] != "cuda":
            self.skipTest("needs the CUDA build")
        self.cuda = ctypes.CDLL("libcuda.so.1")
        context = ctypes.c_void_p()
        self.driver("cuInit", 0)
        self.driver("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.addCleanup(self.driver, "cuDevicePrimaryCtxRelease_v2", 0)
        self.driver("cuCtxSetCurrent", context)

    def driver(self, function, *arguments):
        self.assertEqual(getattr(self.cuda, function)(*arguments), 0, function)

    def take_all_but(self, mebibytes):
        free, total, taken = ctypes.c_size_t(), ctypes.c_size_t(), ctypes.c_uint64()
        self.driver("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
        if free.value > mebibytes << 20:
            self.driver("cuMemAlloc_v2", ctypes.byref(taken), ctypes.c_size_t(free.value - (mebibytes << 20)))

    def test_too_little_free_memory(self):
        """A context, cuBLAS and the buffers each need some, so a run may fall short at any of them."""
        for free_mebibytes in [1000, 800, 700, 600, 550, 500, 400, 64]:
            self.take_all_but(free_mebibytes)
            for name, arguments in JOBS.items():
                with self.case(command=name, free_mebibytes=free_mebibytes):
                    run = self.start(arguments).end()
                    if run.code != 0 or free_mebibytes == 64:
                        self.assert_ends(run, 1, "GPU")
                        self.assertIn("memory", run.err)


if __name__ == "__main__":
    unittest.main(defaultTest=os.environ.get("FAULTS"))
