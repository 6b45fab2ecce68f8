#include <numeric>
#include <random>
#include <thread>

#include "dpm/detections.hpp"
#include "dpm/threshold_grid.hpp"
#include "tests/dpm/reference.hpp"
#include "tests/dpm/scanning.hpp"

namespace tessera::test {
namespace {

using dpm::Extent;
using dpm::Model;
using dpm::Target;

/// Sums of a few thousand products in single precision.
constexpr double kernel_tolerance = 2e-5;

class Kernels : public ::testing::Test {
 public:
  /// Noise, with flat blocks and stripes whose gradients tie.
  dpm::PlanarImage random_image(ImageSize size) {
    dpm::PlanarImage planar{size, std::vector<std::uint8_t>(3 * size.pixels())};
    for (Index i = 0; auto& sample : planar.planes) {
      const Index y = i / size.columns % size.rows;
      const Index x = i++ % size.columns;
      sample = (x / 24 + y / 20) % 3 == 0 ? y / 3 * 37 % 256 : random_() % 256;
    }
    return planar;
  }

  float uniform(float least, float most) { return std::uniform_real_distribution(least, most)(random_); }

  dpm::Filter random_filter(Extent size) {
    dpm::Filter filter{size, std::vector<float>(std::size_t{dpm::cell_features} * size.cells())};
    for (float& weight : filter.weights) weight = uniform(-0.1F, 0.1F);
    return filter;
  }

  dpm::Deformation random_deformation() {
    return {{uniform(0, 0.02F), uniform(-0.03F, 0.03F)}, {uniform(0, 0.02F), uniform(-0.03F, 0.03F)}};
  }

  Model random_mixture(const std::vector<Extent>& roots, const std::vector<Extent>& parts) {
    Model model;
    model.interval = 2;
    dpm::Symbol start;
    for (const auto root : roots) {
      model.padding = {std::max(model.padding.rows, root.rows), std::max(model.padding.columns, root.columns)};
      dpm::Rule rule{{{model.add_filter(random_filter(root))}}, {uniform(-1, 1), uniform(-1, 1), uniform(-1, 1)}, root};
      for (const auto part : parts) {
        const dpm::Anchor anchor{static_cast<int>(random_() % (2 * root.columns)),
                                 static_cast<int>(random_() % (2 * root.rows)), 1};
        rule.terms.push_back({model.add_filter(random_filter(part)), anchor, random_deformation()});
      }
      start.rules.push_back(rule);
    }
    model.start = static_cast<int>(model.symbols.size());
    model.symbols.push_back(start);
    return model;
  }

  /// A choice between two subtrees, one of which has a part two octaves down, and one a part on its own level.
  Model random_grammar() {
    auto model = random_mixture({{4, 3}}, {{3, 3}});
    model.extra_octave = true;
    const auto filter = [&](Extent size) { return model.add_filter(random_filter(size)); };
    const dpm::Symbol choice{
        .rules = {{{{filter({2, 3})}, {filter({3, 2}), {1, 2, 2}, random_deformation()}}, {0.3F, 0, 0.1F}},
                  {{{filter({3, 3})}, {filter({2, 2}), {-1, 1, 0}, random_deformation()}}}}};
    model.symbols[model.start].rules.front().terms.push_back(
        {static_cast<int>(model.symbols.size()), {1, 2, 0}, random_deformation()});
    model.symbols.push_back(choice);
    return model;
  }

  Target with_prefilter(Model model, float threshold) {
    dpm::Prefilter prefilter{{}, threshold};
    for (const auto& rule : model.components())
      prefilter.components.push_back({random_filter(rule.window), {0, 0.1F, -0.1F}});
    return {std::move(model), dpm::min_score, prefilter};
  }

  static reference::Scores scores_in(const dpm::Scan& scan, int model) {
    reference::Scores scores;
    for (const auto& own : scan.candidates) {
      if (own.model == model) scores[{own.component, own.position}] = own.score;
    }
    return scores;
  }

  static void expect_near(const reference::Scores& found, const reference::Scores& expected, double tolerance) {
    ASSERT_EQ(found.size(), expected.size());
    double worst = 0;
    for (auto other = expected.begin(); const auto& [place, score] : found) {
      ASSERT_TRUE(place == other->first);
      worst = std::max(worst, std::abs(score - other++->second));
    }
    EXPECT_LE(worst, tolerance);
  }

