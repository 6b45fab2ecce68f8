#include "base/options.hpp"

#include <nlohmann/json.hpp>

#include "tests/support/folder.hpp"

namespace tessera::test {
namespace {

struct EveryKind {
  enum class Shape { round, square };

  bool draws = false;
  int count = 3;
  float share = 0.1F;
  std::optional<Index> limit;
  NumberOr<Index> spectra{.text = "auto"};
  Shape shape = Shape::square;
  bool screens = true;
  Path file;
  std::vector<std::string> ranges;

  void declare(Fields& fields) {
    fields.add("draws", draws, "");
    fields.add("count", count, "", {.min = 1});
    fields.add("share", share, "");
    fields.add("limit", limit, "", {.words = {"none"}, .is_size = true});
    fields.add("spectra", spectra, "", {.words = {"auto"}, .takes_file = true});
    fields.choice("shape", shape, "", {.words = {"round", "square"}});
    fields.choice("screen", screens, "", {.words = {"on", "off"}});
    fields.add("file", file, "");
    fields.add("ranges", ranges, "", {.splits_at_commas = true});
  }
};

TEST(TypedOptions, InitialValuesAreTheTablesDefaults) {
  EXPECT_EQ(Parameters(parameters_of<EveryKind>()).to_json(),
            Json::parse(R"({"count": 3, "draws": false, "file": null, "limit": "none", "ranges": null, "screen": "on",
                            "shape": "square", "share": 0.1, "spectra": "auto"})"));
}

TEST(TypedOptions, AreFilledFromWhatWasTyped) {
  const auto given =
      Json::parse(R"({"draws": true, "limit": "2K", "spectra": "a.csv", "shape": "round", "screen": "off",
                                     "file": "b.h5", "ranges": ["1-2, 4", "7"]})");
  const auto options = options_from<EveryKind>(Parameters(parameters_of<EveryKind>(), given));
  EXPECT_TRUE(options.draws);
  EXPECT_EQ(options.limit, 2048);
  EXPECT_THAT(options.spectra, testing::FieldsAre(std::nullopt, "a.csv"));
  EXPECT_EQ(options.shape, EveryKind::Shape::round);
  EXPECT_FALSE(options.screens);
  EXPECT_EQ(options.file, "b.h5");
  EXPECT_THAT(options.ranges, ElementsAre("1-2", "4", "7"));
  EXPECT_THAT(refusal_of([] {
                Parameters(parameters_of<EveryKind>(), Json{{"count", Index{1} << 40}});
              }),
              HasSubstr("above the greatest"));
}

}  // namespace
}  // namespace tessera::test
