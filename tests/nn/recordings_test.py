"""`falls` gives one answer however the sensor is worn, and however a logger saved its table."""

import os
import subprocess
import sys
import tarfile
import unittest
from datetime import UTC, datetime, timedelta, timezone
from itertools import permutations, product
from unittest import mock

import numpy as np
from runs import DATA, needs_data
from scipy.spatial.transform import Rotation
from wearers import STANDARD_GRAVITY, TIMES, WithFallModel, table, wearer

FALL = wearer(99)[0]


def clock(start, form, times=TIMES):
    return [form(start + timedelta(seconds=float(time))) for time in times]


class Events(WithFallModel):
    def test_no_rotation_or_mirroring_changes_the_answer(self):
        exchanges = [
            np.eye(3)[list(axes)] * signs for axes in permutations(range(3)) for signs in product([1, -1], repeat=3)
        ]
        turns = [*exchanges, *Rotation.random(8, random_state=1).as_matrix()]
        for number, turn in enumerate(turns):
            self.write(f"worn/{number}.csv", FALL @ turn)
        found = self.find("worn")
        self.assertEqual(found["warnings"], [])
        self.assertEqual(list(found["events/recording"]), list(range(len(turns))))
        for name in ["windows/probability", "events/start", "events/end"]:
            values = found[name].reshape(len(turns), -1)
            self.assertLess(np.abs(values - values[0]).max(), 1e-4, name)
        self.assertTrue(found["events/start"][0] <= 5 and 5.4 <= found["events/end"][0] < 6)

    def test_a_likely_fall_needs_an_impact_another_posture_and_stillness(self):
        for name, signal, flags in [
            ("jump.csv", wearer(98, degrees=10)[0], ["--posture-change", 5]),
            ("runs-on.csv", wearer(98, restless=True)[0], ["--stillness", 1]),
        ]:
            found = self.find(self.write(name, signal))
            self.assertEqual((found["events"], found["dismissed_events"] > 0), (0, True), name)
            self.assertGreater(self.find(name, *flags)["events"], 0, name)
            self.assertGreater(self.find(name, "--posture-change", 0)["events"], 0, name)
        lies_down = [self.write("bed.csv", wearer(98, impact=False)[0]), "--threshold", 0]
        self.assertEqual(self.find(*lies_down)["events"], 0)
        self.assertEqual(self.find(*lies_down, "--impact", 0)["events"], 1)
        self.assertEqual(self.find(self.write("broke.csv", FALL[:580]))["events"], 1)

    def test_a_model_of_the_sensors_axes_is_warned_of(self):
        self.succeed("falls-train", "wearers", "--frame", "sensor", "--epochs", 1, "-o", "model.h5", "--overwrite")
        self.assertIn("worn as it was in training", self.find(self.write("one.csv", FALL))["warnings"][0])


