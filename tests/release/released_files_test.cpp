#include <fmt/core.h>

#include "campaign/store.hpp"
#include "engine/store.hpp"
#include "tests/release/attributes.hpp"
#include "tests/release/sample_inputs.hpp"

namespace tessera::test {
namespace {

struct Sample {
  std::string job;
  Words exports;
  std::string file = job + ".h5";
};

const Sample samples[] = {{"synth", {"hdr", "sli"}, "scene.truth.h5"},
                          {"unmix", {"hdr", "png", "csv"}},
                          {"pool", {"csv"}},
                          {"stereo", {"pfm", "ply"}},
                          {"ipu", {"png"}},
                          {"prefilter-train", {}},
                          {"tune", {}},
                          {"detect", {"json", "txt", "csv"}},
                          {"landmarks-train", {}},
                          {"expression-train", {}},
                          {"landmarks", {"pts", "csv"}},
                          {"falls-train", {"onnx", "h"}},
                          {"falls", {"csv"}},
                          {"mcu", {"csv"}},
                          {"classify-train", {"onnx", "h"}},
                          {"classify", {"csv"}}};

/// A command that takes a stored file as a model, and the dataset in which it must repeat a stored result.
struct Use {
  std::string model;
  std::string line;
  std::string result;
  std::string dataset;
  double tolerance;  ///< for the rounding of another back end or instruction set
};

const Use uses[] = {
    {"scene.truth.h5", "unmix scene.hdr --endmembers scene.truth.h5", "unmix-given.h5", "abundances", 1e-4},
    {"unmix.h5", "pool unmix.h5", "unmix.h5", "covariance", 1e-12},
    {"prefilter-train.h5", "tune val --model VOC2007 --prefilter prefilter-train.h5 --annotations Annotations",
     "tune.h5", "prefilter/weights", 0},
    {"tune.h5", "detect val --model VOC2007 --prefilter tune.h5", "detect.h5", "detections/score", 1e-3},
    {"landmarks-train.h5", "landmarks photos --model landmarks-train.h5", "landmarks.h5", "landmarks", 0.25},
    {"expression-train.h5", "landmarks photos --model landmarks-train.h5 --expressions expression-train.h5",
     "landmarks.h5", "expression", 0.02},
    {"falls-train.h5", "falls recordings --model falls-train.h5", "falls.h5", "windows/probability", 1e-3},
    {"falls-train.h5", "mcu walk.csv --model falls-train.h5 --target configs/mcu/sensortile.toml --stride 200",
     "mcu.h5", "windows/probability", 1e-3},
    {"classify-train.h5", "classify new --model classify-train.h5", "classify.h5", "probability", 1e-3}};

class ReleasedFiles : public AtTheShell {
 public:
  explicit ReleasedFiles(const std::string& release) : archives_(source_folder() / "tests/release" / release) {}

  void unpack(const std::string& name) const {
    const auto archive = archives_ / (name + ".tar.xz");
    require(Process(Words{"tar", "-xf", archive}).wait().code == 0, "cannot unpack");
  }

  static bool is_built(const Use& use) { return !use.line.starts_with("mcu") || has_module("mcu"); }

  [[nodiscard]] std::map<std::string, std::string> results() const {
    std::map<std::string, std::string> contents;
    for (const auto& name : files()) {
      if (name.ends_with(".h5")) contents[name] = contents_of(name);
    }
    return contents;
  }

  void expect_the_campaign_to_go_on() const {
    const auto before = results();
    ASSERT_EQ(before.size(), 2U);
    EXPECT_EQ(type("status survey.toml")["done"], 2);
    const auto run = type("run survey.toml", 3);
    EXPECT_EQ(run["tasks_run"], 4);
    EXPECT_EQ(run["done"], 6);
    EXPECT_EQ(run["failed"], 2);
    auto after = results();
    EXPECT_EQ(after.size(), 6U);
    for (const auto& [name, bytes] : before) EXPECT_TRUE(after[name] == bytes) << name << " was made again";
    EXPECT_THAT(names_in("results/.tessera/claims"), IsEmpty());
    type("report survey.toml -o survey.html");
  }

  void expect_to_open(std::span<const Sample> results) {
    for (const auto& [job, exports, file] : results) {
      const auto info = type("info " + file);
      EXPECT_EQ(info["job"], job);
      EXPECT_EQ(info["format_version"], 1);
      EXPECT_THAT(succeed({"info", file}).out, HasSubstr("Result of " + job));
      succeed({"report", file, "-o", job + ".html"});
      EXPECT_THAT(contents_of(job + ".html"), HasSubstr(job + ": " + file));
      for (const auto& extension : exports) {
        const auto before = files().size();
        succeed({"export", file, "-o", fmt::format("{0}-as-{1}.{1}", job, extension)});
        EXPECT_GT(files().size(), before) << job << " as " << extension;
      }
    }
  }

