#include <random>

#include "base/folders.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/support/folder.hpp"

namespace tessera::test {
namespace {

/// One to three of the changes that cut copies, editors and slips of the hand make.
std::string mutated(std::string text, std::mt19937& random) {
  static const std::vector<std::string> words = {
      "0",  "-1", "1e308", "nan", "inf", "2000000000", "99999999999999999999",
      "\n", "\r", "\t",    ",",   ";",   " ",          "\"",
      "{",  "}",  "[",     "]",   "=",   "#",          "\xFF"};
  for (auto changes = 1 + random() % 3; changes > 0 && !text.empty(); --changes) {
    const auto at = random() % text.size();
    const auto length = 1 + random() % 24;
    const auto& word = words[random() % words.size()];
    const auto number = std::min(text.find_first_of("0123456789", at), text.size());
    switch (random() % 7) {
      case 0: text.resize(at); break;
      case 1: text.erase(at, length); break;
      case 2: text.insert(random() % text.size(), text.substr(at, length)); break;
      case 3: text.insert(at, word); break;
      case 4: text[at] = static_cast<char>(random()); break;
      default: text.replace(number, text.find_first_not_of("0123456789.", number) - number, word);
    }
  }
  return text;
}

class Parser : public InFolder, public ::testing::WithParamInterface<std::size_t> {
 public:
  [[nodiscard]] std::vector<Path> inputs(const char* kind) const {
    const auto own = source_folder() / "tests/fuzz" / kind / target.name;
    return exists(own) ? files_below(own) : std::vector<Path>();
  }

  /// Fails the test unless the input is read, or refused as bad input.
  bool accepts(const std::string& input) {
    try {
      target.read(input, folder);
      return true;
    } catch (const InputError& error) {
      EXPECT_STRNE(error.what(), "");
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what() << ", on " << ::testing::PrintToString(input);
    }
    return false;
  }

  const fuzz::Target& target = fuzz::targets()[GetParam()];
};

INSTANTIATE_TEST_SUITE_P(Each, Parser, ::testing::Range<std::size_t>(0, fuzz::targets().size()),
                         [](const auto& row) { return fuzz::targets()[row.param].name; });

TEST_P(Parser, ReadsOrRefusesWhateverItIsGiven) {
  for (const auto& finding : inputs("findings")) accepts(contents_of(finding));
  std::mt19937 random(1);
  std::array<int, 2> verdicts{};
  for (const auto& path : inputs("seeds")) {
    const auto seed = contents_of(path);
    EXPECT_NO_THROW(target.read(seed, folder)) << path;
    for (int round = 0; round < 300; ++round) ++verdicts[accepts(mutated(seed, random)) ? 1 : 0];
  }
  EXPECT_GT(verdicts[0], 0) << "no change was refused";
  EXPECT_GT(verdicts[1], 0) << "no change was read";
}

}  // namespace
}  // namespace tessera::test
