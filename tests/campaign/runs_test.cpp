#include "tests/campaign/campaign.hpp"

namespace tessera::test {
namespace {

using ::testing::Each;
using ::testing::SizeIs;

class Campaign : public InCampaign {
 public:
  /// Four cubes of one name, of which the third is cut short, over two values.
  void write_damaged_archive(const std::string& more = "") const {
    int seed = 0;
    for (const std::string site : {"a", "b", "c", "d"}) add_scene("archive/" + site + "/scene", ++seed);
    resize_file(folder / "archive/c/scene.img", 1000);
    write_campaign(more + "[sweep]\nendmembers = [3, 4]");
  }

  /// The reasons that any task has, with their counts.
  [[nodiscard]] std::map<std::string, int> reasons() const {
    auto counts = report("plan")["reasons"].get<std::map<std::string, int>>();
    std::erase_if(counts, [](const auto& count) { return count.second == 0; });
    return counts;
  }
};

using Reasons = std::map<std::string, int>;

TEST_F(Campaign, OneBadInputFailsItsOwnTasksAlone) {
  write_damaged_archive();
  EXPECT_EQ(report("run", {}, 3)["tasks_run"], 8);
  const auto status = report("status");
  EXPECT_EQ(status["done"], 6);
  EXPECT_EQ(status["failed"], 2);
  EXPECT_EQ(status["pending"], 0);
  EXPECT_EQ(status["running"], 0);
  EXPECT_EQ(status["total"], 8);
  EXPECT_GT(status["tasks_per_second"], 0);
  EXPECT_THAT(call("status").out,
              HasSubstr("Failed: archive/c/scene.hdr (endmembers = 4)\n    " + at("archive/c/scene.hdr")));

  const auto rows = table();
  EXPECT_THAT(column(rows, "status"), ElementsAre("done", "done", "done", "done", "failed", "failed", "done", "done"));
  EXPECT_THAT(rows[4].at("error"), HasSubstr("too short"));
  const Result last(rows[7].at("result"));
  EXPECT_EQ(last.summary()["inputs"][0], at("archive/d/scene.hdr"));
  EXPECT_EQ(last.summary()["rms_residual"], std::stod(rows[7].at("rms_residual")));
  EXPECT_EQ(rows[7].at("endmembers"), "4");

  const auto before = results();
  EXPECT_THAT(before, SizeIs(6));
  EXPECT_EQ(report("run", {}, 3)["tasks_run"], 0);
  EXPECT_EQ(report("run", {"--retry-failed"}, 3)["tasks_run"], 2);
  EXPECT_EQ(results(), before);
  EXPECT_THAT(leftovers(), IsEmpty());
}

TEST_F(Campaign, TeamsUnderMpirunGiveTheSingleCommandsResults) {
  write_damaged_archive("ranks_per_task = 2\n");
  EXPECT_THAT(call("run", {}, 3).err, HasSubstr("3 ranks do not form teams of ranks_per_task = 2"));
  const auto tally = report("run", {}, 3, 4);
  EXPECT_EQ(tally["tasks_run"], 8);
  EXPECT_EQ(tally["done"], 6);
  const auto row = table().back();
  EXPECT_EQ(row.at("ranks"), "2");
  succeed({"unmix", at("archive/d/scene.hdr"), "-o", at("alone.h5"), "--endmembers", "4"});
  EXPECT_EQ(Result(row.at("result")).read_numbers("/covariance"), Result(at("alone.h5")).read_numbers("/covariance"));
  EXPECT_THAT(leftovers(), IsEmpty());
}

TEST_F(Campaign, PlanSaysWhyAndRunDoesOnlyThat) {
  write_damaged_archive();
  EXPECT_EQ(reasons(), (Reasons{{"new", 8}}));
  EXPECT_FALSE(exists(folder / output));
  report("run", {}, 3);
  EXPECT_EQ(reasons(), (Reasons{{"failed before", 2}}));

  add_scene("archive/e/scene");
  add_scene("archive/c/scene");
  last_write_time(folder / "archive/a/scene.img", std::filesystem::file_time_type::clock::now());
  remove(Path(table()[2].at("result")));
  resize_file(Path(table()[3].at("result")), 100);
  EXPECT_EQ(reasons(), (Reasons{{"new", 2}, {"input changed", 4}, {"result missing", 2}}));
  EXPECT_EQ(report("run")["tasks_run"], 8);

  write_campaign("[parameters]\nmemory = '1G'\nconstraint = 'fcls'\n[sweep]\nendmembers = [4, 3, 2]");
  EXPECT_EQ(reasons(), (Reasons{{"new", 5}}));
  write_campaign("[parameters]\nconstraint = 'nnls'\n[sweep]\nendmembers = [3, 4]");
  EXPECT_EQ(reasons(), (Reasons{{"parameters changed", 10}}));
}

TEST_F(Campaign, CubesThatAreReadAheadGiveWhatTheyGiveAlone) {
  for (int seed = 0; seed < 4; ++seed) {
    succeed({"synth", "-o", at(std::to_string(seed) + ".hdr"), "--lines", std::to_string(50 - 7 * seed), "--samples",
             "31", "--bands", "24", "--interleave", seed == 2 ? "bsq" : "bil", "--seed", std::to_string(seed)});
  }
  write_campaign("[parameters]\nendmembers = 4\ntile_lines = 8\ncriterion = 'id'", "'*.hdr'");
  EXPECT_EQ(report("run")["done"], 4);
  for (const auto& row : table()) {
    succeed({"unmix", row.at("cube"), "-o", at("alone.h5"), "--overwrite", "--endmembers", "4", "--criterion", "id"});
    for (const char* name : {"covariance", "band_priority", "abundances"}) {
      EXPECT_EQ(Result(row.at("result")).read_numbers(name), Result(at("alone.h5")).read_numbers(name)) << name;
    }
  }
}

TEST_F(Campaign, AFileThatAParameterNamesIsAnInputToo) {
  add_scene("archive/a");
  succeed({"unmix", at("archive/a.hdr"), "-o", at("spectra.h5"), "--endmembers", "3"});
  write_campaign("[parameters]\nendmembers = 'spectra.h5'");
  EXPECT_EQ(report("run")["done"], 1);
  succeed({"unmix", at("archive/a.hdr"), "-o", at("spectra.h5"), "--endmembers", "4", "--overwrite"});
  EXPECT_EQ(reasons(), (Reasons{{"input changed", 1}}));
}

TEST_F(Campaign, FailFastStopsAtTheFirstFailure) {
  add_scene("archive/a");
  write_campaign("[parameters]\nendmembers = 30\n[sweep]\nseed = { from = 1, to = 9 }");
  const auto tally = report("run", {"--fail-fast"}, 3);
  EXPECT_EQ(tally["failed"], 1);
  EXPECT_EQ(tally["pending"], 8);
}

TEST_F(Campaign, ResultsOutliveTheirJournalsAndAMove) {
  add_scene("old/archive/a");
  file = "old/campaign.toml";
  write_campaign("[sweep]\nseed = [1, 2, 3]");
  report("run");
  rename(folder / "old", folder / "new");
  file = "new/campaign.toml";
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder / "new/results/.tessera/journals")) {
    if (entry.is_regular_file()) resize_file(entry.path(), entry.file_size() / 2);
  }
  EXPECT_EQ(report("run")["tasks_run"], 0);
  remove_all(folder / "new/results/.tessera");
  EXPECT_EQ(report("run")["tasks_run"], 0);
  output = "new/results";
  EXPECT_THAT(column(table(), "summary.endmembers"), ElementsAre("4", "4", "4"));
}

