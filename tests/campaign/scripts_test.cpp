#include "slurm/script.hpp"
#include "slurm/settings.hpp"
#include "slurm/submission.hpp"
#include "team/launcher.hpp"
#include "tests/campaign/campaign.hpp"

namespace tessera::test {
namespace {

using ::testing::Not;

class Scripts : public InCampaign {
 public:
  Scripts() { write("a.hdr", ""); }

  [[nodiscard]] Words scripts(const std::string& tables) const {
    write_campaign(tables, "'a.hdr'");
    const auto printed = report("submit", {"--dry-run"});
    Words texts;
    for (const auto& script : printed["scripts"]) {
      texts.push_back(script["text"]);
      EXPECT_EQ(Process({"bash", "-n", write("script.sh", texts.back())}).wait().err, "");
    }
    EXPECT_FALSE(exists(folder / output));
    return texts;
  }
};

TEST_F(Scripts, BashReadsAQuotedWordBack) {
  for (const auto& word : {awkward_name, std::string(), std::string("a\\b `c` ~ * !d")}) {
    const auto quoted = slurm::shell_quoted(word);
    EXPECT_EQ(quoted.find_first_of("\r\n"), std::string::npos);
    EXPECT_EQ(Process({"bash", "-c", "printf '<%s>' " + quoted}).wait().out, "<" + word + ">");
  }
}

TEST_F(Scripts, TimeLimitsAreReadAsSbatchReadsThem) {
  const std::pair<const char*, Index> limits[] = {{"30", 1800},    {"2:30", 150},      {"02:00:01", 7201},
                                                  {"1-2", 93'600}, {"1-0:30", 88'200}, {"1-0:0:5", 86'405}};
  for (const auto& [text, seconds] : limits) EXPECT_EQ(slurm::limit_seconds(text), seconds) << text;
  EXPECT_EQ(slurm::limit_seconds("UNLIMITED"), std::nullopt);
}

TEST_F(Scripts, WorkersAreSplitAtTheArrayLimit) {
  const auto sizes = [](Index workers, Index limit) {
    std::vector<Index> counts;
    for (const auto& script : slurm::worker_stage(slurm::Settings(), {}, workers, limit))
      counts.push_back(script.workers);
    return counts;
  };
  EXPECT_THAT(sizes(7, 3), ElementsAre(3, 3, 1));
  EXPECT_THAT(sizes(2, 0), ElementsAre(1, 1));
}

TEST_F(Scripts, ManyTasksArePackedIntoFewWorkers) {
  const auto texts = scripts("[sweep]\nseed = { from = 1, to = 500 }\n[slurm]\nworkers = 3\ntime = 00:04:00");
  ASSERT_EQ(texts.size(), 2U);
  EXPECT_THAT(texts[0], AllOf(HasSubstr("--array=0-2\n"), HasSubstr(" --no-wait "), HasSubstr("--time=00:04:00\n"),
                              HasSubstr("--signal=B:USR1@60\n")));
}

TEST_F(Scripts, BuiltInProfilesAskForTheirHardware) {
  EXPECT_THAT(scripts("[slurm]\nprofile = 'cpu-node'")[0], AllOf(HasSubstr("--exclusive\n"), Not(HasSubstr("gpus"))));
  EXPECT_THAT(scripts("[slurm]\nprofile = 'gpu-node'")[0],
              AllOf(HasSubstr("--ntasks=1\n"), HasSubstr("--gpus-per-node=1\n")));
  EXPECT_THAT(scripts("[slurm]\nprofile = 'multi-gpu-node'")[0],
              AllOf(HasSubstr("--ntasks=4\n"), HasSubstr("--mpi=" + srun_mpi_plugin())));
  EXPECT_THAT(scripts("ranks_per_task = 8\n[slurm]\nprofile = 'multi-gpu-node'")[0],
              AllOf(HasSubstr("--ntasks=8\n"), HasSubstr("--nodes=2\n")));
}

TEST_F(Scripts, TheCampaignOverridesAUsersProfile) {
  create_directories(folder / "tessera/profiles");
  write("tessera/profiles/site.toml",
        "partition = 'long'\naccount = 'maps'\nlauncher = 'mpirun'\nmodules = ['hdf5/1.14']");
  ::setenv("XDG_CONFIG_HOME", folder.c_str(), 1);
  for (const std::string profile : {"site", "tessera/profiles/site.toml"}) {
    EXPECT_THAT(scripts("[slurm]\npartition = 'short'\nprofile = '" + profile + "'")[0],
                AllOf(HasSubstr("--partition=short\n"), HasSubstr("--account=maps\n"),
                      HasSubstr("module load hdf5/1.14"), HasSubstr("mpirun -n 1")));
  }
  write_campaign("[slurm]\nprofile = 'stie'", "'a.hdr'");
  EXPECT_THAT(call("submit", {"--dry-run"}).err,
              AllOf(HasSubstr("line 5: profile: 'stie'"), HasSubstr("did you mean 'site'?")));
}

TEST_F(Scripts, EachSizeOfAStudyHasAnAllocationOfItsOwn) {
  const auto texts = scripts("[scaling]\ngpus = [1, 2, 8]\n[slurm]\nprofile = 'multi-gpu-node'");
  ASSERT_EQ(texts.size(), 4U);
  EXPECT_THAT(texts[1], AllOf(HasSubstr("--ntasks=2\n"), HasSubstr("--nodes=1\n"), HasSubstr("--gpus-per-node=2\n")));
  EXPECT_THAT(texts[2], AllOf(HasSubstr("--ntasks=8\n"), HasSubstr("--nodes=2\n"), HasSubstr("--gpus-per-node=4\n")));
}

}  // namespace
}  // namespace tessera::test
