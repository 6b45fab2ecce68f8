// Release 5's own figures, with the tolerances that expected.json gives.

#include <numeric>
#include <set>

#include "base/text.hpp"
#include "dpm/detections.hpp"
#include "io/annotations/annotations.hpp"
#include "io/images/image_file.hpp"
#include "io/models/dpm_files.hpp"
#include "learn/average_precision.hpp"
#include "tests/dpm/reference.hpp"
#include "tests/dpm/runs.hpp"
#include "tests/dpm/scanning.hpp"

namespace tessera::test {
namespace {

constexpr double score_tolerance = 1e-4;
constexpr double box_tolerance = 1e-3;

class Release5 : public DetectRuns {
 public:
  static dpm::PlanarImage planar_of(const Json& entry) {
    return dpm::to_planar(io::read_image(dpm_data(entry["image"])));
  }

  static void expect_box(std::span<const double> found, const Json& wanted) {
    EXPECT_THAT(std::vector(found.begin(), found.end()),
                ::testing::Pointwise(::testing::DoubleNear(box_tolerance), wanted.get<std::vector<double>>()));
  }
  static void expect_box(const dpm::Box& box, const Json& wanted) {
    expect_box(std::array{box.x1, box.y1, box.x2, box.y2}, wanted);
  }

  static void expect_place(const dpm::Model& model, dpm::Position position, const Json& wanted) {
    EXPECT_THAT(
        (std::array{position.level, position.y + model.padding.rows + 1, position.x + model.padding.columns + 1}),
        ElementsAre(wanted["level"], wanted["y"], wanted["x"]));
  }

  static void expect_parts(const dpm::Model& model, const dpm::Scan& scan, const dpm::Detection& best,
                           const Json& wanted) {
    const auto placements = scan.placements_of(best.candidate);
    ASSERT_EQ(placements.size(), wanted["root_then_parts"].size());
    for (auto placed = placements.begin(); const auto& part : wanted["root_then_parts"]) {
      EXPECT_EQ(placed->filter + 1, part["filter"]);
      expect_place(model, placed->position, part);
      EXPECT_NEAR(placed->response, part["response"], score_tolerance);
      EXPECT_NEAR(placed->after_deformation, part["after_deformation"], score_tolerance);
      expect_box(dpm::filter_box(model, *placed++), part["box"]);
    }
    expect_box(dpm::regressed_box(model, scan.candidates[best.candidate].component, best.box, placements),
               wanted["regressed_box_unclipped"]);
  }

  /// The figures of a subset of a result's images follow from its verdicts.
  static learn::PrecisionRecall accuracy_on(const Result& result, Index object_class, const std::string& list) {
    const auto text = contents_of(list);
    const auto lines = split_lines(text);
    const std::set<std::string> stems(lines.begin(), lines.end());
    learn::PrecisionRecall accuracy;
    io::Annotations annotations(dpm_data("voc"));
    const auto name = result.read_texts("classes").at(object_class);
    for (const Index entry : annotations.match(std::vector(stems.begin(), stems.end()))) {
      for (const auto& object : annotations.objects(entry, std::nullopt)) {
        accuracy.objects += object.object_class == name && !object.object.difficult ? 1 : 0;
      }
    }
    const auto paths = result.read_texts("images");
    const auto images = result.indices("detections/image");
    const auto classes = result.indices("detections/class");
    const auto matches = result.indices("detections/match");
    const auto scores = result.read_numbers("detections/score");
    std::vector<float> misses;
    for (std::size_t i = 0; i < scores.size(); ++i) {
      if (classes[i] != object_class || matches[i] < 0 || !stems.contains(Path(paths[images[i]]).stem())) continue;
      (matches[i] == 1 ? accuracy.hits : misses).push_back(static_cast<float>(scores[i]));
    }
    std::ranges::sort(accuracy.hits, std::greater());
    accuracy.misses = learn::count_misses(accuracy.hits, misses);
    return accuracy;
  }

  static void expect_accuracy(const Json& found, const Json& wanted) {
    EXPECT_EQ(found["objects"], wanted["npos"]);
    EXPECT_EQ(found["true_positives"], wanted["true_positives"]);
    EXPECT_NEAR(found["false_positives"], wanted["false_positives"], 2) << "a score may lie on the threshold";
    EXPECT_NEAR(found["ap"], wanted["ap"], 0.002);
  }

