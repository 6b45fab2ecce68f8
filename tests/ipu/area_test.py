"""`--set` changes any key of a core, and whatever it adds costs area."""

import unittest

from runs import ROOT, InFolder

CORE = ROOT / "configs/ipu/chosen.toml"
CHOSEN = 68 + 2 * 22.75 + 2 * 0.32
EIGHT_SLOTS = 'slots=[["alu", "vmem"], ["alu", "shuffle"], ["alu", "bamem"]' + 5 * ', ["alu"]' + "]"


class Area(InFolder):
    def setUp(self):
        super().setUp()
        (self.folder / "flat.pgm").write_bytes(b"P5 64 8 255\n" + bytes(512))
        self.words = ["ipu", "flat.pgm", "flat.pgm", "--core", CORE, "-o", "run.h5", "--overwrite"]

    def run_with(self, *settings):
        return self.succeed(*self.words, *(word for setting in settings for word in ["--set", setting]))

    def test_slots_registers_and_memories_have_their_assumed_prices(self):
        for settings, added in [
            ([], 0),
            (["area.vmem_percent=60"], 0),
            ([EIGHT_SLOTS], 5 * (3 + 5 + 24 * 0.2)),
            (["registers=128"], 5 * 104 * 0.2),
            (["registers=128", "area.register_percent=0.1"], 5 * 104 * 0.1),
            (["units.vmem.vectors=8192"], 3 * 45),
            (["units.bamem.vectors=1024"], -34),
        ]:
            summary = self.run_with(*settings)
            self.assertAlmostEqual(summary["area_percent"], CHOSEN + added, msg=settings)
            self.assertAlmostEqual(summary["assumed_area_percent"], added, msg=settings)

    def test_a_faster_unit_has_no_area_until_it_is_priced(self):
        faster = self.run_with("units.accelerator.interval=21")
        self.assertLess(faster["cycles"], self.run_with()["cycles"])
        self.assertIsNone(faster["area_percent"])
        self.assertIn("units.accelerator.area_percent", faster["warnings"][0])
        self.assertIn("area unknown", self.call(*self.words, "--set", "units.alu.latency=1").stdout)
        priced = self.run_with("units.accelerator.interval=21", "units.accelerator.area_percent=40")
        self.assertAlmostEqual(priced["area_percent"], CHOSEN + 2 * (40 - 22.75))

    def test_a_word_needs_no_quotes_and_a_mistake_is_named(self):
        self.assertEqual(self.run_with("variant=no-bamem-writes")["variant"], "no-bamem-writes")
        self.assertIn("did you mean 'registers'", self.refusal(*self.words, "--set", "regsters=8"))
        self.assertIn("not valid TOML", self.refusal(*self.words, "--set", "slots=[[alu]]"))
        self.assertIn("its own flag", self.refusal(*self.words, "--set", "accelerators=1", "--accelerators", 3))

    def test_a_sweep_of_settings_leaves_what_gains_nothing_off_the_front(self):
        (self.folder / "pair.csv").write_text("left,right\nflat.pgm,flat.pgm\n")
        (self.folder / "sweep.toml").write_text(
            f"""job = "ipu"\ninputs = "pair.csv"\noutput = "results"\n[parameters]\ncore = "{CORE}"\n[sweep]
            set = ["registers=128", "registers=24", ["accelerators=3", "units.vmem.vectors=1024"], "accelerators=1"]
            [select]\nminimise = ["area_percent", "cycles"]"""
        )
        front = [point["setting"]["set"] for point in self.succeed("run", "sweep.toml")["best"]["pareto"]]
        self.assertEqual(front, [["accelerators=1"], ["accelerators=3", "units.vmem.vectors=1024"]])


if __name__ == "__main__":
    unittest.main()
