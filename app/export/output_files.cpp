#include "app/export/output_files.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "app/commands/terminal.hpp"
#include "base/job.hpp"

namespace tessera {

std::vector<Parameter> OutputFiles::flags() {
  using enum Parameter::Kind;
  return {{.name = "overwrite", .kind = flag, .help = "Replace existing files"},
          {.name = "quiet", .kind = flag, .help = "Print nothing but errors"},
          {.name = "json", .kind = flag, .help = "Print the files' names as one JSON object"}};
}

OutputFiles::OutputFiles(Path source, const Parameters& flags)
    : source_(std::move(source)), flags_(flags), owner_(unique_owner()) {
  catch_stop_signals();
}

OutputFiles::~OutputFiles() {
  std::error_code ignored;
  for (const auto& path : paths_) remove(partial_path(path, owner_), ignored);
}

Path OutputFiles::add(const Path& path) {
  signal_flag().throw_if_set();
  check_output(path, {source_}, flags_.get<bool>("overwrite"));
  if (!taken_.insert(path).second)
    throw InputError(
        fmt::format("{}: two parts of {} would both get this name; export a .csv", path.string(), source_.string()));
  return partial_path(paths_.emplace_back(path), owner_);
}

void OutputFiles::write(const Path& path, std::string_view bytes) {
  File::open_output(add(path)).write(0, std::as_bytes(std::span(bytes)));
}

void OutputFiles::publish() {
  signal_flag().throw_if_set();
  for (const auto& path : paths_) publish_file(partial_path(path, owner_), path, flags_.get<bool>("overwrite"));
  if (flags_.get<bool>("json")) {
    fmt::print("{}\n", to_text(Json{{"files", paths_}}));
  } else if (!flags_.get<bool>("quiet")) {
    fmt::print("Wrote {}{}\n", paths_.empty() ? "no file" : paths_.front().string(),
               paths_.size() > 1 ? fmt::format(" and {} more", paths_.size() - 1) : "");
  }
}

}  // namespace tessera
