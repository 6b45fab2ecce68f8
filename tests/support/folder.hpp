#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"

namespace tessera::test {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// A test with an empty folder of its own.
class InFolder : public ::testing::Test {
 public:
  InFolder();
  ~InFolder() override;

  [[nodiscard]] std::string at(const std::string& name) const { return folder / name; }
  std::string write(const std::string& name, const std::string& bytes) const;
  /// Every file below the folder, hidden ones too, sorted.
  [[nodiscard]] std::vector<std::string> files() const;

  Path folder;
};

/// A test that reads the real data. Without it the test is skipped, or in CI fails.
class WithRealData : public InFolder {
 public:
  void SetUp() override;
  static std::string data(const std::string& name);
};

Path source_folder();
std::string contents_of(const Path& path);
std::string replaced(std::string text, const std::string& from, const std::string& to);

/// The message of the input error that `work` throws.
template <class Work>
std::string refusal_of(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ExitCode::bad_input) << error.what();
    return error.what();
  }
  return "(nothing was refused)";
}

}  // namespace tessera::test
