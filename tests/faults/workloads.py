"""A small run of each kind of command, and the means to get in its way."""

import contextlib
import math
import os
import random
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from runs import MPIRUN, ROOT

PROGRAM = os.environ["TESSERA_PROGRAM"]
# A limit on the size of files would also hit the one through which ranks share memory.
BY_SOCKETS = ["OMPI_MCA_btl=self,tcp", "OMPI_MCA_btl_tcp_if_include=lo"]
BY_SOCKETS += ["MPIR_CVAR_NOLOCAL=1", "UCX_TLS=self,tcp", "UCX_NET_DEVICES=lo", "FI_PROVIDER=tcp", "FI_TCP_IFACE=lo"]
# MPICH makes that file even so, and at least 12,864 bytes long.
BY_SOCKETS += ["MPIR_CVAR_CH4_SHM_POSIX_IQUEUE_NUM_CELLS=2", "MPIR_CVAR_CH4_SHM_POSIX_IQUEUE_CELL_SIZE=1024"]
HANG_SECONDS = 120
# Limits on open files. CUDA needs the last.
FILE_LIMITS = [*range(4, 20), 128]
starves_of_files = unittest.skipIf("UBSAN_OPTIONS" in os.environ, "UBSan needs a pipe of its own to check a pointer")
# HDF5 never frees a file that it could not close.
HDF5_LEAKS = ["env", f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:detect_leaks=0"]

MODEL = ["--model", "in/model.xml"]
TRAINING = ["falls-train", "in/wearers", "--units", 8, "--window", 40, "--batch", 24]
JOBS = {
    "unmix": ["unmix", "in/scene.hdr", "--endmembers", 4, "-o", "out/new.h5"],
    "stereo": ["stereo", "in/few", "in/few", "--disparities", 16, "-o", "out/new.h5"],
    "detect": ["detect", "in/few", *MODEL, "-o", "out/new.h5"],
    "training": [*TRAINING, "--epochs", 1, "-o", "out/new.h5"],
}
WRITERS = {
    "synth": ["synth", "--lines", 40, "--samples", 40, "-o", "out/new.hdr"],
    "export ENVI": ["export", "out/old.h5", "-o", "out/new.hdr"],
    "export GeoTIFF": ["export", "out/old.h5", "-o", "out/new.tif"],
    "report": ["report", "out/old.h5", "-o", "out/new.html"],
}
# These outlast any test. The cube does not fit into the memory, and so is read over and over.
ENDLESS = {
    "unmix": [*JOBS["unmix"], "--repeat", 5000, "--memory", "2M", "--gpu-memory", "2M"],
    "stereo": ["stereo", "in/many", "in/many", "--disparities", 16, "--memory", "8M", "-o", "out/new.h5"],
    "detect": ["detect", "in/many", *MODEL, "-o", "out/new.h5"],
    "training": [*TRAINING, "--epochs", 100000, "--checkpoint-seconds", 0.01, "-o", "out/new.h5"],
}


def make_inputs(folder):
    noise = random.Random(1)
    for name in ["in/few", "in/many", "in/wearers", "out"]:
        (folder / name).mkdir(parents=True)
    for frame in range(4):
        (folder / f"in/few/{frame}.pgm").write_bytes(b"P5 96 64 255\n" + noise.randbytes(96 * 64))
        rows = [
            f"{i / 100},{noise.gauss(0, 0.05) + (i // 100 == 3) * math.sin(i)},1,0,{max(0, i // 100 - 1) % 3}\n"
            for i in range(600)
        ]
        (folder / f"in/wearers/{frame}.csv").write_text("time,ax,ay,az,label\n" + "".join(rows))
    for frame in range(5000):
        os.link(folder / "in/few/0.pgm", folder / f"in/many/{frame}.pgm")
    shutil.copy(ROOT / "tests/fuzz/seeds/opencv_dpm/one-part", folder / "in/model.xml")
    scene = ["synth", "--lines", 400, "--samples", 128, "--bands", 32, "--materials", 4, "-o", "in/scene.hdr"]
    for arguments in [scene, [*JOBS["unmix"][:-1], "out/old.h5"]]:
        subprocess.run([PROGRAM, *map(str, arguments)], cwd=folder, check=True, capture_output=True)


def bound_by_permissions():
    """What goes before a command so that even root is kept out of a read-only folder."""
    return ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []


def wait_until(holds):
    deadline = time.monotonic() + HANG_SECONDS
    while not holds():
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.003)


