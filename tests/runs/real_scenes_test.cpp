#include <algorithm>
#include <cmath>
#include <numeric>

#include "io/cubes/cube_file.hpp"
#include "io/spectra/spectra.hpp"
#include "linalg/dense.hpp"
#include "tests/reference/reference.hpp"
#include "tests/support/cubes.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/program.hpp"
#include "tests/support/result.hpp"

namespace tessera::test {
namespace {

struct RealScene {
  const char* label;
  const char* file;
  const char* truth = nullptr;
};

const std::array<RealScene, 8> scenes = {{
    {"Jasper", "jasperRidge2_R198.mat", "Jasper_GT.mat"},
    {"Samson", "Samson.mat", "Samson_GT.mat"},
    {"Cuprite", "Rcuprite50x90x188.mat", "USGS_lib_DesertVanish_Montmorillonite_Alunite_188b.mat"},
    {"Salinas", "SalinasA_corrected.mat"},
    {"ZeroBands", "a_hsi_img_for_VI_demo.mat"},
    {"Muufl", "an_hsi_image_sub_for_demo.mat"},
    {"Neon", "formats/ex.h5"},
    {"Maize", "formats/corn-kernel-hyperspectral.raw"},
}};

class OnScene : public WithRealData, public ::testing::WithParamInterface<int> {
 public:
  static const RealScene& scene() { return scenes.at(GetParam()); }
  static std::string path() { return data("hsi/") + scene().file; }
  static Json expected() { return Json::parse(contents_of(data("hsi/expected.json")))["scenes"][scene().file]; }

