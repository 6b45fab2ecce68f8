"""Jobs under mpirun on three hosts, which talk over TCP."""

import json

import numpy as np
from runs import ROOT
from teams import HERE, UNMIX, WithScene, datasets_of, main_within


class ThreeHosts(WithScene):
    def assert_equal_on_three(self, *arguments):
        self.succeed(*arguments, "-o", "alone.h5", "--overwrite")
        summary = json.loads(self.on_ranks(3, *arguments, "-o", "team.h5", "--overwrite", "--json").stdout)
        self.assertEqual(summary["ranks"], 3)
        self.assert_same("alone.h5", "team.h5")
        return datasets_of(self.folder / "team.h5")

    def write_frames(self, shift):
        """Seven textures in each of two folders."""
        textures = np.random.default_rng(1).integers(0, 256, (7, 64, 96 + shift), dtype=np.uint8)
        for side, first in [("left", 0), ("right", shift)]:
            (self.folder / side).mkdir()
            for number, texture in enumerate(textures):
                pixels = texture[:, first : first + 96].tobytes()
                (self.folder / side / f"{number}.pgm").write_bytes(b"P5 96 64 255\n" + pixels)

    def test_each_rank_has_a_host_of_its_own(self):
        ranks = json.loads(self.on_ranks(3, "doctor", "--json").stdout)["ranks"]
        self.assertEqual([rank["host"] for rank in ranks], ["node1", "node2", "node3"])

    def test_unmix(self):
        self.assert_equal_on_three(*UNMIX, "--compress")

    def test_pool(self):
        self.add_scene("other", seed=1)
        self.assert_equal_on_three("pool", "scene.hdr", "other.hdr", "--endmembers", 4)

    def test_stereo(self):
        self.write_frames(shift=5)
        disparity = self.assert_equal_on_three("stereo", "left", "right", "--disparities", 16)["disparity"]
        self.assertEqual(disparity.shape, (7, 64, 96))

    def test_detect(self):
        self.write_frames(shift=0)
        (self.folder / "model.xml").write_bytes((ROOT / "tests/fuzz/seeds/opencv_dpm/one-part").read_bytes())
        found = self.assert_equal_on_three("detect", "left", "--model", "model.xml", "--threshold", -100)
        self.assertEqual(set(found["detections/image"]), set(range(7)))

    def test_a_folder_that_one_host_cannot_see_is_refused(self):
        for folder in ["/dev/shm", "/dev/shm/on-the-first-alone"]:
            self.shell("on", "node1", "mkdir", "-p", folder)
            refused = self.on_ranks(3, *UNMIX, "-o", f"{folder}/team.h5", code=2)
            self.assertIn(f"{folder}: the host node2 does not see", refused.stderr)
            self.assertEqual(self.shell("on", "node1", "find", folder, "-name", "'*.partial'").stdout, "")

    def test_so_is_a_campaigns(self):
        self.write_campaign(tables="[sweep]\nseed = [1, 2, 3]")
        file = self.folder / "campaign.toml"
        file.write_text(file.read_text().replace("'out'", "'/dev/shm/out'"))
        self.assertIn("the host node2 does not see", self.on_ranks(3, "run", "campaign.toml", code=2).stderr)


if __name__ == "__main__":
    main_within(HERE / "with-hosts", 3)