  static void expect_the_same_answers(std::span<const Use> commands) {
    for (const auto& use : commands) {
      if (!is_built(use)) continue;
      type(use.line + " -o again.h5 --overwrite");
      const auto stored = Result(use.result).read_numbers(use.dataset);
      ASSERT_FALSE(stored.empty());
      EXPECT_THAT(Result("again.h5").read_numbers(use.dataset),
                  ::testing::Pointwise(::testing::DoubleNear(use.tolerance), stored))
          << use.line;
    }
  }

 private:
  Path archives_;
};

struct Format1 : ReleasedFiles {
  Format1() : ReleasedFiles("format-1") {}
};

struct Release02 : ReleasedFiles {
  Release02() : ReleasedFiles("release-0.2") {}
};

TEST_F(Format1, EveryResultIsDescribedReportedAndExported) {
  unpack("results");
  expect_to_open(samples);
}

TEST_F(Format1, ModelsGiveTheAnswersThatTheyGave) {
  unpack("results");
  expect_the_same_answers(uses);
}

TEST_F(Format1, AKilledCampaignGoesOn) {
  unpack("campaign");
  expect_the_campaign_to_go_on();
}

TEST_F(Format1, ACampaignGoesOnFromItsResultsAlone) {
  unpack("campaign");
  remove_all(folder / "results/.tessera/journals");
  expect_the_campaign_to_go_on();
}

TEST_F(Format1, NewerResultsAndModelsAreRefusedByTheirVersion) {
  unpack("results");
  constexpr int newer = engine::result_format_version + 1;
  const auto expect_refusal = [&](const std::string& line, const std::string& file) {
    EXPECT_THAT(refusal(line), AllOf(HasSubstr(file), HasSubstr(fmt::format("format version {}", newer)))) << line;
  };
  auto lines = std::vector(std::begin(uses), std::end(uses));
  for (const auto* line :
       {"unmix unmix.h5 --variable cube", "unmix scene.hdr --library unmix.h5", "unmix scene.hdr --truth unmix.h5",
        "unmix scene.hdr --mask unmix.h5:residual", "synth --library unmix.h5"}) {
    lines.push_back({"unmix.h5", line, "", "", 0});
  }
  for (const auto& use : lines) {
    if (!is_built(use)) continue;
    set_format_version(use.model, newer);
    expect_refusal(use.line + (use.line.starts_with("synth") ? " -o new.hdr" : " -o new.h5 --overwrite"), use.model);
    set_format_version(use.model, 1);
  }
  for (const auto& [job, exports, file] : samples) {
    set_format_version(file, newer);
    expect_refusal("info " + file, file);
    expect_refusal(fmt::format("report {} -o page.html", file), file);
    if (!exports.empty()) expect_refusal(fmt::format("export {} -o new.{}", file, exports.front()), file);
  }
}

TEST_F(Format1, ANewerCampaignFolderIsRefusedAndLeftAsItIs) {
  unpack("campaign");
  constexpr auto label = "results/.tessera/campaign";
  constexpr auto newer = campaign::store_format_version + 1;
  write(label, fmt::format("{}{}", newer, contents_of(label).substr(1)));
  const auto before = files();
  for (const auto* command : {"plan", "run", "status", "summarize", "submit --dry-run", "report -o page.html"}) {
    EXPECT_THAT(refusal(command + std::string(" survey.toml")), HasSubstr(fmt::format("campaign format {}", newer)));
  }
  EXPECT_EQ(files(), before);
}

TEST_F(Release02, EveryResultIsDescribedReportedAndExported) {
  unpack("results");
  const Sample results[] = {{"transform", {"hdr"}},    {"anomalies", {"hdr"}},      {"targets", {"hdr"}},
                            {"plumes", {"hdr"}},       {"cover", {"hdr"}},          {"detect-train", {"mat"}},
                            {"falls-train", {"onnx"}}, {"classify-train", {"onnx"}}};
  expect_to_open(results);
}

TEST_F(Release02, ModelsGiveTheAnswersThatTheyGave) {
  unpack("results");
  const Use commands[] = {
      {"transform.h5", "targets scene.hdr --spectra scene.truth.h5 --background transform.h5", "targets.h5", "score",
       1e-4},
      {"detect-train.h5", "detect signs --model detect-train.h5", "detect.h5", "detections/score", 1e-3},
      {"falls-train.h5", "falls recordings --model falls-train.h5", "falls.h5", "windows/probability", 1e-3},
      {"classify-train.h5", "classify new --model classify-train.h5", "classify.h5", "probability", 1e-3}};
  expect_the_same_answers(commands);
}

TEST_F(Release02, AKilledCampaignGoesOn) {
  unpack("campaign");
  expect_the_campaign_to_go_on();
}

}  // namespace
}  // namespace tessera::test