 private:
  std::mt19937 random_{1};
};

TEST_F(Kernels, FeaturesMatchTheReferenceOnAwkwardSizes) {
  Model model;
  model.interval = 3;
  model.extra_octave = true;
  for (const ImageSize size : {ImageSize{9, 11}, {41, 67}, {197, 83}, {100, 164}}) {
    const auto planar = random_image(size);
    const auto expected = reference::pyramid(planar, model);
    for_each_kernel_variant([&](engine::Kernels kernels) {
      engine::Device device({.threads = 3}, kernels);
      const auto levels = levels_on(device, planar, model);
      ASSERT_EQ(levels.size(), expected.size());
      for (auto level = levels.begin(); const auto& wanted : expected) {
        ASSERT_EQ(level->weights.size(), wanted.values.size());
        double worst = 0;
        for (std::size_t i = 0; i < wanted.values.size(); ++i)
          worst = std::max(worst, std::abs(level->weights[i] - wanted.values[i]));
        EXPECT_LT(worst, 2e-6) << size.rows << " rows, level " << level - levels.begin();
        ++level;
      }
    });
  }
}

TEST_F(Kernels, EveryScoreMatchesTheReferenceForModelsOfAnyShape) {
  const std::vector<Target> targets{
      {random_mixture(std::vector(12, Extent{2, 7}), std::vector(7, Extent{3, 6})), dpm::min_score},
      {random_mixture({{5, 3}, {1, 1}, {3, 13}}, {{1, 2}, {7, 4}, {2, 9}}), dpm::min_score},
      {random_mixture({{4, 4}}, {}), dpm::min_score},
      {random_grammar(), dpm::min_score}};
  const auto planar = random_image({83, 101});
  std::vector<reference::Scores> expected;
  for (const auto& target : targets)
    expected.push_back(reference::score(reference::pyramid(planar, target.model), target.model));
  for_each_kernel_variant([&](engine::Kernels kernels) {
    engine::Device device({.threads = 2}, kernels);
    const auto scan = dpm::Detector(device, targets, roomy).scan(planar);
    for (int i = 0; i < std::ssize(targets); ++i) expect_near(scores_in(scan, i), expected[i], kernel_tolerance);
  });
}

TEST_F(Kernels, TracedPartsAddUpToTheScore) {
  const Target target{random_mixture({{3, 4}}, {{2, 3}, {4, 2}}), 0};
  auto settings = roomy;
  settings.traces_parts = true;
  engine::Device device({});
  const auto scan = dpm::Detector(device, {target}, settings).scan(random_image({90, 70}));
  ASSERT_GT(scan.candidates.size(), 10);
  for (Index i = 0; const auto& candidate : scan.candidates) {
    float sum = target.model.components()[0].constant[std::min(2, candidate.position.level / 2)];
    for (const auto& placed : scan.placements_of(i++)) sum += placed.after_deformation;
    ASSERT_NEAR(sum, candidate.score, kernel_tolerance);
  }
}

TEST_F(Kernels, PruningKeepsExactlyTheSurvivorsWithTheirScoresAndSkipsWork) {
  static constexpr float threshold = 0.5F;
  const std::vector targets{with_prefilter(random_mixture({{4, 3}, {3, 5}}, {{3, 3}, {2, 6}}), threshold),
                            with_prefilter(random_mixture({{5, 4}}, {{4, 4}}), threshold)};
  const auto planar = random_image({150, 210});
  for_each_kernel_variant([&](engine::Kernels kernels) {
    engine::Device device({.threads = 2}, kernels);
    auto settings = roomy;
    settings.prunes = false;
    settings.surveyed_thresholds = {-50, threshold, 50};
    dpm::Detector surveyor(device, targets, settings);
    auto survivors = surveyor.scan(planar);
    const Index hypotheses = std::ssize(survivors.candidates);
    std::erase_if(survivors.candidates, [](const dpm::Candidate& own) { return own.prefilter_score <= threshold; });
    ASSERT_THAT(std::ssize(survivors.candidates), AllOf(::testing::Gt(10), ::testing::Lt(hypotheses / 4)));

    dpm::Detector pruner(device, targets, roomy);
    // What another image leaves in the skipped tiles must not be read.
    pruner.scan(random_image(planar.size));
    pruner.take_tallies();
    const auto pruned = pruner.scan(planar);
    const auto surveyed = surveyor.take_tallies();
    const auto counted = pruner.take_tallies();
    EXPECT_EQ(counted[0].hypotheses + counted[1].hypotheses, hypotheses);
    for (int i = 0; i < 2; ++i) {
      expect_near(scores_in(pruned, i), scores_in(survivors, i), 0);
      const Index left = std::ssize(scores_in(pruned, i));
      EXPECT_THAT(counted[i].survivors, ElementsAre(left));
      EXPECT_THAT(surveyed[i].survivors, ElementsAre(counted[i].hypotheses, left, 0));
      EXPECT_THAT(surveyed[i].work_left, ElementsAre(::testing::Gt(0), ::testing::Lt(surveyed[i].work), 0));
    }
  });
}

// On a GPU, parts of this size are gathered.
TEST_F(Kernels, SurvivorsWithPartsOfSixCellsKeepTheirScoresToTheBit) {
  const std::vector nine_parts(9, dpm::gathered_part);
  const std::vector targets{with_prefilter(random_mixture(std::vector(7, Extent{4, 3}), nine_parts), 0.6F),
                            with_prefilter(random_mixture({{5, 9}}, {dpm::gathered_part}), -50),
                            with_prefilter(random_mixture({{3, 3}}, nine_parts), 50)};
  engine::Device device({.threads = 2});
  for (const auto precision : {dpm::Precision::exact, dpm::Precision::fast}) {
    auto settings = roomy;
    settings.precision = precision;
    dpm::Detector pruner(device, targets, settings);
    settings.prunes = false;
    dpm::Detector surveyor(device, targets, settings);
    for (const ImageSize size : {ImageSize{150, 210}, {83, 131}}) {
      const auto planar = random_image(size);
      auto survivors = surveyor.scan(planar);
      std::erase_if(survivors.candidates, [&](const dpm::Candidate& own) {
        return own.prefilter_score <= targets[own.model].prefilter->threshold;
      });
      const auto pruned = pruner.scan(planar);
      ASSERT_GT(scores_in(survivors, 0).size(), 10);
      for (int i = 0; i < 3; ++i) expect_near(scores_in(pruned, i), scores_in(survivors, i), 0);
    }
  }
}

// On a GPU, a pass in half precision decides which hypotheses are scored exactly.
TEST_F(Kernels, AHypothesisOneBitOverTheThresholdIsFound) {
  const auto model = random_mixture({{4, 3}, {3, 6}}, std::vector(8, dpm::gathered_part));
  const auto planar = random_image({120, 150});
  engine::Device device({});
  for (auto target : {with_prefilter(model, 0), Target{model, dpm::min_score}}) {
    auto in_full = roomy;
    in_full.prunes = target.prefilter.has_value();
    const auto all = scores_in(dpm::Detector(device, {target}, in_full).scan(planar), 0);
    std::vector<float> ranked;
    for (const auto& [place, score] : all) ranked.push_back(static_cast<float>(score));
    std::ranges::sort(ranked, std::greater());
    ASSERT_GT(ranked.size(), 200);
    // Half precision rounds about every second of these down.
    for (std::size_t rank = 0; rank < 200; rank += 10) {
      target.threshold = std::nextafter(ranked[rank], dpm::no_score);
      auto expected = all;
      std::erase_if(expected, [&](const auto& own) { return own.second <= target.threshold; });
      expect_near(scores_in(dpm::Detector(device, {target}, roomy).scan(planar), 0), expected, 0);
    }
  }
}

TEST_F(Kernels, ImagesThatAreScannedAtOnceGetTheSameScoresAndTallies) {
  const std::vector targets{with_prefilter(random_mixture({{4, 3}}, std::vector(8, dpm::gathered_part)), 0.3F)};
  std::vector<dpm::PlanarImage> images;
  for (const ImageSize size : {ImageSize{150, 210}, {83, 131}, {5, 5}, {200, 90}, {150, 210}})
    images.push_back(random_image(size));
  const Placement placement{.threads = 5};
  engine::Device device(placement);
  dpm::Detector detector(device, targets, roomy);
  std::vector<reference::Scores> expected;
  for (const auto& image : images) expected.push_back(scores_in(detector.scan(image), 0));
  const auto tally = detector.take_tallies().front();

  std::vector<dpm::Scan> scans;
  if (detector.divide_cores(placement)) {
    scans.resize(images.size());
    std::vector<std::thread> threads;
    for (std::size_t i = 0; i < images.size(); ++i)
      threads.emplace_back([&, i] { scans[i] = detector.scan_on_this_core(images[i]).value(); });
    for (auto& thread : threads) thread.join();
  } else {
    detector.add_streams(placement);
    for (const auto& image : images) {
      while (!detector.can_start(image.size)) scans.push_back(detector.finish());
      detector.start(image);
    }
    EXPECT_LT(scans.size(), images.size() - 1);
    while (scans.size() < images.size()) scans.push_back(detector.finish());
  }
  for (std::size_t i = 0; i < images.size(); ++i) expect_near(scores_in(scans[i], 0), expected[i], 0);
  const auto again = detector.take_tallies().front();
  EXPECT_EQ(again.hypotheses, tally.hypotheses);
  EXPECT_EQ(again.survivors, tally.survivors);
}

TEST_F(Kernels, ACoreHasItsShareOfTheCandidatesAndAScanThatFailsIsNotTallied) {
  const std::vector targets{with_prefilter(random_mixture({{4, 3}}, std::vector(8, dpm::gathered_part)), 0)};
  const auto planar = random_image({120, 150});
  const Placement placement{.threads = 4};
  engine::Device device(placement);
  dpm::Detector unlimited(device, targets, roomy);
  if (!unlimited.divide_cores(placement)) GTEST_SKIP() << "this device scans on all its cores at once";
  const auto expected = scores_in(unlimited.scan(planar), 0);
  const auto tally = unlimited.take_tallies().front();

  int on_one_core = 0;
  int on_all_cores = 0;
  auto settings = roomy;
  for (settings.candidate_bytes = 1024 * std::ssize(expected);; settings.candidate_bytes /= 2) {
    dpm::Detector detector(device, targets, settings);
    ASSERT_TRUE(detector.divide_cores(placement));
    auto scan = detector.scan_on_this_core(planar);
    const bool fits_one_core = scan.has_value();
    try {
      if (!fits_one_core) scan = detector.scan(planar);
    } catch (const InputError&) {
      const auto left = detector.take_tallies().front();
      EXPECT_EQ(left.hypotheses, 0);
      EXPECT_EQ(left.survivors, std::vector<Index>{0});
      break;
    }
    ++(fits_one_core ? on_one_core : on_all_cores);
    expect_near(scores_in(scan.value(), 0), expected, 0);
    const auto again = detector.take_tallies().front();
    EXPECT_EQ(again.hypotheses, tally.hypotheses);
    EXPECT_EQ(again.survivors, tally.survivors);
  }
  EXPECT_GT(on_one_core, 0);
  EXPECT_EQ(on_all_cores, 2);  // the halvings from four cores' shares to one
}

TEST_F(Kernels, ScoresDoNotDependOnThreadsOrMemory) {
  const std::vector<Target> targets(3, {random_mixture({{4, 3}}, std::vector(8, Extent{3, 3})), 0});
  const auto planar = random_image({300, 260});
  engine::Device many({.threads = 5});
  const auto expected = scores_in(dpm::Detector(many, targets, roomy).scan(planar), 2);
  ASSERT_GT(expected.size(), 100);
  engine::Device one({});
  int fitting = 0;
  int refused = 0;
  for (auto settings = roomy; refused == 0;
       settings.device_bytes = std::min(settings.device_bytes, 16 * mebibyte) * 3 / 4) {
    try {
      expect_near(scores_in(dpm::Detector(one, targets, settings).scan(planar), 2), expected, 0);
      ++fitting;
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), HasSubstr("260x300 pixels need"));
      ++refused;
    }
  }
  EXPECT_GT(fitting, 2);
}