def children_of(process):
    return sorted(map(int, Path(f"/proc/{process}/task/{process}/children").read_text().split()))


class Run:
    def __init__(self, folder, arguments, ranks, before, mpi_variables):
        launcher = ["env", *mpi_variables, *MPIRUN, "-n", ranks] if ranks > 1 else []
        command = map(str, [*launcher, *before, PROGRAM, *arguments])
        self.rank_count = ranks
        self.process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def ranks(self):
        """Their process ids."""
        if self.rank_count == 1:
            return [self.process.pid]
        found = children_of(self.process.pid)
        # MPICH puts a proxy between mpirun and the ranks.
        with contextlib.suppress(FileNotFoundError):
            if found and Path(f"/proc/{found[0]}/comm").read_text().startswith("hydra"):
                return children_of(found[0])
        return found

    def signal(self, number):
        for rank in self.ranks():
            os.kill(rank, number)

    def wait_until(self, holds):
        wait_until(lambda: holds() or self.process.poll() is not None)
        assert self.process.poll() is None, f"it ended too soon: {self.end().err}"

    def wait_until_it_works_on(self, path):
        def uses_it(rank):
            with contextlib.suppress(FileNotFoundError):
                held = [os.readlink(link) for link in Path(f"/proc/{rank}/fd").iterdir()]
                return str(path) in held or str(path) in Path(f"/proc/{rank}/maps").read_text()

        def ticks():
            fields = Path(f"/proc/{self.ranks()[-1]}/stat").read_text().rpartition(")")[2].split()
            return int(fields[11]) + int(fields[12])

        self.wait_until(lambda: [uses_it(rank) for rank in self.ranks()] == [True] * self.rank_count)
        opened = ticks()
        self.wait_until(lambda: ticks() > opened + 10)

    @contextlib.contextmanager
    def held(self):
        self.signal(signal.SIGSTOP)
        yield
        self.signal(signal.SIGCONT)

    def end(self):
        if hasattr(self, "code"):
            return self
        self.out, self.err = self.process.communicate(timeout=HANG_SECONDS)
        self.code = self.process.returncode
        return self

    def abandon(self):
        if self.process.poll() is None:
            self.signal(signal.SIGKILL)
            self.end()


class WithWorkloads(unittest.TestCase):
    """`in/` holds the inputs, and `out/` one finished result."""

    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.out = cls.folder / "out"
        make_inputs(cls.folder)
        cls.finished = (cls.out / "old.h5").read_bytes()

    def start(self, arguments, ranks=1, before=(), mpi_variables=()):
        run = Run(self.folder, arguments, ranks, before, mpi_variables)
        self.addCleanup(run.abandon)
        return run

    def under_way(self, arguments, ranks=1):
        """Returns once the run has begun to write. unmix first reads its whole cube, and is caught at that."""
        run = self.start(arguments, ranks)
        if arguments[0] == "unmix":
            run.wait_until_it_works_on(self.folder / "in/scene.img")
        else:
            run.wait_until(lambda: any("-probe-" not in name for name in self.new_files()))
        return run

    def new_files(self):
        return sorted(set(os.listdir(self.out)) - {"old.h5"})

    @contextlib.contextmanager
    def case(self, **labels):
        """Whatever happens in it, the finished result must stay as it is."""
        for name in self.new_files():
            (shutil.rmtree if (self.out / name).is_dir() else os.unlink)(self.out / name)
        with self.subTest(**labels):
            yield
            self.assertTrue((self.out / "old.h5").read_bytes() == self.finished, "a finished result was changed")

    def assert_ends(self, run, code, message, leaves=()):
        """With one message, and nothing new in `out/` but what `leaves` allows."""
        run.end()
        self.assertEqual(run.code, code, run.err)
        self.assertRegex(run.err, f"tessera: .*{message}")
        self.assertEqual(run.err.count("tessera: ") - run.err.count("tessera: warning"), 1, run.err)
        self.assertEqual([name for name in self.new_files() if not name.endswith(leaves)], [])