TEST_F(Campaign, AnotherCampaignsOutputAndANewerFormatAreRefused) {
  add_scene("archive/a");
  add_scene("other/archive/a");
  write_campaign("");
  report("run");
  write("other/campaign.toml", "job = 'unmix'\ninputs = 'archive/a.hdr'\noutput = '../results'");
  EXPECT_THAT(tessera({"run", at("other/campaign.toml")}).err, HasSubstr("holds the results of " + at(file)));
  write("results/.tessera/campaign", "3\n../campaign.toml");
  EXPECT_THAT(call("run").err, HasSubstr("has campaign format 3"));
}

TEST_F(Campaign, AwkwardNamesSurviveTheSummary) {
  add_scene("archive/" + awkward_name);
  add_scene("archive/" + std::string(240, 'x'));
  output = awkward_name;
  write_campaign("[parameters]\nvariable = '=HYPERLINK(1)'");
  report("run");
  const auto rows = table();
  EXPECT_EQ(rows[0].at("cube"), at("archive/" + awkward_name + ".hdr"));
  EXPECT_EQ(Result(rows[0].at("result")).summary()["inputs"][0], rows[0].at("cube"));
  EXPECT_THAT(column(rows, "variable"), Each("'=HYPERLINK(1)"));
}

TEST_F(Campaign, AJobWithNoInputsRunsItsSweep) {
  write(file, "job = 'synth'\noutput = 'results'\n[parameters]\nlines = 8\nsamples = 8\n[sweep]\nseed = [1, 2]");
  EXPECT_EQ(report("run")["done"], 2);
  EXPECT_THAT(results(), SizeIs(2));
  const auto header = Path(table()[0].at("result")).replace_extension(".hdr");
  EXPECT_EQ(Json::parse(succeed({"info", header, "--json"}).out)["lines"], 8);
}

