"""Tables of inputs, as spreadsheets save them."""

import shutil
import unittest

from campaigns import InCampaign


class InputsTables(InCampaign):
    def setUp(self):
        super().setUp()
        self.add_scenes("a", "b")
        self.write_campaign(inputs="list.csv")

    def tasks(self, text):
        (self.folder / "list.csv").write_bytes(text)
        return [task["task"] for task in self.report("plan")["tasks"]]

    def refusal_of(self, text):
        (self.folder / "list.csv").write_bytes(text)
        return self.refusal("plan", "c.toml")

    def test_totals_line_breaks_and_stray_bytes_change_no_task(self):
        clean = self.tasks(b"cube,endmembers\narchive/a.hdr,3\narchive/b.hdr,4\n")
        self.assertEqual(len(clean), 2)
        for text in [
            b"cube,endmembers\narchive/a.hdr,3\narchive/b.hdr,4\nTotal,7\n",
            b"cube;endmembers\narchive/a.hdr;3\nSubtotal;3\narchive/b.hdr;4\n;\nGRAND TOTAL:;3,5\n",
            b"# site,cube,endmembers\nnorth,archive/a.hdr,3\nsouth,archive/b.hdr,4\nTotal,,7\nCount,2,2\n",
            b'"# field\nnotes",cube,endmembers\n,archive/a.hdr,3\n,archive/b.hdr,4\n',
            b'cube,endmembers,# notes\narchive/a.hdr,3,"see the\r\nfile\r\nof May"\r\narchive/b.hdr,4,\r\n',
            b'"Scenes\nof May"\n\ncube,"# a;\nb",endmembers\narchive/a.hdr,,3\narchive/b.hdr,,4\n',
            b"Sc\xe8nes\ncube,endmembers,# m\xe9t\xe9o\narchive/a.hdr,3,ensoleill\xe9\narchive/b.hdr,4,\n",
        ]:
            self.assertEqual(self.tasks(text), clean, text)

    def test_a_file_that_is_named_total_is_a_task(self):
        shutil.copy(self.folder / "made.img", self.folder / "total")
        self.assertEqual(self.tasks(b"cube\ntotal\ntotal 2.hdr\n"), ["total", "total 2.hdr"])

    def test_a_byte_that_is_not_utf8_in_a_used_cell_is_refused_by_its_line(self):
        for text, line in [
            (b"cube,variable\narchive/a.hdr,x\narchive/b.hdr,r\xe9flectance\n", 3),
            (b"cube,mask\narchive/a.hdr,\xe9.hdr\n", 2),
            (b"cube,\xe9chelle\narchive/a.hdr,1\n", 1),
        ]:
            self.assertRegex(self.refusal_of(text), f"list.csv: line {line}: .* is not UTF-8 text")

    def test_a_point_that_may_group_thousands_is_refused(self):
        self.assertIn("line 2: scale: ", self.refusal_of(b"cube;scale\narchive/a.hdr;10.000\n"))
        tasks = self.tasks(b"cube;scale\narchive/a.hdr;0.125\narchive/b.hdr;1,125\n")
        self.assertEqual(tasks, ["archive/a.hdr (scale = 0.125)", "archive/b.hdr (scale = 1.125)"])

    def test_a_value_that_only_the_job_can_read_is_refused_by_its_line(self):
        for column in [b"window", b"exclude_wavelengths"]:
            refusal = self.refusal_of(b"cube," + column + b"\narchive/a.hdr,\narchive/b.hdr,oops\n")
            self.assertRegex(refusal, f"list.csv: line 3: {column.decode()}: [^-]")
        self.write_campaign("[parameters]\nexclude_wavelengths = 'oops'")
        self.assertIn("c.toml: line 5: exclude_wavelengths: ", self.refusal("plan", "c.toml"))
        self.write_campaign("[sweep]\nexclude_wavelengths = ['400-500', 'oops']")
        self.assertIn("c.toml: line 4: exclude_wavelengths: ", self.refusal("plan", "c.toml"))


if __name__ == "__main__":
    unittest.main()