TEST_F(Kernels, FastScoresStayWithinHalfPrecision) {
  const Target target{random_mixture({{4, 5}}, std::vector(4, Extent{6, 6})), dpm::min_score};
  const auto planar = random_image({80, 90});
  auto settings = roomy;
  settings.precision = dpm::Precision::fast;
  engine::Device device({});
  expect_near(scores_in(dpm::Detector(device, {target}, settings).scan(planar), 0),
              reference::score(reference::pyramid(planar, target.model), target.model), 2e-3);
}

TEST_F(Kernels, AWindowTimesThePrefilterIsItsScore) {
  const auto target = with_prefilter(random_mixture({{4, 3}, {2, 5}}, {{3, 3}}), dpm::min_score);
  const auto planar = random_image({90, 70});
  engine::Device device({});
  dpm::Detector detector(device, {target}, roomy);
  const auto candidates = detector.scan(planar).candidates;
  ASSERT_GT(candidates.size(), 100);
  for (auto candidate = candidates.begin(); const auto& window : detector.windows(planar, candidates)) {
    const auto& [filter, constant] = target.prefilter->components[candidate->component];
    const double score = std::inner_product(window.weights.begin(), window.weights.end(), filter.weights.begin(),
                                            double{constant[std::min(2, candidate->position.level / 2)]});
    ASSERT_NEAR(score, candidate++->prefilter_score, engine::Device::is_gpu() ? 2e-3 : kernel_tolerance);
  }
}

