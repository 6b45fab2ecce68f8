#include "tests/support/folder.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "team/node.hpp"

namespace tessera::test {

InFolder::InFolder() {
  std::string name = std::filesystem::temp_directory_path() / "tessera-test-XXXXXX";
  require(::mkdtemp(name.data()) != nullptr, "cannot make a temporary folder");
  folder = name;
}

InFolder::~InFolder() {
  std::error_code ignored;
  remove_all(folder, ignored);
}

std::string InFolder::write(const std::string& name, const std::string& bytes) const {
  create_directories((folder / name).parent_path());
  std::ofstream(at(name), std::ios::binary) << bytes;
  return at(name);
}

std::vector<std::string> InFolder::files() const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (!entry.is_directory()) names.push_back(entry.path().lexically_relative(folder));
  }
  std::ranges::sort(names);
  return names;
}

std::string WithRealData::data(const std::string& name) {
  const auto given = environment("TESSERA_DATA");
  return (given.empty() ? source_folder() / "../shared/data" : Path(given)) / name;
}

void WithRealData::SetUp() {
  if (is_directory(Path(data("")))) return;
  if (!environment("CI").empty()) FAIL() << "CI needs the real data, but " << data("") << " does not exist";
  GTEST_SKIP() << "no real data in " << data("") << "; set TESSERA_DATA";
}

std::string contents_of(const Path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

}  // namespace tessera::test