  Cube cube() { return io::open_cube({.path = path(), .scale = expected()["scale"], .scratch_folder = folder}).cube; }
  static Matrix true_spectra() {
    return io::read_spectra(io::SpectraSource(data("hsi/") + scene().truth),
                            {{expected()["bands_used"].get<Index>()}, {}})
        .values;
  }
  Path unmix(const Words& flags) {
    succeed(Words{"unmix", path(), "-o", at("r.h5"), "--overwrite", "--screen", "off", "--scale",
                  expected()["scale"].dump()} +
            flags);
    return at("r.h5");
  }
};

std::string label_of(const ::testing::TestParamInfo<int>& info) { return scenes.at(info.param).label; }

using Statistics = OnScene;
INSTANTIATE_TEST_SUITE_P(RealScenes, Statistics, ::testing::Range(0, 8), label_of);

TEST_P(Statistics, AreTheListedOnes) {
  const auto listed = expected();
  for (const auto& [estimator, criterion] : {std::pair{"hfc", "snr"}, {"nwhfc", "variance"}, {"hysime", "id"}}) {
    SCOPED_TRACE(std::string(estimator) + ", " + criterion);
    const Result result(unmix({"--stop-after", "statistics", "--estimator", estimator, "--criterion", criterion}));
    const auto summary = result.summary();
    for (const char* key : {"bands_used", "pixels_used", "dropped_bands"}) EXPECT_EQ(summary[key], listed[key]) << key;
    const auto counts = listed.contains(estimator) ? listed[estimator] : Json(3, listed["hysime_k"]);
    EXPECT_EQ(Json(result.indices("virtual_dimensionality")), counts);

    auto best = result.indices("selected_bands");
    best.resize(10);
    EXPECT_EQ(Json(best), listed[criterion + std::string("_top10")]);
    auto scores = result.read_numbers("band_priority");
    std::ranges::sort(scores, std::greater{});
    // The scores are listed to seven digits.
    for (int rank = 0; rank < 10; ++rank) {
      const double score = listed[criterion + std::string("_top10_scores")][rank];
      EXPECT_NEAR(scores[rank] / score, 1, 2e-6) << rank;
    }

    const auto mean = result.read_numbers("mean");
    EXPECT_NEAR(std::reduce(mean.begin(), mean.end()) / mean.size(), listed["mean"], 1e-11);
    auto eigenvalues = linalg::SymmetricEigen(result.matrix("covariance")).values();
    // The listed values divide by N, and /covariance by N - 1.
    for (double& value : eigenvalues) value *= 1 - 1 / result.summary()["pixels_used"].get<double>();
    EXPECT_NEAR(std::reduce(eigenvalues.begin(), eigenvalues.end()), listed["covariance_trace"], 1e-10);
    for (int i = 0; i < 5; ++i)
      EXPECT_NEAR(eigenvalues[i] / listed["covariance_top5_eigenvalues"][i].get<double>(), 1, 1e-9);
  }
}

using Endmembers = OnScene;
INSTANTIATE_TEST_SUITE_P(RealScenes, Endmembers, ::testing::Range(0, 3), label_of);

TEST_P(Endmembers, AreAsNearTheTruthAsTheListedMedian) {
  const auto listed = expected()["vca"];
  const auto truth = true_spectra();
  Bench bench(cube(), {}, unscreened);
  std::vector<double> angles;
  for (Index seed = 0; seed < 20; ++seed) {
    const auto found = bench.extract(listed["p"], 8, seed);
    EXPECT_TRUE(found.projective);
    EXPECT_NEAR(found.snr_db, listed["snr_db"], 0.006);
    angles.push_back(reference::mean_spectral_angle(found.spectra, truth));
  }
  std::ranges::sort(angles);
  const double median = (angles[9] + angles[10]) / 2;
  std::cout << scene().label << ": median angle " << median << " rad, worst " << angles.back() << "\n";
  EXPECT_LE(median, listed["median_sad_20_seeds"].get<double>() + 0.015);
}

using Fcls = OnScene;
INSTANTIATE_TEST_SUITE_P(RealScenes, Fcls, ::testing::Range(0, 2), label_of);

TEST_P(Fcls, IsExactAndGivesTheListedRmse) {
  const auto listed = expected()["fcls"];
  const auto truth_file = data("hsi/") + scene().truth;
  const auto rmse_of = [&](const Result& result) {
    const auto found = result.matrix("abundances");
    // The reference lists its pixels by columns, and the scenes are square.
    const auto reference = io::read_spectra(io::SpectraSource(truth_file + ":A"), {{found.columns()}, {}}).values;
    const auto side = static_cast<Index>(std::lround(std::sqrt(found.columns())));
    double squares = 0;
    for (Index e = 0; e < found.rows(); ++e) {
      for (Index n = 0; n < found.columns(); ++n)
        squares += std::pow(found(e, n % side * side + n / side) - reference(e, n), 2);
    }
    return std::sqrt(squares / static_cast<double>(found.values().size()));
  };
  for (const auto& [criterion, rmse] : listed["rmse_true_endmembers_after_band_selection"].items()) {
    // The listed figures are of the best bands, whether or not they repeat one another.
    const Result ranked(unmix({"--stop-after", "statistics", "--criterion", criterion}));
    auto best = ranked.indices("selected_bands");
    best.resize(ranked.indices("virtual_dimensionality").front());
    std::ranges::sort(best);
    Words flags = {"--endmembers", truth_file, "--use-bands"};
    for (const Index band : best) flags.push_back(std::to_string(band));
    EXPECT_NEAR(rmse_of(Result(unmix(flags))), rmse, 1e-4);
  }

  const Result result(unmix({"--endmembers", truth_file}));
  EXPECT_NEAR(rmse_of(result), listed["rmse_true_endmembers"], 1e-7);
  EXPECT_NEAR(result.summary()["rms_residual"], listed["reconstruction_rmse"], 1e-7);
  const auto found = result.matrix("abundances").transposed();
  const auto spectra = true_spectra();
  const double scale = expected()["scale"];
  auto pixels = pixels_of(cube()).values;
  for (double& value : pixels.values()) value /= scale;
  double worst = 0;
  for (Index pixel = 0; pixel < pixels.rows(); ++pixel) {
    const auto exact = reference::best_over_all_subsets(spectra, pixels.row(pixel), true);
    worst = std::max(worst, greatest_difference(found.row(pixel), exact));
  }
  std::cout << scene().label << ": at most " << worst << " from the exact solver\n";
  EXPECT_LT(worst, 1e-5);
}

using RealFiles = WithRealData;

TEST_F(RealFiles, ReadToTheirListedSums) {
  const std::vector<std::pair<std::string, double>> sums = {
      {"ang20150420t182808_corr_v1e_img_4200-4210_70-80.img", 7026.525},
      {"ang20170323t202244_rdn_7000-7010", 111813.17},
      {"caltech_425_7_7_nm", 3878.294},
      {"f080702t01p00r08rdn_c_sc01_ort_img_123_456.img", 247411},
      {"emit20250324t221005_jpl_unmix_ex", 4595.199},
      {"envi", 13176006},
      {"darkReference", 21861997},
      {"corn-kernel-hyperspectral.raw", 465077677},
      {"Radiometric_8x2_1x1.dat", 14871.974},
      {"gain.spec", 45495.42},
      {"4_noimage_agg256.dat", 547.0908},
      {"reencoded/jasper_12x20_be_bsq.img", 40877531},
      {"reencoded/jasper_12x20_be_bil.img", 40877531},
      {"reencoded/jasper_12x20_be_bip.img", 40877531},
      {"ex.h5", 588874272}};
  for (const auto& [name, sum] : sums) {
    for (const auto& path : io::cube_files(data("hsi/formats/" + name))) {
      const auto described = Json::parse(succeed({"info", path, "--scan", "--json"}).out);
      // Sums of floats are listed to seven digits or more.
      EXPECT_NEAR(described["sum"], sum, sum == std::round(sum) ? 0 : 2e-7 * sum) << path;
    }
  }
}

TEST_F(RealFiles, GiveTheirOwnMetadata) {
  const auto open = [](const std::string& name) { return io::open_cube({.path = data("hsi/formats/" + name)}).cube; };
  EXPECT_EQ(open("ang20150420t182808_corr_v1e_img_4200-4210_70-80.hdr").flagged_bands.size(), 59);
  EXPECT_EQ(open("caltech_425_7_7_nm").flagged_bands.size(), 53);
  EXPECT_EQ(pixels_of(open("reencoded/jasper_12x20_be_bsq.hdr")).values(2 * 20 + 5, 7), 327);
  const auto neon = open("ex.h5");
  EXPECT_EQ(neon.scale, 10000);
  EXPECT_EQ(neon.no_data, -9999);
  EXPECT_EQ(neon.wavelengths.size(), 426);
  EXPECT_THAT(refusal_of([&] { open("Cuprite.hdr"); }), HasSubstr("data file is missing"));
}

}  // namespace
}  // namespace tessera::test