TEST(Suppression, OverALargeImageEqualsThatOfAllPairs) {
  Model model;
  model.symbols.push_back({.rules = {{.terms = {}, .window = {9, 5}}}});
  dpm::Scan scan{{1536, 2100}, {}, 0, {}};
  std::mt19937 random(1);
  std::vector<dpm::Box> expected;
  for (int i = 0; i < 3000; ++i) {
    const int level = static_cast<int>(random() % 4 == 0 ? random() % 40 : 0);
    const auto cell = [&](Index px) { return static_cast<int>(random() % (px / 4 >> level / 10)) - 5; };
    scan.candidates.push_back(
        {.position = {level, cell(scan.size.rows), cell(scan.size.columns)}, .score = static_cast<float>(-i)});
    const auto box = window_box(model, scan.candidates.back()).clipped(scan.size);
    const auto covers = [&](const dpm::Box& better) { return intersection(better, box) / box.area() > 0.3; };
    if (!box.is_empty() && std::ranges::none_of(expected, covers)) expected.push_back(box);
  }
  std::vector<dpm::Box> found;
  const std::vector<Target> targets{{model}};
  for (const auto& detection : dpm::rank_candidates(targets, scan).front().suppress(0.3))
    found.push_back(detection.box);
  EXPECT_TRUE(found == expected);
  EXPECT_GT(expected.size(), 50);
  EXPECT_LT(expected.size(), 2000);
}

