"""A training of landmarks that is killed, and then stopped, goes on to the same model."""

import os
import signal
import subprocess
import sys
import time
import unittest

import h5py
import numpy as np
from runs import ROOT, InFolder

sys.path.append(str(ROOT / "bench"))
from twins.faces import draw_faces

TRAINING = ["landmarks-train", "faces", "--perturbations", "4"]


class Resume(InFolder):
    def interrupt(self, how, checkpoints):
        """The exit code of a training that gets that signal once it has saved so many different states."""
        command = [os.environ["TESSERA_PROGRAM"], *TRAINING, "-o", "resumed.h5", "--checkpoint-seconds", "0", "--quiet"]
        checkpoint, sizes = self.folder / ".resumed.h5.checkpoint", set()
        with subprocess.Popen(command, cwd=self.folder) as training:
            while len(sizes) < checkpoints and training.poll() is None:
                if checkpoint.exists():
                    sizes.add(checkpoint.stat().st_size)
                time.sleep(0.01)
            training.send_signal(how)
        return training.returncode

    def test_to_the_same_model(self):
        draw_faces(self.folder / "faces", 12)
        self.assertFalse(self.succeed(*TRAINING, "-o", "whole.h5")["resumed"])
        self.assertEqual(self.interrupt(signal.SIGKILL, 3), -signal.SIGKILL)
        self.assertEqual(self.interrupt(signal.SIGTERM, 6), 75)
        self.assertTrue(self.succeed(*TRAINING, "-o", "resumed.h5")["resumed"])
        with h5py.File(self.folder / "whole.h5") as whole, h5py.File(self.folder / "resumed.h5") as resumed:
            for name in ("basis", "experts", "dictionary", "regressors", "detector", "check"):
                np.testing.assert_array_equal(resumed[name], whole[name], name)
        self.assertFalse((self.folder / ".resumed.h5.checkpoint").exists())


if __name__ == "__main__":
    unittest.main()
