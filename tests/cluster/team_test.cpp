#include "team/team.hpp"

#include "engine/gpu_share.hpp"
#include "slurm/answers.hpp"
#include "slurm/options.hpp"
#include "slurm/settings.hpp"
#include "team/launcher.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/program.hpp"

namespace tessera::test {
namespace {

using engine::GpuShare;
using ::testing::FieldsAre;
using ::testing::Optional;

std::vector<GpuShare> shares_of(const std::vector<Words>& visible) {
  std::vector<GpuShare> shares(visible.size());
  for (int rank = 0; rank < std::ssize(visible); ++rank) shares[rank] = engine::gpu_share(visible, rank);
  return shares;
}

TEST(GpuShares, RanksThatSeeOneCardEachHaveAllOfIt) {
  EXPECT_THAT(shares_of({{"a"}, {"b"}, {"c"}}), ElementsAre(GpuShare{0, 1}, GpuShare{0, 1}, GpuShare{0, 1}));
  EXPECT_THAT(shares_of({{"a"}, {"b"}, {"a"}, {}}),
              ElementsAre(GpuShare{0, 2}, GpuShare{0, 1}, GpuShare{0, 2}, GpuShare{0, 1}));
}

TEST(GpuShares, RanksThatSeeAllOfTheirHostsCardsTakeThemInTurn) {
  const Words here = {"a", "b"};
  const Words there = {"c", "d"};
  EXPECT_THAT(shares_of({here, there, here, there, here}),
              ElementsAre(GpuShare{0, 2}, GpuShare{0, 1}, GpuShare{1, 1}, GpuShare{1, 1}, GpuShare{0, 2}));
}

TEST(Gather, GoesPast2GiB) {
  constexpr Index size = 2048 * mebibyte + 5;
  if (node_memory_bytes() < 5 * size) GTEST_SKIP() << "needs 10 GiB of memory";
  if (!needs_mpi()) {
    auto command = tessera_command({"--gtest_filter=Gather.GoesPast2GiB"}, 2);
    std::ranges::replace(command, program(), this_program().native());
    const auto finished = Process(command).wait();
    EXPECT_EQ(finished.code, 0) << finished.out << finished.err;
    return;
  }
  auto team = Team::launch({});
  std::string own = "first";
  if (!team.is_first()) own.assign(size, '.').replace(size - 6, 6, "second");
  const auto all = team.gather(own);
  EXPECT_EQ(all.at(0), "first");
  ASSERT_EQ(std::ssize(all.at(1)), size);
  for (Index place = 0; place < size - 6; place += mebibyte) ASSERT_EQ(all[1][place], '.');
  EXPECT_TRUE(all[1].ends_with(".second"));
}

class Publishing : public InFolder {};

TEST_F(Publishing, TheSecondOfTwoRunsIsToldOfTheFirst) {
  const auto publish = [&] { publish_file(write("partial", "ours"), write("result", "theirs"), false); };
  EXPECT_THAT(publish, ::testing::ThrowsMessage<SystemError>(HasSubstr("result: another run wrote it")));
  EXPECT_EQ(contents_of(at("result")), "theirs");
}

TEST(SlurmAnswers, AJobIsFoundInEachOfSbatchsForms) {
  EXPECT_THAT(slurm::job_id_in("108\n"), Optional(FieldsAre("108", "")));
  EXPECT_THAT(slurm::job_id_in("Welcome; 3 nodes are free\n108;other\n"), Optional(FieldsAre("108", "other")));
  EXPECT_THAT(slurm::job_id_in("Submitted batch job 104\nHours left:\n500\n"), Optional(FieldsAre("104", "")));
  EXPECT_THAT(slurm::job_id_in("Submitted batch job 7 on cluster far\r\n"), Optional(FieldsAre("7", "far")));
  EXPECT_EQ(slurm::job_id_in("Submitted batch job\n"), std::nullopt);
}

TEST(SlurmAnswers, RowsOfTheQueueKeepTheirReasonsAndFolders) {
  EXPECT_THAT(
      slurm::queue_rows_in("CLUSTER: far\n7 PENDING Nodes are DOWN|/a b|c\nd\n8 RUNNING None|/e\n"),
      ElementsAre(FieldsAre("7", "PENDING", "Nodes are DOWN", "/a b|c\nd"), FieldsAre("8", "RUNNING", "None", "/e")));
}

TEST(SlurmOptions, TheClusterIsFoundInEachOfItsSpellings) {
  const auto asked = [](const Words& options) {
    slurm::Settings settings;
    settings.options = options;
    return slurm::clusters_asked(settings);
  };
  for (const auto* option : {"--clusters=a,b", "--clusters a,b", "-Ma,b", "--hold -M 'a,b' # -M c"})
    EXPECT_THAT(asked({option}), ElementsAre("a", "b")) << option;
  EXPECT_THAT(asked({"--cluster-constraint=x", "--comment='see -M c'"}), ElementsAre(""));
}

}  // namespace
}  // namespace tessera::test
