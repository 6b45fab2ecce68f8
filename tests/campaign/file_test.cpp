#include <fmt/core.h>

#include "campaign/glob.hpp"
#include "io/tables/csv_writer.hpp"
#include "tests/campaign/campaign.hpp"

namespace tessera::test {
namespace {

class CampaignFile : public InCampaign {
 public:
  CampaignFile() {
    create_directories(folder / "archive");
    for (const auto* name : {"archive/a.hdr", "archive/b, c.hdr", "archive/é.hdr"}) write(name, "");
  }

  [[nodiscard]] Words planned(const std::string& field = "task") const {
    const auto plan = report("plan");
    Words values;
    for (const auto& task : plan["tasks"]) values.push_back(task[field]);
    return values;
  }

  /// What sets the tasks on one input apart.
  [[nodiscard]] Words settings(const std::string& tables) const {
    write_campaign(tables, "'archive/a.hdr'");
    auto labels = planned();
    for (auto& label : labels) label = label.substr(label.find('(') + 1, label.size() - label.find('(') - 2);
    return labels;
  }
};

TEST_F(CampaignFile, SweepIsTheProductInTheOrderOfTheFile) {
  EXPECT_THAT(settings("[sweep]\nseed = [2, 1]\nconstraint = ['nnls', 'ucls']"),
              ElementsAre("seed = 2, constraint = nnls", "seed = 2, constraint = ucls", "seed = 1, constraint = nnls",
                          "seed = 1, constraint = ucls"));
}

TEST_F(CampaignFile, RangesGiveTheValuesThatAUserWouldType) {
  EXPECT_THAT(settings("[sweep]\nfalse_alarm = { from = 1e-5, to = 1e-3, count = 3, log = true }"),
              ElementsAre("false_alarm = 1e-05", "false_alarm = 0.0001", "false_alarm = 0.001"));
  EXPECT_THAT(settings("[sweep]\nscale = { from = 0.1, to = 0.3, step = 0.1 }"),
              ElementsAre("scale = 0.1", "scale = 0.2", "scale = 0.3"));
  EXPECT_THAT(settings("[sweep]\nseed = { from = 3, to = 1 }"), ElementsAre("seed = 3", "seed = 2", "seed = 1"));
  EXPECT_THAT(settings("[sweep]\nseed = { from = 1, to = 2, count = 5 }"), ElementsAre("seed = 1", "seed = 2"));
  EXPECT_THAT(settings("[sweep]\nseed = { from = 2, to = 9, step = 2, log = true }"),
              ElementsAre("seed = 2", "seed = 4", "seed = 8"));
}

TEST_F(CampaignFile, CasesListCombinations) {
  EXPECT_THAT(settings("[[sweep.cases]]\nendmembers = 3\nconstraint = 'nnls'\n[[sweep.cases]]\nendmembers = 4"),
              ElementsAre("endmembers = 3, constraint = nnls", "endmembers = 4"));
}

TEST_F(CampaignFile, AnInputOrAValueGivenTwiceIsOneTask) {
  write_campaign("[sweep]\nseed = [1, 1.0, 2]", "['archive/*.hdr', './archive/a.hdr']");
  EXPECT_EQ(report("plan")["total"], 6);
}

// Finished campaigns are found again by these names, so a change here would have users' work redone.
TEST_F(CampaignFile, ResultNamesAreStable) {
  write_campaign("[parameters]\nconstraint = 'fcls'\nmemory = '1G'\n[sweep]\nendmembers = [3]",
                 "'archive/a/scene.hdr'");
  create_directory(folder / "archive/a");
  write("archive/a/scene.hdr", "");
  EXPECT_THAT(planned("result"), ElementsAre(at("results/5b/a_scene_endmembers=3_5b188151641b2bca.h5")));
}

TEST_F(CampaignFile, AsWindowsSavesItReadsAsTheCleanOne) {
  write_campaign("[sweep]\nfalse_alarm = [0.1, 0.2]\n");
  const auto clean = planned("result");
  write(file,
        "\xEF\xBB\xBFJob = 'Unmix'\r\n\r\nInputs = 'archive/*.hdr'\r\noutput = './results/'\r\n[Sweep]\r\nfalse-alarm "
        "= [0.1, 0.2]");
  EXPECT_EQ(planned("result"), clean);
}

TEST_F(CampaignFile, InputsTableAsSpreadsheetsSaveItReadsAsTheCleanOne) {
  write_campaign("", "'list.csv'");
  write("list.csv", "cube,scale,write_cube\narchive/a.hdr,2.5,true\n\"archive/b, c.hdr\",,\narchive/é.hdr,4,false\n");
  const auto clean = planned("result");
  ASSERT_EQ(clean.size(), 3U);
  EXPECT_THAT(clean[0], HasSubstr("archive_a_scale=2.5_write_cube=true_"));
  for (const auto* saved : {"\xEF\xBB\xBF"
                            "Cube,Scale,Write cube,,\r\narchive/a.hdr,2.50,TRUE,,\r\n,,,,\r\n\"archive/b, "
                            "c.hdr\",,,,\r\narchive/é.hdr,4.0,FALSE,,\r\n,,,,\r\n",
                            "Scenes of May, by site\n\ncube;scale;write_cube\narchive/a.hdr;2,5;true\narchive/b, "
                            "c.hdr\narchive/é.hdr;4;false\n",
                            "sep=;\r\ncube;scale;write_cube;# notes\r\narchive/a.hdr;2,5;true;dry season\r\narchive/b, "
                            "c.hdr;;\r\n./archive/é.hdr;4;false",
                            "\"cube\"\t\"scale\"\t\"write_cube\"\r\"archive/a.hdr\"\t2.5\ttrue\r\"archive/b, "
                            "c.hdr\"\t\t\r archive/é.hdr \t4\t\r"}) {
    write("list.csv", saved);
    EXPECT_EQ(planned("result"), clean) << saved;
  }
}

TEST_F(CampaignFile, ABareListBesideTheInputsGivesTheTasksOfAGlob) {
  write_campaign("");
  const auto globbed = planned("result");
  write_campaign("", "'archive/list.csv'");
  write("archive/list.csv", "a.hdr\nb, c.hdr\né.hdr\n");
  EXPECT_EQ(planned("result"), globbed);
}

TEST_F(CampaignFile, MistakesInAnInputsTableNameTheLine) {
  write_campaign("[sweep]\nseed = [1]", "'list.csv'");
  const std::pair<const char*, const char*> mistakes[] = {
      {"cube,endmember\narchive/a.hdr,3", "line 1: 'endmember' is not a column; did you mean 'endmembers'?"},
      {"cube,restarts\narchive/a.hdr,1\narchive/a.hdr,0", "line 3: restarts: 0 is below the least value"},
      {"cube,restarts\narchive/b, c.hdr,1", "line 2: restarts: 'c.hdr' is not a whole number"},
      {"cube,restarts\n,1", "line 2: the column 'cube' is empty"},
      {"cube,seed\narchive/a.hdr,1", "line 1: 'seed' is a column here, and also under [sweep]"},
      {"cube\narchive/a.hdr\narchive/\xE9.hdr", "line 3: \"archive/\uFFFD.hdr\" is not UTF-8"},
      {"cube\nelsewhere/a.hdr", "none of the inputs that it lists exists"},
      {"cube\n", "has no row"}};
  for (const auto& [text, cause] : mistakes) {
    write("list.csv", text);
    EXPECT_THAT(refusal(), HasSubstr(std::string("list.csv: ") + cause));
  }
}

TEST_F(CampaignFile, MistakesNameTheLineAndTheNearestKey) {
  const std::pair<const char*, const char*> mistakes[] = {
      {"ranks_per_tsk = 2", "line 4: 'ranks_per_tsk' is not a key; did you mean 'ranks_per_task'?"},
      {"[sweeps]", "line 4: 'sweeps' is not a key; did you mean 'sweep'?"},
      {"[parameters]\nconstrant = 'fcls'",
       "line 5: 'constrant' is not a key of [parameters]; did you mean 'constraint'?"},
      {"[parameters]\nconstraint = 'fcsl'",
       "line 5: constraint: 'fcsl' is not one of fcls, nnls, ucls, scaled; did you mean 'fcls'?"},
      {"[parameters]\nseed = [1, 2]", "line 5: seed: takes one value here; lists and ranges go under [sweep]"},
      {"[parameters]\nendmembers = 'atuo'",
       "line 5: endmembers: takes auto|dimensionality|N|FILE, and there is no file"},
      {"[parameters]\nranks_per_task = 2", "line 5: ranks_per_task: belongs at the top of the file"},
      {"endmembers = 3", "line 4: endmembers: is a parameter, so it belongs under [parameters] or [sweep]"},
      {"[sweep]\nrestarts = [1,\n 999]", "line 6: restarts: 999 is above the greatest value, 256"},
      {"[sweep]\nseed = []", "line 5: seed: needs at least one value"},
      {"[sweep]\nscale = { from = 1, to = 2, cuont = 3 }",
       "line 5: 'cuont' is not a key of [scale]; did you mean 'count'?"},
      {"[sweep]\nscale = { from = 0, to = 2, count = 3, log = true }", "line 5: from: must be above 0"},
      {"[sweep]\nscale = { from = 1, to = 2, step = -1 }", "line 5: scale: its step never leads"},
      {"[sweep]\nseed = { from = 1, to = 1000000000000 }",
       "line 5: seed: makes 1000000000000 tasks, and the limit is 1000000"},
      {"[sweep]\nseed = { from = 1, to = 9000 }\nrepeat = { from = 1, to = 9000 }",
       "line 6: repeat: makes 81000000 tasks"},
      {"[sweep]\nseed = [1]\n[[sweep.cases]]\nseed = 2", "line 7: seed: is also swept outside the cases"},
      {"[select]\nminimise = 'rms_residal'",
       "line 5: minimise: 'rms_residal' is not a figure of unmix; did you mean 'rms_residual'?"},
      {"[scaling]\nranks = [0]", "line 5: ranks: 0 is below the least value"},
      {"[scaling]\nmode = 'weak'\nranks = [2, 3]", "line 4: scaling: repeat grows by whole multiples"},
      {"[slurm]\npartiton = 'gpu'", "line 5: 'partiton' is not a key of [slurm]; did you mean 'partition'?"},
      {"[slurm]\ntime = '2h'", "line 5: time: '2h' is not a time limit"},
      {"[slurm]\naccount = \"a\\nrm x\"", "line 5: account: 'a\nrm x' must be one word"},
      {"[slurm]\nprofile = gpu-node", "line 5: is not valid TOML"}};
  for (const auto& [tables, cause] : mistakes) {
    write_campaign(tables);
    EXPECT_THAT(refusal(), HasSubstr(fmt::format("{}: {}", at(file), cause)));
  }
}

TEST_F(CampaignFile, AGlobThatMatchesNothingIsRefused) {
  write_campaign("", "['archive/*.hdr',\n 'archive/*.bil']");
  EXPECT_THAT(refusal(), HasSubstr("line 3: inputs: 'archive/*.bil' matches nothing"));
}

TEST_F(CampaignFile, AnOutputThatCannotBeWrittenIsRefused) {
  for (const auto* unwritable : {"archive/a.hdr/results", "/proc/results"}) {
    output = unwritable;
    write_campaign("");
    EXPECT_THAT(refusal(), HasSubstr("line 3: cannot write the output"));
  }
}

using Glob = InFolder;

TEST_F(Glob, WalksFoldersOnceAndPassesOverHiddenNamesAndResults) {
  for (const auto* name : {"a.h5", "x/b.h5", "x/y [1]/c.h5", "x/._b.h5", ".git/d.h5", "out/3f/a_3f0123456789abcd.h5"}) {
    create_directories(folder_of(at(name)));
    write(name, "");
  }
  create_directory_symlink(folder, folder / "x/loop");
  EXPECT_THAT(campaign::glob(folder, "**/*.h5", folder / "out"), ElementsAre("a.h5", "x/b.h5", "x/y [1]/c.h5"));
  EXPECT_THAT(campaign::glob(folder, "x/y [1]/?.h5", folder / "out"), ElementsAre("x/y [1]/c.h5"));
}

using Csv = InFolder;

TEST_F(Csv, FormulasBecomeTextAndNumbersStayNumbers) {
  io::CsvWriter writer(at("table.csv"), "owner");
  writer.add_row({"=1+1", "-2.5e-3", "-2+3", "+x", "@SUM(A1)", " =1", "\t=1", "a;=1", "say \"x\"", "two\nlines", ""});
  writer.publish();
  EXPECT_EQ(contents_of(at("table.csv")),
            "'=1+1,-2.5e-3,'-2+3,'+x,'@SUM(A1),\"' =1\",\"'\t=1\",\"a;=1\",\"say \"\"x\"\"\",\"two\nlines\",\n");
}

}  // namespace
}  // namespace tessera::test