TEST_F(Campaign, SelectReportsTheBestSettingWithinTheLimits) {
  write_damaged_archive();
  const std::string search = "[sweep]\nendmembers = [2, 3, 4]\n[select]\nminimise = 'rms_residual'\n";
  write_campaign(search);
  EXPECT_EQ(report("run", {}, 3)["best"]["setting"]["endmembers"], 4);

  write_campaign(search + "at_most = { endmembers = 3, seconds.total = 1e6 }");
  const auto best = report("summarize", {}, 3)["best"];
  EXPECT_EQ(best["setting"]["endmembers"], 3);
  double sum = 0;
  for (const auto& row : table()) sum += row.at("summary.endmembers") == "3" ? std::stod(row.at("rms_residual")) : 0;
  EXPECT_DOUBLE_EQ(best["means"]["rms_residual"], sum / 3);
  EXPECT_EQ(Json::parse(contents_of(at("results/best.json"))), best);
  EXPECT_THAT(column(table("selection.csv"), "within_limits"), ElementsAre("true", "true", "false"));

  write_campaign(search + "at_least = { endmembers = 5 }");
  EXPECT_THAT(call("summarize").out, HasSubstr("no setting keeps within the limits"));
}

TEST_F(Campaign, TwoGoalsGiveAParetoFront) {
  add_scene("archive/a");
  write_campaign(
      "[sweep]\nconstraint = ['fcls', 'ucls']\nendmembers = [2, 3]\n[select]\nminimise = ['endmembers', "
      "'rms_residual']");
  const auto best = report("run")["best"];
  // Constraints can only add to the residual.
  EXPECT_EQ(best["setting"], (Json{{"constraint", "ucls"}, {"endmembers", 2}}));
  EXPECT_EQ(best["pareto"].at(1)["setting"], (Json{{"constraint", "ucls"}, {"endmembers", 3}}));
  for (const auto& row : table("selection.csv")) EXPECT_EQ(row.at("pareto") == "true", row.at("constraint") == "ucls");
}

TEST_F(Campaign, ASettingCannotWinByFailingOnAnInput) {
  add_scene("archive/a");
  succeed({"synth", "-o", at("archive/narrow.hdr"), "--lines", "16", "--samples", "16", "--bands", "4", "--materials",
           "3"});
  write_campaign("[sweep]\nendmembers = [2, 5]\n[select]\nmaximise = 'endmembers'");
  EXPECT_EQ(report("run", {}, 3)["best"]["setting"]["endmembers"], 2);
}

}  // namespace
}  // namespace tessera::test
