#include "tests/campaign/campaign.hpp"

namespace tessera::test {
namespace {

/// The files of `configs/`, on scenes that are smaller than those of its `scenes.toml`.
class Examples : public InCampaign {
 public:
  Examples() {
    copy(source_folder() / "configs", folder, std::filesystem::copy_options::recursive);
    file = "scenes.toml";
    write(file,
          replaced(replaced(contents_of(at(file)), "lines = 512", "lines = 24"), "samples = 614", "samples = 24"));
    report("run");
  }
};

TEST_F(Examples, ArchiveAndSweepRun) {
  file = "archive.toml";
  EXPECT_EQ(report("run")["done"], 4);
  file = "sweep.toml";
  EXPECT_EQ(report("run")["best"]["setting"]["endmembers"], 8);
}

TEST_F(Examples, ScalingStudiesGiveAJobForEachPoint) {
  for (const auto& [name, points] :
       {std::pair{"scaling-cores.toml", 5U}, {"scaling-cores-weak.toml", 5U}, {"scaling-gpus.toml", 8U}}) {
    file = name;
    EXPECT_EQ(report("submit", {"--dry-run"})["scripts"].size(), points + 1) << name;
  }
}

}  // namespace
}  // namespace tessera::test
