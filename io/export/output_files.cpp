#include "io/export/output_files.hpp"

#include <fmt/core.h>

namespace tessera::io {

OutputFiles::~OutputFiles() {
  std::error_code ignored;
  for (const auto& path : paths_) remove(partial_path(path, owner_), ignored);
  for (const auto& folder : folders_) remove(folder, ignored);
}

void OutputFiles::add_folder(const Path& path) {
  std::error_code failure;
  if (create_directory(path, failure)) folders_.insert(folders_.begin(), path);
  if (failure) throw InputError(fmt::format("{}: cannot make this folder: {}", path.string(), failure.message()));
}

Path OutputFiles::add(const Path& path) {
  stop.throw_if_set();
  check_output(path, {source_}, overwrite_);
  if (!taken_.insert(path).second)
    throw InputError(
        fmt::format("{}: two parts of {} would both get this name; export a .csv", path.string(), source_.string()));
  return partial_path(paths_.emplace_back(path), owner_);
}

void OutputFiles::write(const Path& path, std::string_view bytes) {
  File::open_output(add(path)).write(0, std::as_bytes(std::span(bytes)));
}

const std::vector<Path>& OutputFiles::publish() {
  stop.throw_if_set();
  for (const auto& path : paths_) publish_file(partial_path(path, owner_), path, overwrite_);
  return paths_;
}

}  // namespace tessera::io
