#include "base/lines.hpp"
#include "base/parameters.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "team/node.hpp"
#include "team/system_files.hpp"
#include "tests/support/folder.hpp"

namespace tessera::test {
namespace {

using Kind = Parameter::Kind;

TEST(Parameters, SizesAreReadAsSlurmReadsThem) {
  const Parameter memory{.name = "memory", .kind = Kind::bytes, .min = 1};
  for (const char* typed : {"256M", "256m", "256MB", "256 MiB", "0.25G", "268435456"}) {
    EXPECT_EQ(parse_value(memory, {typed}), Value(256 * mebibyte)) << typed;
  }
  for (const char* typed : {"lots", "M", "-1G", "1e30T", "nan", ""}) {
    EXPECT_THROW(parse_value(memory, {typed}), InputError) << typed;
  }
}

TEST(Parameters, ACountMayAlsoBeAWordOrAFile) {
  const Parameter count{.name = "n", .kind = Kind::integer, .min = 1, .words = {"auto"}, .takes_file = true};
  EXPECT_EQ(parse_value(count, {"12"}), Value(Index{12}));
  EXPECT_EQ(parse_value(count, {"AUTO"}), Value("auto"));
  EXPECT_EQ(parse_value(count, {"Rocks.csv"}), Value("Rocks.csv"));
  EXPECT_THAT(refusal_of([&] { parse_value(count, {"0"}); }), HasSubstr("below the least value, 1"));
  EXPECT_THAT(refusal_of([&] { parse_value(count, {"2.5"}); }), HasSubstr("not a whole number"));
}

TEST(Parameters, AMistypedChoiceGetsTheNearest) {
  const Parameter choice{.name = "c", .kind = Kind::word, .words = {"fcls", "nnls", "ucls"}};
  EXPECT_THAT(refusal_of([&] { parse_value(choice, {"nls"}); }), HasSubstr("did you mean 'nnls'"));
}

TEST(Text, RangesAreJoined) { EXPECT_EQ(format_ranges(std::vector<Index>{0, 1, 5, 7, 8, 9}), "0-1, 5, 7-9"); }

TEST(Strips, CoverEveryLineOnceInAlignedTiles) {
  for (const Index lines : {1, 2, 7, 64, 101}) {
    for (const int ranks : {1, 2, 3, 5, 16}) {
      for (const Index most : {1, 3, 1000}) {
        Index next = 0;
        for (int rank = 0; rank < ranks; ++rank) {
          const auto strip = deal_lines(lines, most, rank, ranks);
          ASSERT_EQ(strip.rounds, deal_lines(lines, most, 0, ranks).rounds);
          for (Index round = 0; round < strip.rounds; ++round) {
            const auto tile = strip.tile(round);
            ASSERT_EQ(tile.first, next);
            ASSERT_LE(tile.count, most);
            ASSERT_TRUE(tile.count == 0 || tile.first % strip.tile_lines == 0);
            next += tile.count;
          }
        }
        ASSERT_EQ(next, lines);
      }
    }
  }
}

TEST(Placement, RanksDivideOnlyTheCoresThatTheyShare) {
  if (!(environment("OMP_NUM_THREADS") + environment("SLURM_CPUS_PER_TASK")).empty()) GTEST_SKIP() << "threads are set";
  const std::vector<int> socket = {0, 1, 2, 3};
  EXPECT_EQ(place_rank(0, {socket, socket, {4, 5, 6}}).threads, 2);
  EXPECT_EQ(place_rank(2, {socket, socket, {4, 5, 6}}).threads, 3);
  EXPECT_FALSE(place_rank(0, {socket, socket}).shares_cores);
  EXPECT_TRUE(place_rank(0, {{0}, {0}}).shares_cores);
}

using Cgroups = InFolder;

TEST_F(Cgroups, TheTightestLimitOfAnyAncestorCounts) {
  write("proc/self/cgroup", "0::/pods/a.slice:runtime:7/step\n");
  EXPECT_EQ(cgroup_memory_bytes(folder), std::nullopt);
  write("sys/fs/cgroup/pods/memory.max", "9000\n");
  write("sys/fs/cgroup/pods/a.slice:runtime:7/memory.max", "5000\n");
  write("sys/fs/cgroup/pods/a.slice:runtime:7/step/memory.max", "max\n");
  EXPECT_EQ(cgroup_memory_bytes(folder), 5000);
  write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,memory:/job\n");
  write("sys/fs/cgroup/memory/other/memory.limit_in_bytes", "1000\n");
  write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "3000\n");
  EXPECT_EQ(cgroup_memory_bytes(folder), 3000);
}

TEST(Random, HasTheMomentsOfItsDistributions) {
  constexpr int draws = 200000;
  Random random(7, Purpose::synth_pixel, 3);
  double sum = 0;
  double squares = 0;
  double gammas = 0;
  for (int draw = 0; draw < draws; ++draw) {
    const double normal = random.normal();
    sum += normal;
    squares += normal * normal;
    gammas += std::exp(random.log_gamma(0.25));
  }
  // Each bound is about five standard errors.
  EXPECT_NEAR(sum / draws, 0, 0.012);
  EXPECT_NEAR(squares / draws, 1, 0.016);
  EXPECT_NEAR(gammas / draws, 0.25, 0.006);
}

using Files = InFolder;

TEST_F(Files, PublishingKeepsAFileThatAppearedMeanwhile) {
  write("result", "theirs");
  EXPECT_THROW(publish_file(write("partial", "ours"), at("result"), false), SystemError);
  EXPECT_EQ(contents_of(at("result")), "theirs");
  publish_file(at("partial"), at("result"), true);
  EXPECT_EQ(contents_of(at("result")), "ours");
}

}  // namespace
}  // namespace tessera::test
