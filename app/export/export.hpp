#pragma once

#include <functional>
#include <string>
#include <vector>

#include "app/export/output_files.hpp"
#include "base/error.hpp"
#include "base/parameters.hpp"
#include "io/result/stored_result.hpp"

namespace tessera {

/// One run of `tessera export`.
struct Export {
  [[nodiscard]] std::string extension() const;
  [[nodiscard]] std::optional<std::string> dataset() const;
  /// One of several files: "maps_PART.png" for the output "maps.png".
  [[nodiscard]] Path output_named(std::string part) const;

  const Path& source;
  const io::StoredResult& result;
  const Parameters& parameters;
  const Path& output;
  OutputFiles& files;
};

/// A format that the results of some jobs can be written in.
struct Exporter {
  std::vector<std::string> jobs;
  std::vector<std::string> extensions;  ///< in lower case
  std::function<void(const Export&)> write;
};

std::vector<Exporter> map_exporters();
std::vector<Exporter> spectra_exporters();
std::vector<Exporter> finding_exporters();
std::vector<Exporter> table_exporters();
std::vector<Exporter> network_exporters();

}  // namespace tessera
