#include "team/node.hpp"
#include "tests/reference/reference.hpp"
#include "tests/support/cubes.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/program.hpp"
#include "tests/support/result.hpp"

namespace tessera::test {
namespace {

int gpu_count() {
  if (!engine::Device::is_gpu()) return 0;
  return static_cast<int>(
      std::ranges::count(Process({"nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"}).wait().out, '\n'));
}

class MachineShape : public InFolder {
 public:
  static constexpr double no_data = -9999;

  MachineShape() : pixels(mixed_pixels({.lines = 23, .samples = 67, .bands = 40, .materials = 7})) {
    for (Index pixel = 0; pixel < 5 * pixels.samples; ++pixel)
      std::ranges::fill(pixels.values.row(pixel).first(30), no_data);
  }

  Words arguments(const std::string& interleave, const Words& flags) {
    const auto cube = write_int16_envi(at(interleave), pixels, interleave,
                                       "reflectance scale factor = 10000\ndata ignore value = -9999\n");
    return Words{"unmix", cube, "--endmembers", "7", "--write-cube", "-o", at(std::to_string(++runs) + ".h5")} + flags;
  }

  Path unmix(int ranks, const std::string& interleave = "bil", const Words& flags = {}) {
    succeed(arguments(interleave, flags), ranks);
    return last_result();
  }
  [[nodiscard]] Path last_result() const { return at(std::to_string(runs) + ".h5"); }

  static void expect_same(const Result& found, const Result& expected) {
    for (const char* name : {"band", "mean", "covariance", "virtual_dimensionality", "selected_bands", "endmember_line",
                             "endmember_sample", "cube"}) {
      EXPECT_EQ(greatest_difference(found.read_numbers(name), expected.read_numbers(name)), 0) << name;
    }
    // BLAS rounds a pixel's products by its place in the tile, which can move the last digit of a float.
    for (const char* name : {"endmembers", "abundances", "residual"}) {
      EXPECT_LT(greatest_difference(found.read_numbers(name), expected.read_numbers(name)), 1e-6) << name;
    }
  }

  Pixels pixels;
  int runs = 0;
};

class Ranks : public MachineShape, public ::testing::WithParamInterface<int> {};
INSTANTIATE_TEST_SUITE_P(MachineShape, Ranks, ::testing::Values(1, 2, 3, 5), ::testing::PrintToStringParamName());

TEST_P(Ranks, GiveTheExactCovarianceAndTheSameChoicesForEachInterleaveAndTileSize) {
  const Result expected(unmix(1));
  const auto rows = first_indices(pixels.values.rows());
  EXPECT_EQ(expected.matrix("covariance"),
            reference::exact_covariance(pixels.values.select_rows(std::span(rows).subspan(5 * pixels.samples)), 10000));
  for (const char* interleave : {"bsq", "bil", "bip"}) {
    for (const auto& flags : {Words{"--memory", "40K"}, Words{"--tile-lines", "3", "--compress"}, Words{}}) {
      SCOPED_TRACE(interleave + (flags.empty() ? "" : flags[0]));
      const Result found(unmix(GetParam(), interleave, flags));
      expect_same(found, expected);
      EXPECT_THAT(found.number_attribute("/", "ranks"), ElementsAre(GetParam()));
    }
  }
}

TEST_F(MachineShape, MoreRanksThanLinesWork) {
  pixels = mixed_pixels({.lines = 2, .samples = 300, .materials = 7});
  const Words flags = {"--criterion", "id", "--estimator", "nwhfc", "--keep-bands", "12"};
  const Result expected(unmix(1, "bsq", flags));
  expect_same(Result(unmix(5, "bsq", flags)), expected);
  expect_same(Result(unmix(5, "bsq", flags + Words{"--compress"})), expected);
}

TEST_F(MachineShape, FloatCubesAgreeToTwelveDigits) {
  succeed({"synth", "-o", at("scene"), "--lines", "31", "--samples", "50", "--bands", "30", "--type", "float32"});
  succeed({"unmix", at("scene.hdr"), "-o", at("1.h5")});
  succeed({"unmix", at("scene.hdr"), "-o", at("3.h5"), "--tile-lines", "2"}, 3);
  const auto expected = Result(at("1.h5")).read_numbers("covariance");
  EXPECT_LT(greatest_difference(Result(at("3.h5")).read_numbers("covariance"), expected),
            1e-12 * std::ranges::max(expected));
}

TEST_F(MachineShape, TheOtherBackEndAgrees) {
  const auto other = environment("TESSERA_OTHER_BUILD");
  if (other.empty()) GTEST_SKIP() << "set TESSERA_OTHER_BUILD to the tessera of the other back end";
  pixels = mixed_pixels({.lines = 150, .samples = 301, .bands = 224, .materials = 7});
  for (const auto& flags : {Words{}, Words{"--criterion", "id", "--estimator", "hysime", "--keep-bands", "30"}}) {
    ASSERT_EQ(Process(Words{other} + arguments("bil", flags)).wait().code, 0);
    const Result theirs(last_result());
    const Result ours(unmix(1, "bil", flags));
    EXPECT_NE(ours.summary()["backend"], theirs.summary()["backend"]);
    expect_same(ours, theirs);
  }
}

TEST_F(MachineShape, ForcedNcclEqualsMpiOrIsRefusedByTheCpuBuild) {
  if (gpu_count() == 0) {
    const auto refused = tessera(arguments("bil", {"--reduce", "nccl"}));
    EXPECT_EQ(refused.code, 2);
    EXPECT_THAT(refused.err, HasSubstr("needs the CUDA build"));
    return;
  }
  const Result forced(unmix(1, "bil", {"--reduce", "nccl", "--criterion", "id"}));
  EXPECT_THAT(forced.text_attribute("/", "reduce"), ElementsAre("nccl"));
  expect_same(forced, Result(unmix(1, "bil", {"--reduce", "mpi", "--criterion", "id"})));
}

TEST_F(MachineShape, RanksThatShareAGpuReduceThroughMpi) {
  const int gpus = gpu_count();
  if (gpus == 0) GTEST_SKIP() << "needs a GPU";
  const auto summary = Result(unmix(gpus + 1)).summary();
  EXPECT_EQ(summary["reduce"], "mpi");
  EXPECT_EQ(summary["shared_gpu"], true);
  const auto refused = tessera(arguments("bil", {"--reduce", "nccl"}), gpus + 1);
  EXPECT_EQ(refused.code, 2);
  EXPECT_THAT(refused.err, HasSubstr("ranks share one"));
}

TEST_F(MachineShape, NcclBetweenCardsEqualsMpi) {
  const int gpus = gpu_count();
  if (gpus < 2) GTEST_SKIP() << "needs two GPUs";
  const Result between_cards(unmix(gpus));
  EXPECT_THAT(between_cards.text_attribute("/", "reduce"), ElementsAre("nccl"));
  expect_same(between_cards, Result(unmix(gpus, "bil", {"--reduce", "mpi"})));
}

}  // namespace
}  // namespace tessera::test
