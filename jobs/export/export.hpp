#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/parameters.hpp"
#include "io/result/stored_result.hpp"
#include "jobs/export/output_files.hpp"

namespace tessera {

/// One run of `tessera export`.
struct Export {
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

std::vector<Exporter> network_exporters();

}  // namespace tessera
