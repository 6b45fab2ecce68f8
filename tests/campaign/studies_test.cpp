#include <fmt/core.h>

#include "campaign/scaling.hpp"
#include "team/node.hpp"
#include "tests/campaign/campaign.hpp"

namespace tessera::test {
namespace {

using Study = InCampaign;

TEST_F(Study, StrongScalingRunsEachPointOnItsOwnShape) {
  add_scene("archive/a");
  const auto too_many = allowed_cores().size() + 1;
  write_campaign(fmt::format("[scaling]\nranks = [1, 2]\nthreads = [1, {}]\nrepeats = 2", too_many));
  EXPECT_EQ(report("run")["tasks_run"], 8);
  EXPECT_THAT(column(table(), "ranks"), ElementsAre("1", "1", "1", "1", "2", "2", "2", "2"));
  const auto rows = table("scaling.csv");
  ASSERT_EQ(rows.size(), 4U);
  EXPECT_EQ(rows.front().at("shared_cores"), "false");
  const auto& last = rows.back();
  EXPECT_EQ(last.at("shared_cores"), "true");
  EXPECT_EQ(last.at("threads"), std::to_string(too_many));
  const double seconds = (std::stod(table()[6].at("seconds.total")) + std::stod(table()[7].at("seconds.total"))) / 2;
  EXPECT_DOUBLE_EQ(std::stod(last.at("seconds")), seconds);
  EXPECT_DOUBLE_EQ(std::stod(last.at("speedup")), std::stod(rows.front().at("seconds")) / seconds);
  EXPECT_DOUBLE_EQ(std::stod(last.at("efficiency")),
                   std::stod(last.at("speedup")) / (2.0 * static_cast<double>(too_many)));
  EXPECT_EQ(report("run")["tasks_run"], 0);
  EXPECT_THAT(leftovers(), IsEmpty());
}

TEST_F(Study, WeakScalingGrowsTheWorkAndLabelsItsProjection) {
  add_scene("archive/a");
  write_campaign(
      "[scaling]\nmode = 'weak'\nranks = [1, 2]\nrepeats = 1\nfile_system_gb_per_second = 10\nnetwork_gb_per_second = "
      "25");
  const auto finished = call("run");
  EXPECT_THAT(column(table(), "lines"), ElementsAre("32", "64"));
  EXPECT_EQ(Result(table()[0].at("result")).read_numbers("/mean"),
            Result(table()[1].at("result")).read_numbers("/mean"));
  const auto rows = table("scaling.csv");
  EXPECT_DOUBLE_EQ(std::stod(rows[1].at("efficiency")),
                   std::stod(rows[0].at("seconds")) / std::stod(rows[1].at("seconds")));
  EXPECT_EQ(rows[1].at("kind"), "measured");
  EXPECT_EQ(rows.back().at("kind"), "projection");
  EXPECT_EQ(rows.back().at("size"), "1024");
  EXPECT_THAT(finished.out, ::testing::ContainsRegex("\n  1024 [^\n]* projection\n"));
}

TEST(Projection, FollowsTheModelOnPaper) {
  campaign::Study study;
  study.file_system_bytes_per_second = 100;
  study.network_bytes_per_second = 10;
  const campaign::ScalingRow measured{.point = {.reduce = "", .size = 2},
                                      .reduce = "",
                                      .seconds = 42,
                                      .busy_seconds = {8, 4, 33, 1, 2},
                                      .device = "",
                                      .serial_seconds = 1,
                                      .input_bytes = 300,
                                      .output_bytes = 100,
                                      .reduced_bytes = 10};
  // 1 s serial, 2 s to reduce, and the greater of 40 s shared out and 4 s on the file system.
  EXPECT_DOUBLE_EQ(project(study, measured, 8).seconds, 1 + 2 + 10);
  EXPECT_DOUBLE_EQ(project(study, measured, 1024).seconds, 1 + 2 + 4);
  study.weak = true;
  EXPECT_DOUBLE_EQ(project(study, measured, 8).seconds, 1 + 2 + 40);
  EXPECT_DOUBLE_EQ(project(study, measured, 1024).seconds, 1 + 2 + 4 * 512);
}

}  // namespace
}  // namespace tessera::test
