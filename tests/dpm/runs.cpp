#include "tests/dpm/runs.hpp"

#include "io/images/frame_files.hpp"

namespace tessera::test {

Words DetectRuns::streets(Index first, Index count) {
  const auto files = io::frame_files(dpm_data("pennfudan/images"));
  return {files.begin() + first, files.begin() + first + count};
}

Json DetectRuns::expected() { return Json::parse(contents_of(dpm_data("expected.json"))); }

std::string DetectRuns::run(const std::string& job, const std::string& name, const Words& arguments, int ranks) const {
  succeed(Words{job, "-o", at(name), "--overwrite"} + arguments, ranks);
  return at(name);
}

std::string DetectRuns::refusal(const std::string& job, const Words& arguments, int ranks) const {
  const auto before = files();
  const auto finished = tessera(Words{job, "-o", at("refused.h5")} + arguments, ranks);
  EXPECT_EQ(finished.code, 2) << finished.err;
  EXPECT_EQ(files(), before);
  return finished.err;
}

std::string DetectRuns::quick_prefilter() const {
  return run("prefilter-train", "prefilter.h5", streets(0, 4) + Words{"--model", xml_model(), "--examples", "400"});
}

void expect_same_arrays(const std::string& first, const std::string& second) {
  const Result one(first);
  const Result other(second);
  ASSERT_EQ(one.names(), other.names());
  for (const auto& [name, shape, type, type_name] : one.datasets()) {
    if (name.ends_with("seconds")) continue;
    if (type) {
      EXPECT_THAT(one.read_numbers(name),
                  ::testing::Pointwise(::testing::NanSensitiveDoubleEq(), other.read_numbers(name)))
          << name;
    } else {
      EXPECT_EQ(one.read_texts(name), other.read_texts(name)) << name;
    }
  }
}

}  // namespace tessera::test
