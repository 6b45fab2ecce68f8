#include "hsi/regions/regions.hpp"

#include <cmath>

#include "base/random.hpp"
#include "hsi/regions/roc.hpp"
#include "tests/support/folder.hpp"

namespace tessera::test {
namespace {

using namespace hsi;

/// Feeds a map with `score(plane, line, sample)`, in tiles of 7 lines.
class ScoreMaps : public ::testing::Test {
 public:
  template <class Score>
  ScoreMap& fill(const Scores& scores, Index lines, Index samples, Index memory_bytes, const Score& score) {
    map.reset();
    context.begin_task({.memory_bytes = memory_bytes});
    map.emplace(context, scores, lines, samples, std::filesystem::temp_directory_path());
    for (Index first = 0; first < lines; first += 7) {
      const Index count = std::min<Index>(7, lines - first);
      std::vector<float> tile;
      for (Index i = 0; i < scores.planes * count * samples; ++i)
        tile.push_back(static_cast<float>(score(i / (count * samples), first + i / samples % count, i % samples)));
      map->add({first, count}, tile.data());
    }
    return *map;
  }

  Team team{Placement{.threads = 2}};
  engine::Context context{team};
  std::optional<ScoreMap> map;
};

TEST_F(ScoreMaps, ArmsThatMeetLaterAreOneRegionOfThePeaksTargetInMemoryOrOnDisk) {
  // A U whose arms cross many pieces, and a pixel that touches it at a corner. Smaller angles are nearer.
  const auto angle = [](Index plane, Index line, Index sample) {
    if (line == 901 && sample == 21) return plane == 1 ? 0.01 : NAN;
    const bool is_u = line >= 100 && line <= 900 && (sample == 10 || sample == 20 || (line == 900 && sample / 10 == 1));
    return plane == 0 && (is_u || (line == 5 && sample == 499)) ? 0.0625 : 1.0;
  };
  for (const Index memory_bytes : {1024 * mebibyte, 4 * mebibyte}) {
    const auto found =
        find_regions(team, fill({ScoreKind::angle, 2}, 1000, 500, memory_bytes, angle), std::vector{0.1, 0.02}, 1);
    ASSERT_EQ(found.count, 2);
    const auto& u = found.strongest.front();
    EXPECT_THAT((std::array{u.pixels, u.line, u.sample, u.first_line, u.first_sample, Index{u.plane}}),
                ElementsAre(2 * 801 + 9 + 1, 901, 21, 100, 10, 1));
    EXPECT_EQ(u.peak, 0.01F);
    EXPECT_NEAR(u.sum, 1611 * 0.0625 + 0.01, 1e-6);
    EXPECT_EQ(found.strongest.back().pixels, 1);
  }
}

TEST_F(ScoreMaps, TheDefaultThresholdIsSixDeviationsAndABackgroundOfEachKindStaysBelowIt) {
  constexpr int bands = 20;
  for (const auto kind : {ScoreKind::normal, ScoreKind::chi_square, ScoreKind::squared_cosine, ScoreKind::angle}) {
    auto& scores = fill({kind}, 300, 200, 1024 * mebibyte, [&](Index, Index line, Index sample) {
      Random random(1, Purpose::synth_pixel, line * 200 + sample);
      const double along = random.normal();
      double square = along * along;
      for (int band = 1; band < bands; ++band) square += std::pow(random.normal(), 2);
      const double all[] = {5 + 2 * along, square, along * along / square, std::acos(along / std::sqrt(square))};
      return all[static_cast<int>(kind)];
    });
    const auto thresholds = scores.default_thresholds();
    EXPECT_EQ(find_regions(team, scores, thresholds, 1).count, 0) << static_cast<int>(kind);
    EXPECT_TRUE(kind != ScoreKind::normal || std::abs(thresholds.front() - 17) < 0.4) << thresholds.front();
  }
}

TEST_F(ScoreMaps, TheAucHalvesTiesAndHoldsForMorePositivesThanLevels) {
  const auto odd_samples = [](Index samples) {
    return [samples](LineRange lines, std::byte* truth) {
      for (Index i = 0; i < lines.count * samples; ++i) truth[i] = static_cast<std::byte>(i % 2);
    };
  };
  // Of the pairs (2, 1), (2, 2), (3, 1) and (3, 2), one is tied.
  const auto few = [](Index, Index, Index sample) { return std::array<double, 6>{1, 2, 2, 3, NAN, NAN}[sample]; };
  EXPECT_EQ(roc_of(team, fill({}, 1, 6, mebibyte, few), odd_samples(6)).auc, 0.875);
  // Two even distributions, of which one is moved by half its width.
  const auto many = [](Index, Index line, Index sample) {
    return static_cast<double>(line * 1000 + sample) / 6e5 + (sample % 2 == 1 ? 0.5 : 0);
  };
  const auto roc = roc_of(team, fill({}, 600, 1000, 1024 * mebibyte, many), odd_samples(1000));
  EXPECT_NEAR(roc.auc, 0.875, 1e-5);
  EXPECT_LT(roc.detection_rates.size(), 600U);
}

}  // namespace
}  // namespace tessera::test
