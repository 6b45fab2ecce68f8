#pragma once

#include <string_view>

#include "tests/nn/training_data.hpp"
#include "tests/support/result.hpp"

namespace tessera::test {

/// A test that works inside its folder, as a user would, so that no absolute path gets into a result.
class AtTheShell : public WithTrainingData {
 public:
  AtTheShell() { current_path(folder); }
  ~AtTheShell() override { current_path(before_); }

  /// Runs `tessera` with the words of `line`, which must exit with `code`, and returns what it prints under --json.
  static Json type(std::string_view line, int code = 0);
  /// What `line` says as it exits 2.
  static std::string refusal(std::string_view line);
  static bool has_module(const std::string& name);

  /// Small synthetic inputs for every job, under the names that the manual uses.
  void write_sample_inputs();

 private:
  void write_tiles();
  void write_faces();
  void write_pairs();

  Path before_ = std::filesystem::current_path();
};

}  // namespace tessera::test
