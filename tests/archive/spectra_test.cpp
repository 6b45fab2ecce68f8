#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <random>

#include "hsi/spectral_match.hpp"
#include "linalg/assignment.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/program.hpp"
#include "tests/support/result.hpp"

namespace tessera::test {
namespace {

using ::testing::DoubleEq;
using ::testing::IsNan;

TEST(Assignment, IsTheCheapestOfAllPermutations) {
  std::mt19937 random(1);
  for (const auto& [rows, columns] : {std::pair{5, 5}, {3, 6}, {6, 3}, {1, 1}}) {
    Matrix costs(rows, columns);
    for (double& cost : costs.values()) cost = static_cast<double>(random() % 20);
    const auto cost_of = [&, rows = rows, columns = columns](const std::vector<Index>& matches) {
      double sum = 0;
      for (Index row = 0; row < rows; ++row)
        sum += matches[row] >= 0 && matches[row] < columns ? costs(row, matches[row]) : 0;
      return sum;
    };
    auto order = first_indices(std::max(rows, columns));
    double least = cost_of(order);
    while (std::ranges::next_permutation(order).found) least = std::min(least, cost_of(order));
    const auto found = linalg::cheapest_assignment(costs);
    EXPECT_EQ(cost_of(found), least);
    EXPECT_EQ(std::ranges::count(found, -1), std::max(0, rows - columns));
  }
}

TEST(Resampling, InterpolatesCoarseSpectraAndAveragesFineOnes) {
  Matrix coarse(1, 3);
  std::ranges::copy(std::array{4.0, 1.0, 2.0}, coarse.values().begin());
  const auto between = hsi::resample_spectra(coarse, {600, 400, 500}, {380, 390, 450, 575});
  EXPECT_THAT(std::vector(between.values().begin(), between.values().end()),
              ElementsAre(IsNan(), IsNan(), DoubleEq(1.5), DoubleEq(3.5)));

  Matrix fine(1, 40);
  std::vector<double> wavelengths(40);
  std::iota(wavelengths.begin(), wavelengths.end(), 490.5);
  fine(0, 12) = 10;
  EXPECT_DOUBLE_EQ(hsi::resample_spectra(fine, wavelengths, {500, 510})(0, 0), 1);
}

using Libraries = WithRealData;

TEST_F(Libraries, NameTheEndmembersOfASceneOnOtherWavelengths) {
  const auto usgs = data("hsi/USGS_1995_Library.mat");
  succeed({"synth", "-o", at("s.hdr"), "--lines", "40", "--samples", "40", "--materials", "3", "--snr", "50",
           "--pure-pixels", "--library", usgs});
  const auto names = Result(at("s.truth.h5")).read_texts("endmember_name");
  const Words words = {"unmix", at("s.hdr"), "--truth", at("s.truth.h5"), "-o", at("r.h5"), "--overwrite", "--json"};
  const auto summary = Json::parse(
      succeed(words + Words{"--endmembers", "3", "--library", usgs, "--exclude-wavelengths", "1340-1460,1790-1960"})
          .out);
  EXPECT_LT(summary["bands_used"], 200);
  EXPECT_LT(summary["abundance_rmse"], 0.01);
  for (int e = 0; e < 3; ++e) EXPECT_EQ(summary["library"][e][0]["name"], names.at(summary["truth_matches"][e]));
  EXPECT_LT(Json::parse(succeed(words + Words{"--endmembers", "3", "--library", data("hsi/formats/s06av95a_envi.sli")})
                            .out)["library"][0][0]["angle"],
            0.05);

  // Every third band, in micrometres, and none beyond 2,000 nm.
  const Result truth(at("s.truth.h5"));
  const auto spectra = truth.matrix("endmembers").transposed();
  const auto wavelengths = truth.read_numbers("wavelength");
  std::string table = "wavelength,a,b,c\n";
  for (Index band = 0; wavelengths[band] < 2000; band += 3)
    table += fmt::format("{},{}\n", wavelengths[band] / 1e3, fmt::join(spectra.row(band), ","));
  const auto given = Json::parse(succeed(words + Words{"--endmembers", write("coarse.csv", table)}).out);
  EXPECT_LT(given["abundance_rmse"], 0.01);
  EXPECT_THAT(given["warnings"].dump(), HasSubstr("which are left out"));
}

}  // namespace
}  // namespace tessera::test
