#pragma once

#include "hsi/spectral_match.hpp"
#include "hsi/unmixer.hpp"
#include "jobs/cube_job.hpp"

// What `unmix` and `pool` both find: its options, datasets and summary. `synth` shares the datasets for its truth.
namespace tessera {

void declare_analysis(Fields& fields, hsi::AnalysisSettings& analysis);

/// How endmembers are found and named.
struct EndmemberOptions {
  hsi::ExtractionSettings extraction;
  std::string library;
  std::optional<double> library_scale;
  double max_angle = 0.2;

  void declare(Fields& fields);

  /// For so many, with the task's seed.
  [[nodiscard]] hsi::ExtractionSettings settings(const Run& run, Index endmembers) const;
  [[nodiscard]] std::string extractor() const;
  /// Unset if there is no library. `endmembers` are on the cube's `used` bands.
  [[nodiscard]] std::optional<hsi::LibraryMatches> match(const Matrix& endmembers, const Cube& cube,
                                                         const std::vector<Index>& used) const;
};

/// The cube's own datasets, /endmembers with their names and matches, and /abundances.
Schema mixture_schema();
/// What `add_statistics` adds.
Schema statistics_schema();

/// Adds /band and everything from /mean to /moments, and returns the summary's fields. `selected` holds indices into
/// the bands used, best first.
Json add_statistics(engine::Result& result, const Cube& cube, const hsi::Measurement& measured,
                    const hsi::AnalysisSettings& settings, const hsi::Analysis& analysis,
                    const std::vector<Index>& selected);

/// /endmembers, and /endmember_name if there are names.
void add_endmembers(engine::Result& result, const Matrix& spectra, const std::vector<std::string>& names);

/// Adds /library, and returns the summary's `library`.
Json add_matches(engine::Result& result, const hsi::LibraryMatches& matches);

/// The statistics' fields in words, with any endmembers.
std::string describe_findings(const Json& summary);

}  // namespace tessera
