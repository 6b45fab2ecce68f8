#include "jobs/export/output_files.hpp"

#include <utility>

#include "base/job.hpp"

namespace tessera {

OutputFiles::OutputFiles(Path source, bool overwrite)
    : source_(std::move(source)), overwrite_(overwrite), owner_(unique_owner()) {}

OutputFiles::~OutputFiles() {
  std::error_code ignored;
  for (const auto& path : paths_) remove(partial_path(path, owner_), ignored);
}

Path OutputFiles::add(const Path& path) {
  check_output(path, {source_}, overwrite_);
  return partial_path(paths_.emplace_back(path), owner_);
}

void OutputFiles::write(const Path& path, std::string_view bytes) {
  File::open_output(add(path)).write(0, std::as_bytes(std::span(bytes)));
}

std::vector<Path> OutputFiles::publish() {
  for (const auto& path : paths_) publish_file(partial_path(path, owner_), path, overwrite_);
  return std::exchange(paths_, {});
}

}  // namespace tessera