TEST(ThresholdGrid, TheChoiceIsTheFastestWithinTheLossUntilEnoughIsPruned) {
  const std::vector<dpm::GridPoint> points{{0.5, 0.9}, {0.4, 0.98}, {0.5, 0.992}, {0.49, 0.999}, {0.3, 0.9999}};
  EXPECT_EQ(dpm::fastest_point(points, 0.49, 1), 3);
  EXPECT_EQ(dpm::fastest_point(points, 0.49, 0.99), 2);
  EXPECT_EQ(dpm::fastest_point(points, 0.49, 0.95), 2);
  EXPECT_EQ(dpm::fastest_point(points, 0.6, 1), std::nullopt);
}

TEST(ThresholdGrid, LosslessPointsAreTakenBeyondEnoughWithAMargin) {
  std::vector<dpm::GridPoint> points{{0.5, 0.97, true}, {0.5, 0.98, true},   {0.5, 0.988, true},
                                     {0.5, 0.99, true}, {0.5, 0.995, false}, {0.5, 0.999, true}};
  EXPECT_EQ(dpm::fastest_point(points, 0.49, 0.97), 1) << "2% are left, and 1.2% are too near the last lossless 1%";
  EXPECT_EQ(dpm::fastest_point(points, 0.49, 0.995), 4);
  points[1].is_lossless = false;
  EXPECT_EQ(dpm::fastest_point(points, 0.49, 0.97), 0);
}

TEST(ThresholdGrid, IsCentredOnNinetyFivePercentRecallAndSpansAllObjects) {
  std::vector<dpm::ObjectScores> objects;
  for (int i = 0; i < 100; ++i) objects.push_back({static_cast<float>(i) / 50 - 3, static_cast<float>(i) / 50 - 2});
  const auto fine = dpm::fine_thresholds();
  const auto grid = dpm::default_grid(objects, 0);
  ASSERT_EQ(grid.size(), 31);
  EXPECT_EQ(std::ranges::adjacent_find(grid, std::greater_equal()), grid.end());
  EXPECT_EQ(std::ranges::count_if(objects, [&](const auto& object) { return object.best > fine[grid[15]]; }), 95);
  EXPECT_LT(fine[grid.front()], -3);
  EXPECT_GT(fine[grid.back()], objects.back().best);
  for (const float extreme : {dpm::no_score, 1e9F}) {
    const auto clamped = dpm::default_grid({}, extreme);
    EXPECT_GE(clamped.front(), 0);
    EXPECT_LT(clamped.back(), std::ssize(fine));
  }
}

}  // namespace
}  // namespace tessera::test