class Tables(WithFallModel):
    def setUp(self):
        super().setUp()
        self.expected = self.find(self.write("clean.csv", FALL))["windows/probability"]

    def read(self, text, *flags):
        (self.folder / "one.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return self.find("one.csv", *flags)

    def check(self, text, *flags, warning=None):
        with self.subTest(text[:90]):
            found = self.read(text, *flags)
            np.testing.assert_allclose(found["windows/probability"], self.expected, atol=1e-4)
            self.assertEqual([warning in own for own in found["warnings"]], [True] if warning else [])

    def refused(self, text):
        (self.folder / "bad.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return self.refusal("falls", "bad.csv", "--model", "model.h5", "-o", "bad.h5")

    def test_the_unit_comes_from_gravity_where_the_heading_is_silent(self):
        nanoseconds = [str(1700000000000000000 + 10000000 * i) for i in range(len(TIMES))]
        self.check(table("time,seconds_elapsed,z,y,x", nanoseconds, TIMES, *(STANDARD_GRAVITY * FALL.T[::-1])))
        for unit in [256, 1000, 16384]:
            self.check(table("time,x,y,z", TIMES, *(unit * FALL.T)), warning=f"1 g is taken as {unit};")
        self.assertIn("reads as 9.8", self.refused(table("t,x (g),y (g),z (g)", TIMES, *(STANDARD_GRAVITY * FALL.T))))
        self.assertIn("--units-per-g", self.refused(table("time,x,y,z", TIMES, *(40 * FALL.T))))

    def test_columns_with_gravity_are_preferred(self):
        gravity = wearer(0, impact=False)[0]
        linear, field = (FALL - gravity).T, 45 * gravity.T
        self.check(table("time,gFx,gFy,gFz,ax,ay,az", TIMES, *FALL.T, *(STANDARD_GRAVITY * linear)))
        self.check(table("time,ax,ay,az,Bx,By,Bz,x,y,z", TIMES, *linear, *field, *FALL.T))
        ios = [f"{name}.{axis}" for name in ["gravity", "rotationRate", "userAcceleration"] for axis in "xyz"]
        self.check(table(",".join(["time", *ios]), TIMES, *gravity.T, *field, *linear))
        self.assertIn("holds no steady gravity", self.refused(table("time,ax,ay,az", TIMES, *linear)))
        two = table("time,acc1_x,acc1_y,acc1_z,acc2_x,acc2_y,acc2_z", TIMES, *FALL.T, *FALL.T)
        self.assertIn("give --columns", self.refused(two))

    def test_no_other_sensor_stands_in_for_the_accelerometer(self):
        angle = np.pi / 2 * np.clip((TIMES - 5) / 0.4, 0, 1)
        down = np.array([0 * angle, -np.cos(angle), np.sin(angle)])
        linear = STANDARD_GRAVITY * (FALL.T - down)
        field = down[[1, 2, 0]] + np.random.default_rng(0).normal(0, 0.01, down.shape)
        for headings, columns in {
            "ax,ay,az,qw,qx,qy,qz": [*linear, 0 * TIMES + 0.3, *(0.95 * field)],
            "ax,ay,az,mx,my,mz": [*linear, *field],
            "ax,ay,az,hx,hy,hz": [*linear, *field],
            "ax,ay,az,gx,gy,gz": [*linear, *(STANDARD_GRAVITY * down)],
            "x,y,z,gx,gy,gz": [*linear, *(STANDARD_GRAVITY * down)],
            "x,y,z,m_x,m_y,m_z": [*linear, *field],
            "mx,my,mz": field,
            "gravity_x,gravity_y,gravity_z": STANDARD_GRAVITY * down,
        }.items():
            with self.subTest(headings):
                self.assertIn("--columns", self.refused(table(f"time,{headings}", TIMES, *columns)))
        self.check(table("time,mx,my,mz,x,y,z", TIMES, *field, *FALL.T))
        self.check(table("time,mx,my,mz", TIMES, *FALL.T), "--columns", "mx", "my", "mz")

    def test_clocks_and_dates_pass_midnight_and_the_end_of_a_month(self):
        start = datetime(2024, 2, 29, 23, 59, 55, tzinfo=UTC)
        formats = ["%H:%M:%S.%f", "%Y-%m-%dT%H:%M:%S.%fZ", "%Y/%m/%d %H:%M:%S.%f", "%d.%m.%Y %H:%M:%S,%f"]
        formats += ["%m/%d/%y %I:%M:%S.%f %p", "%d-%b-%Y %H:%M:%S.%f", "%a %b %d %H:%M:%S.%f CET %Y"]
        formats += ["%Y%m%dT%H%M%S.%f", "%Y%m%d%H%M%S.%f"]
        forms = [lambda time, own=own: time.strftime(own) for own in formats]
        forms.append(lambda time: f"{time:%H:%M:%S}:{time.microsecond // 1000:03}")
        forms.append(lambda time: f"{time:%H:%M:%S}:{time.microsecond // 1000}")
        # Summer time ends, and the clock goes back.
        forms.append(lambda time: time.astimezone(timezone(timedelta(hours=2 if time.day == 29 else 1))).isoformat())
        for form in forms:
            self.check(table("time;x;y;z", clock(start, form), *FALL.T, separator=";"))
        dates = clock(start, lambda time: f"{time:%d/%m/%Y}")
        self.check(table("Date,Time,x,y,z", dates, clock(start, forms[0]), *FALL.T))

    def test_a_gap_is_named_and_moves_what_follows_it(self):
        start = datetime(2024, 3, 1, 12)
        late = np.arange(len(TIMES)) >= 200
        forms = {60: None, 86400: "%Y-%m-%d %H:%M:%S.%f", 86460: "%m/%d/%Y %H:%M:%S.%f", 50000: "%H:%M:%S.%f"}
        on_time = self.find("clean.csv")["events/start"]
        for gap, form in forms.items():
            times = TIMES + gap * late
            if form:
                times = clock(
                    start if "%d" in form else start.replace(hour=1), lambda time, form=form: time.strftime(form), times
                )
            found = self.read(table("time,x,y,z", times, *FALL.T))
            self.assertEqual((found["gaps"], found["gap_seconds"]), (1, gap))
            self.assertIn(f"{gap}.00 s from 2.00 s", found["warnings"][0])
            np.testing.assert_allclose(found["events/start"], on_time + gap)

    def test_first_rows_without_values_are_a_gap_and_no_headings(self):
        times = clock(datetime(2024, 3, 1), lambda time: f"{time:%H:%M:%S.%f}")
        columns = [["", "", "NA", *axis[3:]] for axis in FALL.T]
        found = self.read(table("time,x,y,z", times, *columns))
        self.assertIn("0.03 s from 0.00 s", found["warnings"][0])
        np.testing.assert_allclose(found["windows/probability"][1:], self.expected[1:], atol=1e-4)

    def test_times_that_cannot_be_trusted_are_refused_with_their_line(self):
        for second, cause in [
            ("2024-02-30 12:00:00.01", "cannot read the date"),
            ("2024-02-27 12:00:00.01", "its time is earlier"),
            ("2024-02-28 12:00:00.01 CEST", "its time zone"),
            ("0.01", "'0.01' is not a time"),
        ]:
            text = f"time,x,y,z\n2024-02-28 12:00:00.00,0,1,0\n\n{second},0,1,0\n"
            self.assertIn(f"line 4: {cause}", self.refused(text))

    def test_a_quoted_line_break_loses_no_row(self):
        def with_notes(notes):
            return table('time,x,y,z,"note\n(free text)"', TIMES, *FALL.T, [notes.get(i, "") for i in range(1000)])

        self.check(with_notes({0: '"on the belt,\r\nleft"', 500: '"says ""ouch""\n# 1, 2"', 750: '5" step'}))
        self.assertIn("line 6: column 2", self.refused(with_notes({0: '"a\nb"'}).replace("\n0.02,", "\n0.02,x")))
        for notes in [{0: '"open'}, {3: '"', 4: '"'}, {3: '"one', 9: '"two'}]:
            self.assertRegex(self.refused(with_notes(notes)), f"line {min(notes) + 3}: .*quotation mark")

    def test_windows_1252_is_refused_only_in_a_field_that_is_used(self):
        units = table("Logger\nt,x,y,z\ns,m/s²,m/s²,m/s²", TIMES, *(STANDARD_GRAVITY * FALL.T))
        self.check(units)
        self.assertRegex(self.refused(units.encode("cp1252")), "line 3: .* is not UTF-8")
        self.assertRegex(self.refused(table("t (µs),x,y,z", 1e6 * TIMES, *FALL.T).encode("cp1252")), "line 1: .*UTF-8")
        self.check(table("Müller's walk\ntime,x,y,z,T (°C)", TIMES, *FALL.T, ["été"] * 1000).encode("cp1252"))


class LongRecordings(WithFallModel):
    """A text is read 4 MiB or 65,536 lines at a time, and a small --memory makes the excerpts short."""

    REPEATS = 60

    def setUp(self):
        # Each thread's workspace comes out of --memory.
        self.enterContext(mock.patch.dict(os.environ, OMP_NUM_THREADS="1"))
        super().setUp()

    def long_table(self, times, headings="time,x,y,z,label,note"):
        signal, labels = wearer(99)
        columns = [np.tile(column, self.REPEATS) for column in [*(STANDARD_GRAVITY * signal.T), labels]]
        return table(headings, times, *columns, ['"a note of two lines,\n' + 100 * "." + '"'] * len(times))

    def test_pieces_and_excerpts_leave_no_seam(self):
        seconds = np.arange(self.REPEATS * len(TIMES)) / 100
        whole = self.find(self.write("one.csv", FALL))["windows/probability"]
        # The second of the three pieces passes midnight, and the first shows only one date.
        for form in ["%H:%M:%S.%f", "%d/%m/%Y %H:%M:%S.%f"]:
            times = clock(datetime(2024, 2, 1, 23, 54), lambda time, form=form: time.strftime(form), seconds)
            (self.folder / "long.csv").write_text(self.long_table(times))
            self.assertGreater((self.folder / "long.csv").stat().st_size, 8 << 20)
            found = self.find("long.csv", "--labels", ".", "--memory", "20M")
            self.assertEqual((found["warnings"], found["falls"], found["falls_caught"]), ([], 60, 60))
            np.testing.assert_allclose(found["windows/start"], np.arange(found["windows"]) / 4)
            for first in range(0, found["windows"], 40):
                np.testing.assert_allclose(found["windows/probability"][first : first + len(whole)], whole, atol=1e-4)

    def test_the_length_of_excerpts_changes_nothing(self):
        times = np.concatenate([TIMES + 10 * i + 900 * (i // 2) for i in range(8)])
        signal, labels = wearer(99)
        (self.folder / "gaps.csv").write_text(
            table("time,x,y,z,label", times, *np.tile(signal.T, 8), np.tile(labels, 8))
        )
        short, long = (self.find("gaps.csv", "--labels", ".", "--stride", 7, "--memory", size) for size in ["2M", "1G"])
        self.assertEqual((short["gaps"], short["gap_seconds"], short["falls_caught"]), (3, 2700, 8))
        for name in [*(own for own in long if "/" in own), "warnings", "confusion", "dismissed_events"]:
            np.testing.assert_array_equal(short[name], long[name], name)

    def test_a_sensor_may_answer_after_the_first_piece(self):
        silence = "".join(f"{row / 100},,,\n" for row in range(70_000))
        headings, samples = table("time,x,y,z", 700 + TIMES, *FALL.T).split("\n", 1)
        (self.folder / "late.csv").write_text(f"{headings}\n{silence}{samples}")
        late, alone = self.find("late.csv"), self.find(self.write("one.csv", FALL))
        self.assertEqual(len(alone["events/start"]), 1)
        np.testing.assert_allclose(late["events/start"], 700 + alone["events/start"], atol=0.25)

    def test_a_late_fault_is_named_by_its_line(self):
        text = self.long_table(np.arange(self.REPEATS * len(TIMES)) / 100)
        (self.folder / "bad.csv").write_text(text.replace("\n590,", "\n590,x"))
        refusal = self.refusal("falls", "bad.csv", "--model", "model.h5", "-o", "bad.h5")
        self.assertIn(f"line {2 + 2 * 59000}: column 2", refusal)

    def write_labelled(self, name, rows, labels):
        for folder, lines in [("logs", ["x,y,z", *rows]), ("labels", labels)]:
            (self.folder / folder).mkdir(exist_ok=True)
            (self.folder / folder / name).write_text("\n".join([*lines, ""]))

    def test_a_skipped_recording_leaves_nothing_whatever_the_memory(self):
        # Each ten seconds have a fall and a gap, and the unit draws a warning.
        rows = [",".join(f"{value:.3f}" for value in sample) for sample in 256 * FALL]
        rows[10] = "NA,NA,NA"
        labels = [str(label) for label in wearer(99)[1]]
        self.write_labelled("b.csv", rows, labels)
        self.write_labelled("d.csv", 140 * rows, 140 * labels)
        flags = ["logs", "--labels", "labels", "--rate", 100, "--stride", 100]
        expected = self.find(*flags)
        self.assertEqual((expected["falls"], expected["falls_caught"], expected["gaps"]), (141, 141, 141))
        expected["windows/recording"] = 2 * expected["windows/recording"] + 1
        expected["events/recording"] = 2 * expected["events/recording"] + 1

        self.write_labelled("a.csv", 330 * rows, [*labels[:-1], "2"])
        self.write_labelled("c.csv", [*300 * rows, "0,x,0", *rows[1:]], 301 * labels)
        self.write_labelled("e.csv", 150 * rows, [*149 * labels, "3", *labels[1:]])
        figures = ["windows", "events", "dismissed_events", "gaps", "gap_seconds", "input_bytes", "confusion"]
        figures += ["falls", "falls_caught", "false_events", "false_alarms_per_hour"]
        causes = ["has 1000 labels", "line 300002: column 2", "line 149001: '3' is not a label"]
        for memory in ["auto", "24M"]:
            found = self.find(*flags, "--memory", memory, code=3)
            for name in [*figures, *(own for own in expected if "/" in own)]:
                np.testing.assert_array_equal(found[name], expected[name], f"{name} with {memory}")
            for warning, cause in zip(found["warnings"][:3], causes, strict=True):
                self.assertIn(cause, warning)
            self.assertEqual(found["warnings"][3:], expected["warnings"])

    @unittest.skipIf("ASAN_OPTIONS" in os.environ, "the sanitizer holds on to freed memory")
    def test_short_rows_and_their_labels_keep_within_the_memory(self):
        # A child of this process would start with its peak.
        script = "import resource as r, subprocess, sys; subprocess.check_output(sys.argv[1:]); "
        script += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"

        def peak_kib(rows):
            self.write_labelled("one.csv", rows * ["0,1,0"], rows * ["0"])
            command = [sys.executable, "-c", script, os.environ["TESSERA_PROGRAM"], "falls", "logs", "--overwrite"]
            command += ["--labels", "labels", "--rate", "100", "--stride", "500", "--memory", "24M"]
            return int(subprocess.check_output([*command, "--model", "model.h5", "-o", "one.h5"], cwd=self.folder))

        self.assertLess(peak_kib(2_100_000) - peak_kib(1000), 24 << 10)

    def test_gravity_is_sought_beyond_a_long_silence(self):
        signal = np.vstack([np.zeros((45_000, 3)), STANDARD_GRAVITY * FALL])
        notes = [100 * "."] * len(signal)
        (self.folder / "late.csv").write_text(table("time,x,y,z,note", np.arange(len(signal)) / 100, *signal.T, notes))
        whole = self.find(self.write("one.csv", FALL))["windows/probability"]
        np.testing.assert_allclose(self.find("late.csv")["windows/probability"][-len(whole) :], whole, atol=1e-4)

    @needs_data
    def test_every_few_seconds_of_hard_jogging_show_gravity(self):
        with tarfile.open(DATA / "falls/jogging.tar.xz") as archive:
            jogs = [archive.extractfile(one).readlines() for one in archive if one.isfile() and "dataset" in one.name]
        (self.folder / "clips").mkdir()
        for number, lines in enumerate(jogs):
            for first, rows in product(range(0, 20_000, 5000), [600, 3000]):
                (self.folder / f"clips/{number}-{first}-{rows}.txt").write_bytes(b"".join(lines[first : first + rows]))
        found = self.find("clips")
        self.assertEqual((found["recordings"], found["failed_items"], found["warnings"]), (21 * 8, 0, []))


if __name__ == "__main__":
    unittest.main()
