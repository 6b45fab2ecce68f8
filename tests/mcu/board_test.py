"""The firmware raises the host's events, and its time and battery are judged at the stride in use."""

import unittest

import numpy as np
from runs import ROOT, InFolder
from scipy.spatial.transform import Rotation
from wearers import WithFallModel, wearer

TARGET = ["--target", ROOT / "configs/mcu/sensortile.toml"]


class Events(WithFallModel):
    def test_both_firmwares_give_the_hosts(self):
        fall = wearer(1)[0] @ Rotation.random(random_state=2).as_matrix()
        gapped = fall.copy()
        gapped[620:] = np.nan
        others = [wearer(2, degrees=10), wearer(3, restless=True), wearer(4, impact=False)]
        for number, signal in enumerate([fall, fall[:580], gapped, *(signal for signal, _ in others)]):
            self.write(f"set/{number}.csv", signal[300:800])
        for firmware, weights, flags in [
            ("tuned", "ram", []),
            ("plain", "ram", []),
            ("tuned", "flash", []),
            ("tuned", "flash", ["--threshold", 0]),
        ]:
            host = self.find("set", *flags)
            self.assertEqual(list(host["events/recording"]), [0, 1, 2])
            board = self.find("set", *TARGET, "--firmware", firmware, "--weights", weights, *flags, job="mcu")
            for name in ["events/recording", "events/start", "events/end", "dismissed_events"]:
                np.testing.assert_array_equal(board[name], host[name])
            np.testing.assert_allclose(board["windows/probability"], host["windows/probability"], rtol=0, atol=1e-5)


class Figures(InFolder):
    def board(self, *flags):
        return self.succeed("mcu", *TARGET, "--units", 8, *flags, "-o", "board.h5", "--overwrite")

    def test_real_time_and_the_battery_follow_the_stride(self):
        slow = ["--set", "clock_mhz=2", "--set", "flash.wait_states=0"]
        overlapping, apart = self.board(*slow), self.board(*slow, "--stride", 100)
        seconds = apart["seconds_per_window"]
        self.assertEqual(seconds, apart["cycles_per_window"] / 2e6)
        self.assertTrue(0.25 < seconds < 1)
        self.assertEqual((overlapping["real_time"], overlapping["battery_hours_sleeping"]), (False, 20))
        self.assertTrue(apart["real_time"])
        self.assertAlmostEqual(apart["battery_hours_sleeping"], 100 / (0.5 + 4.5 * seconds))
        for stride, keeps_up in [(apart["least_stride"], True), (apart["least_stride"] - 1, False)]:
            self.assertEqual(self.board(*slow, "--stride", stride)["real_time"], keeps_up)

    def test_weights_in_flash_fit_64_kib_and_wait_for_it(self):
        small = ["mcu", *TARGET, "--set", "ram_kib=64", "-o", "board.h5"]
        self.assertIn("--weights flash", self.refusal(*small))
        flash = self.succeed(*small, "--weights", "flash")
        self.assertEqual((flash["weights_in"], flash["real_time"]), ("flash", True))
        self.assertLess(flash["ram_bytes"], 8192)
        in_ram, in_flash = (self.board("--weights", place)["cycles_per_window"] for place in ["ram", "flash"])
        self.assertGreater(in_flash, 1.1 * in_ram)

    def test_a_setting_is_checked_as_the_file_is(self):
        for setting, cause in [
            ("flash.wait_state=0", "--set: 'wait_state' is not a key of [flash]; did you mean 'wait_states'?"),
            ("refill_cycles=9", "--set: refill_cycles: 9 is above the greatest value, 3"),
            ("clock_mhz", "is not KEY=VALUE"),
            ("clock_mhz.low=2", "clock_mhz is no table"),
        ]:
            self.assertIn(cause, self.refusal("mcu", *TARGET, "--set", setting, "-o", "board.h5"))


if __name__ == "__main__":
    unittest.main()