  /// Only a GPU computes anything else for `fast`.
  void expect_fast_to_agree(const Words& arguments, const Json& exact) const {
    if (!engine::Device::is_gpu()) return;
    const auto fast = Result(run("detect", "fast.h5", arguments + Words{"--precision", "fast"})).summary()["classes"];
    for (std::size_t i = 0; i < exact.size(); ++i) EXPECT_NEAR(fast[i]["ap"], exact[i]["ap"], 0.005);
  }
};

TEST_F(Release5, StagesHold) {
  const auto stages = expected()["stages"];
  const auto planar = planar_of(stages);
  // The kernels keep no shrunk image, and are held to the reference's features elsewhere.
  const auto shrunk = reference::shrink(reference::pixels_of(planar), 1 / std::pow(std::pow(2, 0.1), 3));
  EXPECT_THAT((std::array{shrunk.rows, shrunk.columns}),
              ElementsAre(stages["shrink"]["rows"], stages["shrink"]["columns"]));
  for (int k = 0; k < 3; ++k) EXPECT_NEAR(shrunk(150, 200, k), stages["shrink"]["rgb_at_y150_x200"][k], 1e-7);

  for_each_kernel_variant([&](engine::Kernels kernels) {
    engine::Device device({.threads = 2}, kernels);
    const auto levels = levels_on(device, planar, {});
    ASSERT_EQ(levels.size(), stages["levels"].size());
    for (const auto& wanted : stages["levels"]) {
      const auto& [size, features] = levels[wanted["level"].get<int>()];
      EXPECT_THAT((std::array{size.rows, size.columns}), ElementsAre(wanted["rows"], wanted["columns"]));
      EXPECT_NEAR(8 / dpm::cell_size_px({}, wanted["level"]), wanted["scale"], 1e-5);
      const double sum = wanted["sum_of_features"];
      EXPECT_NEAR(std::accumulate(features.begin(), features.end(), 0.0), sum, 1e-3 + 1e-6 * sum) << wanted["level"];
    }
    for (const auto& wanted : stages["cells"]) {
      const auto& [size, features] = levels[wanted["level"].get<int>()];
      const float* cell =
          &features[(wanted["y"].get<int>() * size.columns + wanted["x"].get<int>()) * dpm::cell_features];
      for (const double feature : wanted["features"]) EXPECT_NEAR(*cell++, feature, 2e-6);
    }
  });
}

TEST_F(Release5, AllEightCasesHold) {
  const auto cases = expected()["cases"];
  ASSERT_EQ(cases.size(), 8);
  engine::Device device({.threads = 2});
  auto settings = roomy;
  settings.traces_parts = true;
  for (const auto& wanted : cases) {
    SCOPED_TRACE(wanted["model"].dump() + " on " + wanted["image"].dump());
    const auto planar = planar_of(wanted);
    ASSERT_EQ(std::accumulate(planar.planes.begin(), planar.planes.end(), Index{0}), wanted["sum_of_rgb_values"]);
    const std::vector<dpm::Target> targets{{io::read_dpm_model(dpm_data(wanted["model"])), wanted["threshold"]}};
    const auto& model = targets.front().model;
    EXPECT_EQ(levels_on(device, planar, model).size(), wanted["levels"]);
    const auto scan = dpm::Detector(device, targets, settings).scan(planar);
    std::set<dpm::Position> positions;
    for (const auto& candidate : scan.candidates) positions.insert(candidate.position);
    EXPECT_EQ(positions.size(), wanted["candidates"]);

    const auto detections = dpm::rank_candidates(targets, scan).front().suppress(0.5);
    ASSERT_EQ(detections.size(), wanted["after_suppression"]);
    for (auto detection = detections.begin(); const auto& listed : wanted["detections"]) {
      const auto& candidate = scan.candidates[detection->candidate];
      EXPECT_NEAR(candidate.score, listed["score"], score_tolerance);
      EXPECT_EQ(candidate.component + 1, listed["component"]);
      expect_place(model, candidate.position, listed);
      expect_box(detection++->box, listed["box"]);
    }
    if (wanted.contains("best_detection")) expect_parts(model, scan, detections.front(), wanted["best_detection"]);
  }
}

TEST_F(Release5, TheResultHasItsBoxesPartsAndRegressedBoxes) {
  const auto wanted = expected()["cases"][2];
  const Words arguments{dpm_data(wanted["image"]), "--model", dpm_data(wanted["model"]), "--threshold", "-1"};
  const Result plain(run("detect", "plain.h5", arguments + Words{"--parts"}));
  EXPECT_THAT(plain.read_texts("classes"), ElementsAre("bicycle"));
  EXPECT_THAT(plain.indices("detections/component"), ElementsAre(wanted["detections"][0]["component"].get<int>() - 1));
  EXPECT_THAT(plain.text_attribute("detections/box", "convention").at(0), HasSubstr("PASCAL's 1-based"));
  expect_box(plain.read_numbers("detections/box"), wanted["detections"][0]["box"]);
  const auto parts = plain.read_numbers("detections/parts");
  ASSERT_EQ(parts.size(), 8 * 4);
  for (std::size_t i = 0; i < 8; ++i)
    expect_box(std::span(parts).subspan(4 * i, 4), wanted["best_detection"]["root_then_parts"][i + 1]["box"]);

  auto box = wanted["best_detection"]["regressed_box_unclipped"].get<std::vector<double>>();
  box = {std::max(box[0], 1.0), std::max(box[1], 1.0), std::min<double>(box[2], wanted["width"]),
         std::min<double>(box[3], wanted["height"])};
  expect_box(Result(run("detect", "moved.h5", arguments + Words{"--regress-boxes"})).read_numbers("detections/box"),
             box);
}

TEST_F(Release5, TheSixAveragePrecisionsOnVocHold) {
  const auto all = expected()["average_precision"];
  const Words arguments{dpm_data(all[0]["images"]), "--annotations", dpm_data("voc/Annotations"), "--model",
                        voc_model("person"),        voc_model("car")};
  const Result result(run("detect", "r.h5", arguments));
  const auto classes = result.summary()["classes"];
  for (int i = 0; i < 6; ++i) {
    const auto subset = accuracy_on(result, i / 3, dpm_data(all[i]["images"]));
    expect_accuracy({{"objects", subset.objects},
                     {"true_positives", subset.true_positives()},
                     {"false_positives", subset.false_positives()},
                     {"ap", subset.average_precision()}},
                    all[i]);
    if (i % 3 == 0) expect_accuracy(classes[i / 3], all[i]);
  }
  EXPECT_THAT(result.read_numbers("average_precision"), ElementsAre(classes[0]["ap"], classes[1]["ap"]));
  expect_fast_to_agree(arguments, classes);
}

TEST_F(Release5, TheAveragePrecisionOnPennFudanHolds) {
  const auto wanted = expected()["average_precision"][6];
  const Words arguments{dpm_data(wanted["images"]), "--annotations", street_annotations(),      "--model",
                        dpm_data(wanted["model"]),  "--threshold",   wanted["threshold"].dump()};
  const auto classes = Result(run("detect", "r.h5", arguments)).summary()["classes"];
  expect_accuracy(classes[0], wanted);
  expect_fast_to_agree(arguments, classes);
}

TEST_F(Release5, TheWorkingThresholdGivesMostlyTrueBoxesOnPennFudan) {
  const Words flags{"--annotations", street_annotations(), "--model", voc_model("person"), "--threshold", "auto"};
  const auto person = Result(run("detect", "r.h5", streets(0, 40) + flags)).summary()["classes"][0];
  EXPECT_GE(person["precision"], 0.55);
  EXPECT_GE(person["recall"], 0.8);
}

TEST_F(Release5, OpenCvsXmlHoldsTheSameModel) {
  const auto xml = io::read_dpm_model(xml_model());
  const auto mat = io::read_dpm_model(dpm_data("models/INRIA/inriaperson_final.mat"));
  const auto numbers = [](const dpm::Model& model) {
    std::vector<float> all{static_cast<float>(model.padding.rows), static_cast<float>(model.padding.columns)};
    for (const auto& rule : model.components()) {
      all.insert(all.end(), rule.constant.begin(), rule.constant.end());
      for (const auto& [symbol, anchor, deformation] : rule.terms) {
        const auto [x, y] = deformation.value_or(dpm::Deformation{});
        all.insert(all.end(), {static_cast<float>(anchor.x), static_cast<float>(anchor.y), x.quadratic, x.linear,
                               y.quadratic, y.linear});
        std::ranges::copy(model.filters[*model.symbols[symbol].filter].weights, std::back_inserter(all));
      }
    }
    return all;
  };
  EXPECT_THAT(numbers(xml), ::testing::Pointwise(::testing::FloatNear(2e-6F), numbers(mat)));
  EXPECT_EQ(xml.interval, 5);
  EXPECT_EQ(xml.threshold, -0.5);
}

}  // namespace
}  // namespace tessera::test
