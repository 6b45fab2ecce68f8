#pragma once

#include <string>

#include "tests/support/folder.hpp"
#include "tests/support/program.hpp"
#include "tests/support/result.hpp"

namespace tessera::test {

/// Runs the detection jobs on the real data.
class DetectRuns : public WithRealData {
 public:
  static std::string dpm_data(const std::string& name) { return data("dpm/" + name); }
  static std::string voc_model(const std::string& name) { return dpm_data("models/VOC2007/" + name + "_final.mat"); }
  static std::string xml_model() { return dpm_data("models/opencv/inriaperson.xml"); }
  static std::string street_annotations() { return dpm_data("pennfudan/Annotation"); }
  /// Images of Penn-Fudan, on which the XML model is quick.
  static Words streets(Index first, Index count);
  static Json expected();

  /// Runs `job`, which must succeed, and returns the result's path.
  std::string run(const std::string& job, const std::string& name, const Words& arguments, int ranks = 1) const;
  /// The message with which `job` must exit 2, leaving no result.
  [[nodiscard]] std::string refusal(const std::string& job, const Words& arguments, int ranks = 1) const;
  /// A small pre-filter for the XML model.
  [[nodiscard]] std::string quick_prefilter() const;
};

/// Every array of two results, except times.
void expect_same_arrays(const std::string& first, const std::string& second);

}  // namespace tessera::test
