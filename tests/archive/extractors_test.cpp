#include <cmath>
#include <iostream>

#include "hsi/synthetic.hpp"
#include "io/cubes/cube_file.hpp"
#include "io/spectra/spectra.hpp"
#include "tests/reference/reference.hpp"
#include "tests/support/cubes.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/program.hpp"
#include "tests/support/result.hpp"

namespace tessera::test {
namespace {

using enum hsi::Method;

double median_angle(Bench& bench, const Matrix& truth, hsi::Method method) {
  std::vector<double> angles(20);
  for (Index seed = 0; seed < 20; ++seed)
    angles[seed] = reference::mean_spectral_angle(bench.extract(truth.rows(), 8, seed, method).spectra, truth);
  std::ranges::sort(angles);
  return (angles[9] + angles[10]) / 2;
}

TEST(Extractors, AllFindThePurePixelsOfANoiselessScene) {
  const Mixture mixture{.materials = 5, .snr_db = HUGE_VAL, .scale = 1};
  Bench bench(cube_in_memory(mixed_pixels(mixture), SampleType::float64));
  for (const auto method : {refined, vca, atgp, nfindr}) {
    EXPECT_LT(reference::mean_spectral_angle(bench.extract(5, 8, 0, method).spectra,
                                             hsi::smooth_spectra(5, mixture.bands, mixture.seed)),
              1e-5)
        << static_cast<int>(method);
  }
}

TEST(Extractors, AtgpStartsWithTheLongestPixel) {
  const auto pixels = mixed_pixels({.snr_db = HUGE_VAL, .scale = 1});
  auto directions = pixels.values;
  const auto lengths = normalise_rows(directions);
  Bench bench(cube_in_memory(pixels, SampleType::float64));
  EXPECT_NEAR(lengths[bench.extract(4, 1, 0, atgp).pixels.front()], std::ranges::max(lengths), 1e-6);
}

using Refined = WithRealData;

TEST_F(Refined, IsNearTheBestPublishedOnRealScenes) {
  // The manual's figures for refined, atgp and nfindr, with 0.002 rad to spare.
  for (const auto& [scene, truth, max_angles] :
       {std::tuple{"Samson.mat", "Samson_GT.mat", std::array{0.025, 0.060, 0.074}},
        {"jasperRidge2_R198.mat", "Jasper_GT.mat", {0.040, 0.278, 0.141}},
        {"Rcuprite50x90x188.mat", "USGS_lib_DesertVanish_Montmorillonite_Alunite_188b.mat", {0.113, 0.152, 0.144}}}) {
    const auto cube = io::open_cube({.path = data("hsi/") + scene, .scratch_folder = folder}).cube;
    const auto spectra = io::read_spectra(io::SpectraSource(data("hsi/") + truth), {{cube.layout.bands}, {}}).values;
    Bench bench(cube, {}, unscreened);
    auto max_angle = max_angles.begin();
    for (const auto method : {refined, atgp, nfindr}) {
      const double angle = median_angle(bench, spectra, method);
      std::cout << scene << ", " << std::array{"refined", "vca", "atgp", "nfindr"}[static_cast<int>(method)] << ": "
                << angle << " rad\n";
      EXPECT_LE(angle, *max_angle++) << scene;
    }
  }
}

TEST_F(Refined, IsNoWorseThanVcaOnSyntheticScenes) {
  for (const Words& mixing :
       {Words{"--pure-pixels"}, {"--concentration", "1", "--pure-pixels"}, {"--concentration", "2"}}) {
    for (const char* snr : {"20", "30", "40"}) {
      succeed(Words{"synth", "-o", at("s.hdr"), "--overwrite", "--lines", "64", "--samples", "64", "--materials", "5",
                    "--snr", snr, "--library", data("hsi/USGS_pruned_10_deg.mat")} +
              mixing);
      const auto truth = Result(at("s.truth.h5")).matrix("endmembers");
      Bench bench(io::open_cube({.path = at("s.hdr")}).cube);
      const double excess = median_angle(bench, truth, refined) - median_angle(bench, truth, vca);
      std::cout << mixing.back() << ", " << snr << " dB: " << excess << " rad over vca\n";
      EXPECT_LE(excess, 1e-9);
    }
  }
}

TEST_F(Refined, AndTheOthersGiveTheSameOnAnyRanksAndAreScoredAgainstTheTruth) {
  const Words words = {"unmix",      data("hsi/jasperRidge2_R198.mat"), "--scale", "5000",
                       "--truth",    data("hsi/Jasper_GT.mat"),         "-o",      at("r.h5"),
                       "--overwrite"};
  for (const std::string extractor : {"refined", "atgp", "nfindr"}) {
    const auto own = words + Words{"--endmembers", "4", "--extractor", extractor};
    succeed(own);
    const auto alone = Result(at("r.h5")).read_numbers("endmembers");
    const auto summary = Result(at("r.h5")).summary();
    EXPECT_EQ(summary["averaged"], extractor == "refined");
    succeed(own + Words{"--tile-lines", "7"}, 3);
    EXPECT_LT(greatest_difference(Result(at("r.h5")).read_numbers("endmembers"), alone), 1e-6) << extractor;
    EXPECT_NEAR(Result(at("r.h5")).summary()["abundance_rmse"], summary["abundance_rmse"], 1e-6);
  }
  const auto given = Json::parse(succeed(words + Words{"--endmembers", data("hsi/Jasper_GT.mat"), "--json"}).out);
  EXPECT_NEAR(given["abundance_rmse"], 0.08512826, 1e-7);
  EXPECT_NEAR(given["mean_spectral_angle"], 0, 1e-7);
}

TEST_F(Refined, ScaledAbundancesAreThoseOfSamsonsReference) {
  const auto truth = data("hsi/Samson_GT.mat");
  const Words words = {"unmix", data("hsi/Samson.mat"), "--endmembers", truth, "--truth", truth, "--constraint"};
  succeed(words + Words{"scaled", "-o", at("scaled.h5")});
  succeed(words + Words{"nnls", "-o", at("nnls.h5")});
  const Result scaled(at("scaled.h5"));
  // The listed figure is for spectra that peak at exactly 1, which these miss by a little.
  EXPECT_NEAR(scaled.summary()["abundance_rmse"], 0.002012, 5e-6);
  const auto free = Result(at("nnls.h5")).matrix("abundances");
  EXPECT_NEAR(scaled.read_numbers("abundance_sum")[77], free(0, 77) + free(1, 77) + free(2, 77), 1e-6);
}

}  // namespace
}  // namespace tessera::test
