"""Campaigns through a Slurm of three nodes."""

from teams import HERE, UNMIX, WithScene, main_within


class ThreeNodes(WithScene):
    def nodes_of(self, job):
        return self.shell("squeue", "--noheader", "--states=all", f"--jobs={job}", "--format=%N").stdout.strip()

    def test_a_campaign_of_teams_that_span_the_nodes(self):
        self.write_campaign("ranks_per_task = 3", "[sweep]\nseed = [1, 2]\n[slurm]\nworkers = 1\nnodes = 3")
        submitted = self.report("submit", "--wait")
        self.assertEqual(self.nodes_of(submitted["jobs"][0]), "node[1-3]")
        rows = self.table("summary.csv")
        self.assertEqual([(row["status"], row["ranks"]) for row in rows], [("done", "3")] * 2)
        for row in rows:
            self.succeed(*UNMIX, "--seed", row["seed"], "-o", "alone.h5", "--overwrite")
            self.assert_same("alone.h5", self.folder / "out" / row["result"])

    def test_a_scaling_study_over_nodes(self):
        self.write_campaign(tables="[scaling]\nnodes = [1, 3]\nranks_per_node = 1\nrepeats = 1")
        jobs = self.report("submit", "--wait")["jobs"]
        self.assertRegex(self.nodes_of(jobs[0]), r"^node\d$")
        self.assertEqual(self.nodes_of(jobs[1]), "node[1-3]")
        self.assertEqual([(row["nodes"], row["ranks"]) for row in self.table("scaling.csv")], [("1", "1"), ("3", "3")])


if __name__ == "__main__":
    main_within(HERE / "with-hosts", "--slurm", 3)
