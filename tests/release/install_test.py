"""What `cmake --install` gives, after the tree is moved."""

import json
import os
import subprocess
import unittest
from pathlib import Path

from links import broken_links
from runs import ROOT, InFolder

BUILD = Path(os.environ["TESSERA_PROGRAM"]).parent


class MovedTree(InFolder):
    def setUp(self):
        super().setUp()
        self.output_of(os.environ["CMAKE"], "--install", BUILD, "--prefix", self.folder / "first")
        self.tree = (self.folder / "first").rename(self.folder / "another place")
        self.program = self.tree / "bin/tessera"

    def output_of(self, *command, code=0):
        finished = subprocess.run(list(map(str, command)), cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(finished.returncode, code, finished.stderr)
        return finished.stdout if code == 0 else finished.stderr

    def doctor(self):
        return json.loads(self.output_of(self.program, "doctor", "--json"))

    def test_nothing_loads_from_the_checkout(self):
        for binary in (self.tree / "lib/tessera").glob("tessera*"):
            libraries = self.output_of("ldd", binary) + self.output_of("readelf", "-d", binary)
            for unwanted in ("not found", f"{ROOT}/", f"{BUILD}/", f"{(ROOT / '.deps').resolve()}/"):
                self.assertNotIn(unwanted, libraries)
        built = sorted(module.stem.removeprefix("tessera-") for module in BUILD.glob("tessera-*.so"))
        self.assertEqual(self.doctor()["build"]["modules"], built)

    def test_an_example_campaign_runs(self):
        scenes = self.tree / "share/tessera/configs/scenes.toml"
        scenes.write_text(scenes.read_text().replace("512", "16").replace("614", "16"))
        self.output_of(self.program, "run", scenes)
        self.assertIn("4 done", self.output_of(self.program, "run", scenes.with_name("archive.toml")))
        for name in ("tessera/profiles/gpu-node.toml", "tessera/configs/mcu/sensortile.toml", "man/man1/tessera.1"):
            self.assertTrue((self.tree / "share" / name).is_file(), name)

    def test_the_manual_is_whole(self):
        manual = self.tree / "share/doc/tessera"
        self.assertTrue((manual / "docs/tutorials/scene.png").is_file())
        self.assertEqual(broken_links(manual), [])

    def test_a_module_that_is_absent_or_broken_is_named(self):
        module = self.tree / "lib/tessera/tessera-video.so"
        (self.folder / "drive.mkv").write_bytes(b"\x1a\x45\xdf\xa3" + bytes(100))
        module.unlink(missing_ok=True)
        self.assertIn("no video module", self.output_of(self.program, "info", "drive.mkv", code=2))
        module.write_text("damaged")
        self.assertIn("video module does not load", self.output_of(self.program, "info", "drive.mkv", code=2))
        self.assertIn("broken_module", [finding["name"] for finding in self.doctor()["findings"]])

    def test_the_shell_completes_commands_flags_and_words(self):
        script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
            _tessera tessera "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}" """
        completion = self.tree / "share/bash-completion/completions/tessera"
        for typed, offered in [
            ("fal", "falls falls-train"),
            ("unmix a.hdr --constr", "--constraint"),
            ("unmix --constraint n", "nnls"),
            ("unmix sce", ""),
        ]:
            self.assertEqual(
                self.output_of("bash", "-c", script, completion, "tessera", *typed.split()).strip(), offered
            )


if __name__ == "__main__":
    unittest.main()
