// These run under with-slurm, against a real Slurm whose arrays hold at most 3 jobs.

#include "tests/campaign/campaign.hpp"

namespace tessera::test {
namespace {

using ::testing::Each;
using ::testing::Not;
using ::testing::SizeIs;

std::string output_of(const Words& command) {
  const auto finished = Process(command).wait();
  EXPECT_EQ(finished.code, 0) << finished.err;
  return finished.out;
}

class Slurm : public InCampaign {
 public:
  void SetUp() override {
    ASSERT_THAT(output_of({"scontrol", "show", "config"}), ::testing::ContainsRegex("MaxArraySize *= 3\n"));
  }
  void TearDown() override {
    if (HasFailure()) std::fputs(logs().c_str(), stderr);
    output_of({"scancel", "--quiet", "--partition=debug"});
    wait_for_empty_queue();
  }

  static void wait_for_empty_queue() {
    wait_until([] { return output_of({"squeue", "--noheader"}).empty(); });
  }

  [[nodiscard]] std::string logs() const {
    std::string text;
    for (const auto& name : files()) text += name.ends_with(".log") ? contents_of(at(name)) : "";
    return text;
  }

  /// One quick task, then one that lasts until it is stopped.
  void write_long_campaign(const std::string& slurm, const std::string& top = "") const {
    add_scene("a");
    write("list.csv", "cube,repeat\na.hdr,1\na.hdr,1000000\n");
    write_campaign(top + "[parameters]\nstop_after = 'statistics'\nmemory = '64M'\n[slurm]\nworkers = 1\n" + slurm,
                   "'list.csv'");
  }
  void wait_for_the_long_task() const {
    wait_until([&] {
      const auto status = report("status");
      return status["done"] == 1 && status["running"] == 1;
    });
  }
  void shorten_the_long_task() const { write("list.csv", "cube,repeat\na.hdr,1\na.hdr,2\n"); }
};

TEST_F(Slurm, ASweepIsSplitAtTheArrayLimitAndSummedUpThoughTasksFail) {
  for (const std::string site : {"a", "b", "c", "d"}) add_scene("archive/" + site + "/scene");
  resize_file(folder / "archive/c/scene.img", 1000);
  write_campaign("[sweep]\nendmembers = [3, 4]");
  const auto submitted = report("submit");
  EXPECT_EQ(submitted["workers"], 8);
  EXPECT_THAT(submitted["jobs"], SizeIs(3 + 1));
  wait_for_empty_queue();
  EXPECT_THAT(column(table(), "status"),
              ElementsAre("done", "done", "done", "done", "failed", "failed", "done", "done"));
  const auto summary_log =
      Path(submitted["logs"]) / ("tessera-campaign-summary-" + submitted["summary_job"].get<std::string>() + ".log");
  EXPECT_THAT(contents_of(summary_log), HasSubstr("8 tasks: 6 done, 2 failed"));
  EXPECT_THAT(leftovers(), IsEmpty());
  EXPECT_EQ(report("submit", {"--wait"}, 3)["workers"], 0);
}

TEST_F(Slurm, TeamsOfTwoRunUnderEitherLauncher) {
  add_scene("archive/a");
  for (const std::string slurm :
       {"launcher = 'srun'\nteams = 2",
        "profile = 'cpu-node'\nthreads = 1\nlauncher = 'mpirun'\nlauncher_options = ['-wdir', '/']\n"
        "setup = ['export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1']"}) {
    remove_all(folder / output);
    write_campaign("ranks_per_task = 2\n[sweep]\nseed = [1, 2, 3]\n[slurm]\nworkers = 1\n" + slurm);
    EXPECT_EQ(report("submit", {"--wait"})["done"], 3);
    EXPECT_THAT(column(table(), "ranks"), Each("2"));
  }
}

TEST_F(Slurm, AWorkerStopsOnTheSignalAndIsRequeuedABoundedNumberOfTimes) {
  write_long_campaign("requeues = 1", "ranks_per_task = 2\n");
  const std::string job = report("submit")["jobs"][0];
  wait_for_the_long_task();
  const auto finished = results();
  output_of({"scancel", "--batch", "--signal=USR1", job});
  wait_until([&] { return logs().find("requeueing job") != std::string::npos; });
  EXPECT_THAT(logs(), HasSubstr("stopped with work left; run again"));
  wait_for_the_long_task();
  EXPECT_THAT(logs(), Not(HasSubstr("limit of 1 requeues")));

  output_of({"scancel", "--batch", "--signal=USR1", job});
  wait_for_empty_queue();
  EXPECT_THAT(logs(), HasSubstr("limit of 1 requeues"));
  EXPECT_THAT(output_of({"scontrol", "show", "job", job}), AllOf(HasSubstr("Restarts=1"), HasSubstr("ExitCode=75:0")));
  EXPECT_EQ(results(), finished);
  EXPECT_THAT(leftovers(), IsEmpty());
}

TEST_F(Slurm, ARequeuedWorkerFinishesBeforeTheSummary) {
  write_long_campaign("");
  const auto submitted = report("submit");
  wait_for_the_long_task();
  shorten_the_long_task();
  output_of({"scancel", "--batch", "--signal=USR1", submitted["jobs"][0]});
  wait_for_empty_queue();
  EXPECT_THAT(column(table(), "status"), ElementsAre("done", "done"));
  EXPECT_THAT(output_of({"scontrol", "show", "job", submitted["summary_job"]}), HasSubstr("ExitCode=0:0"));
}

TEST_F(Slurm, ASecondSubmitGoesOnAfterScancel) {
  write_long_campaign("");
  const Words jobs = report("submit")["jobs"];
  wait_for_the_long_task();
  const auto finished = *results().begin();
  output_of(Words{"scancel"} + jobs);
  wait_for_empty_queue();
  EXPECT_THAT(logs(), Not(HasSubstr("requeueing")));
  EXPECT_EQ(report("status")["pending"], 1);

  shorten_the_long_task();
  EXPECT_EQ(report("submit", {"--wait"})["done"], 2);
  EXPECT_EQ(results().at(finished.first), finished.second);
  EXPECT_THAT(leftovers(), IsEmpty());
}

TEST_F(Slurm, AwkwardNamesSurviveTheScripts) {
  add_scene("archive/" + awkward_name);
  file = awkward_name + ".toml";
  for (const auto& name : {awkward_name, awkward_name + "\\n"}) {
    output = name;
    write_campaign("");
    const auto submitted = report("submit", {"--wait"});
    EXPECT_EQ(submitted["done"], 1);
    EXPECT_THAT(names_in(submitted["logs"].get<std::string>()),
                ::testing::Contains(::testing::EndsWith(".log")).Times(2));
  }
  EXPECT_THAT(files(), Each(Not(::testing::EndsWith("pwned"))));
}

TEST_F(Slurm, ACampaignWaitsForTheJobThatMakesItsInputs) {
  write("make.toml",
        "job = 'synth'\noutput = 'archive'\n[parameters]\nlines = 32\nsamples = 32\nbands = 8\nmaterials = "
        "3\n[slurm]\noptions = '--hold'");
  const auto maker = Json::parse(succeed({"submit", at("make.toml"), "--json"}).out);
  write_campaign("[slurm]\nworkers = 1");
  report("submit", {"--after", maker["summary_job"]});
  for (const auto& job : maker["jobs"]) output_of({"scontrol", "release", job});
  wait_for_empty_queue();
  EXPECT_THAT(column(table(), "status"), ElementsAre("done"));
}

TEST_F(Slurm, EachSizeOfAStudyRunsInItsOwnJob) {
  add_scene("archive/a");
  write_campaign("[scaling]\nranks = [1, 2]\nrepeats = 1");
  EXPECT_THAT(report("submit", {"--wait"})["jobs"], SizeIs(2 + 1));
  EXPECT_THAT(column(table(), "ranks"), ElementsAre("1", "2"));
  EXPECT_THAT(table("scaling.csv"), SizeIs(2));
}

TEST_F(Slurm, SbatchsRefusalIsPassedOnAndNothingStaysQueued) {
  add_scene("archive/a");
  write_campaign("[slurm]\npartition = 'nowhere'");
  const auto refused = call("submit");
  EXPECT_EQ(refused.code, 2);
  const auto own_words = Process({"sbatch", "--partition=nowhere", "--wrap=true"}).wait().err;
  EXPECT_THAT(refused.err, AllOf(HasSubstr("invalid partition"), HasSubstr(own_words)));

  write_campaign("[scaling]\nthreads = [1, 64]\n[slurm]\noptions = '--begin=now+60'");
  EXPECT_EQ(call("submit").code, 2);
  EXPECT_EQ(output_of({"squeue", "--noheader"}), "");
}

}  // namespace
}  // namespace tessera::test
