#include <cmath>

#include "io/cubes/cube_file.hpp"
#include "tests/reference/reference.hpp"
#include "tests/support/cubes.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/program.hpp"
#include "tests/support/result.hpp"

namespace tessera::test {
namespace {

using ::testing::Contains;
using ::testing::IsSupersetOf;
using ::testing::Not;

class Commands : public InFolder {
 public:
  std::string synthesise(const std::string& stem, const Words& flags = {}, int ranks = 1) {
    succeed(
        Words{"synth", "-o", at(stem), "--lines", "40", "--samples", "53", "--bands", "50", "--materials", "5"} + flags,
        ranks);
    return at(stem + ".hdr");
  }

  Path unmix(const Words& arguments) {
    succeed(Words{"unmix", "-o", at("r.h5"), "--overwrite"} + arguments);
    return at("r.h5");
  }
};

TEST_F(Commands, SynthWritesTheSameSceneForAnyInterleaveRanksAndMemory) {
  const auto expected = pixels_of(io::open_cube({.path = synthesise("bil")}).cube).values;
  for (const char* interleave : {"bsq", "bip"}) {
    const auto scene = synthesise(interleave, {"--interleave", interleave, "--memory", "50K"}, 3);
    EXPECT_EQ(pixels_of(io::open_cube({.path = scene}).cube).values, expected);
    EXPECT_EQ(Result(at(interleave + std::string(".truth.h5"))).matrix("abundances"),
              Result(at("bil.truth.h5")).matrix("abundances"));
  }
  EXPECT_NE(pixels_of(io::open_cube({.path = synthesise("other", {"--seed", "1"})}).cube).values, expected);
}

TEST_F(Commands, SynthAddsNoiseAtTheAskedSnr) {
  const auto pixels =
      pixels_of(io::open_cube({.path = synthesise("s", {"--snr", "20", "--type", "float64"})}).cube).values;
  const Result truth(at("s.truth.h5"));
  const auto fractions = truth.matrix("abundances").transposed();
  const auto spectra = truth.matrix("endmembers");
  double noise = 0;
  for (Index pixel = 0; pixel < pixels.rows(); ++pixel) {
    noise += 50 * std::pow(reference::rms_residual(spectra, pixels.row(pixel), fractions.row(pixel)), 2);
  }
  EXPECT_NEAR(10 * std::log10(dot(pixels.values(), pixels.values()) / noise - 1), 20, 0.2);
}

TEST_F(Commands, UnmixRecoversWhatSynthMixed) {
  const auto scene = synthesise("s", {"--snr", "60", "--pure-pixels"});
  const Result truth(at("s.truth.h5"));
  {
    const Result found(unmix({scene, "--estimator", "hysime"}));
    ASSERT_EQ(found.summary()["endmembers"], 5);
    EXPECT_LT(reference::mean_spectral_angle(found.matrix("endmembers"), truth.matrix("endmembers")), 0.002);
  }
  const Result given(unmix({scene, "--endmembers", at("s.truth.h5")}));
  EXPECT_EQ(given.matrix("endmembers"), truth.matrix("endmembers"));
  EXPECT_LT(greatest_difference(given.read_numbers("abundances"), truth.read_numbers("abundances")), 0.01);
}

TEST_F(Commands, JsonIsTheStoredSummaryAndNothingElseIsPrinted) {
  const auto finished =
      succeed({"unmix", "--false-alarm", "0.01", "1e-6", synthesise("s"), "-o", at("r.h5"), "--json"});
  EXPECT_EQ(finished.err, "");
  const auto summary = Json::parse(finished.out);
  const Result result(at("r.h5"));
  EXPECT_EQ(summary, result.summary());
  EXPECT_EQ(summary["virtual_dimensionality"].size(), 2);
  for (const char* stage : {"statistics", "endmembers", "abundances", "total"}) EXPECT_GT(summary["seconds"][stage], 0);
  for (const char* activity : {"read", "compute", "reduce", "write"}) EXPECT_GT(summary["busy_seconds"][activity], 0);
  EXPECT_EQ(summary["busy_seconds"]["transfer"] > 0, engine::Device::is_gpu());
  EXPECT_THAT(result.number_attribute("/", "format_version"), ElementsAre(1));
  EXPECT_THAT(result.text_attribute("/", "inputs"), ElementsAre(at("s.hdr")));
  EXPECT_EQ(Json::parse(result.text_attribute("/", "parameters").at(0))["constraint"], "fcls");
  EXPECT_EQ(Json::parse(succeed({"info", at("r.h5"), "--json"}).out)["summary"], summary);
  EXPECT_EQ(succeed({"unmix", at("s.hdr"), "-o", at("quiet.h5"), "--quiet"}).out, "");
}

TEST_F(Commands, StopAfterEndsTheChain) {
  const auto scene = synthesise("s");
  EXPECT_THAT(Result(unmix({scene, "--stop-after", "statistics"})).names(),
              AllOf(IsSupersetOf({"band", "wavelength", "mean", "covariance", "virtual_dimensionality", "band_priority",
                                  "selected_bands"}),
                    Not(Contains("endmembers"))));
  EXPECT_THAT(Result(unmix({scene, "--stop-after", "endmembers"})).names(),
              AllOf(Contains("endmembers"), Not(Contains("abundances"))));
}

TEST_F(Commands, KeptBandsAloneAreUnmixedAndStored) {
  const auto pixels = mixed_pixels({});
  const auto scene = write_int16_envi(at("s"), pixels, "bil", "bbl = {0,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1}");
  const Result result(
      unmix({scene, "--scale", "1e4", "--keep-bands", "6", "--endmembers", "3", "--extractor", "vca", "--write-cube"}));
  auto selected = result.indices("selected_bands");
  auto kept = pixels.values.select_columns(selected);
  for (double& value : kept.values()) value /= 1e4;
  ASSERT_EQ(selected.size(), 6);
  EXPECT_LT(greatest_difference(result.matrix("cube").transposed().values(), kept.values()), 1e-7);

  const auto on_all_bands = result.matrix("endmembers");
  ASSERT_EQ(on_all_bands.columns(), 18);
  for (Index& band : selected) --band;
  const auto spectra = on_all_bands.select_columns(selected);
  const auto found = result.matrix("abundances").transposed();
  for (Index pixel = 0; pixel < found.rows(); ++pixel) {
    ASSERT_LT(greatest_difference(found.row(pixel), reference::best_over_all_subsets(spectra, kept.row(pixel), true)),
              1e-6);
  }
  const Index chosen = result.indices("endmember_line")[0] * pixels.samples + result.indices("endmember_sample")[0];
  for (Index band = 0; band < 18; ++band) {
    if (std::ranges::count(selected, band) > 0) continue;
    EXPECT_DOUBLE_EQ(on_all_bands(0, band), pixels.values(chosen, band + 1) / 1e4);
  }
}

TEST_F(Commands, GivenSpectraMayCoverAllBandsOrTheGoodOnes) {
  // It has fewer pixels than bands, which given spectra allow.
  const auto scene =
      write_int16_envi(at("s"), mixed_pixels({.lines = 1, .samples = 4, .bands = 5}), "bil", "bbl = {1,0,1,1,1}");
  for (const char* table : {"rock,5000,nan,3000,2000,1000\nleaf,1000,nan,2000,4000,8000",
                            "rock,5000,3000,2000,1000\nleaf,1000,2000,4000,8000"}) {
    const Result result(unmix({scene, "--endmembers", write("given.csv", table), "--stop-after", "endmembers"}));
    EXPECT_THAT(result.read_numbers("endmembers"), ElementsAre(5000, 3000, 2000, 1000, 1000, 2000, 4000, 8000));
    EXPECT_THAT(result.read_texts("endmember_name"), ElementsAre("rock", "leaf"));
    EXPECT_THAT(result.summary()["warnings"].dump(), HasSubstr("too few"));
  }
}

TEST_F(Commands, InfoSaysWhatUnmixThenDrops) {
  auto pixels = mixed_pixels({});
  for (Index pixel = 0; pixel < pixels.values.rows(); ++pixel) {
    pixels.values(pixel, 4) = 0;
    pixels.values(pixel, 6) = -1;
  }
  pixels.values(8, 9) = -1;
  const auto scene = write_int16_envi(at("s"), pixels, "bip", "data ignore value = -1");
  EXPECT_THAT(succeed({"info", scene}).out, HasSubstr("13 lines x 37 samples x 19 bands, int16, bip"));
  EXPECT_THAT(succeed({"info", scene, "--scan"}).out,
              AllOf(HasSubstr("(constant): 4"), HasSubstr("(all no-data): 6"), HasSubstr("480 of 481")));
  const auto scanned = Json::parse(succeed({"info", scene, "--scan", "--json"}).out);
  const auto summary = Result(unmix({scene, "--screen", "off"})).summary();
  for (const char* key : {"dropped_because", "bands_used", "pixels_used"}) EXPECT_EQ(scanned[key], summary[key]);
}

TEST_F(Commands, TakeAnyFileName) {
  const auto stem = at("a b:c;$d \xC3\xA9\xFF/" + std::string(240, 'n'));
  succeed({"unmix", write_int16_envi(stem, mixed_pixels({})), "-o", stem + ".h5"}, 2);
  EXPECT_EQ(Result(stem + ".h5").summary()["pixels_used"], 481);
}

TEST_F(Commands, HelpComesFromTheTable) {
  EXPECT_THAT(succeed({"unmix", "--help"}).out,
              AllOf(HasSubstr("--constraint fcls|nnls|ucls"), HasSubstr("Default: 1e-3 1e-4 1e-5")));
  EXPECT_THAT(tessera({"umnix"}).err, HasSubstr("did you mean 'unmix'"));
  EXPECT_EQ(tessera({}).code, 2);
}

}  // namespace
}  // namespace tessera::test
