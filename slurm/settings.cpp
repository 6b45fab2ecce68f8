#include "slurm/settings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tessera::slurm {

const std::vector<Parameter>& setting_table() {
  using enum Parameter::Kind;
  static const std::vector<Parameter> table = {
      {.name = "profile", .kind = text, .default_value = "default"},
      {.name = "partition", .kind = text},
      {.name = "account", .kind = text},
      {.name = "qos", .kind = text},
      {.name = "constraint", .kind = text},
      {.name = "time", .kind = text},
      {.name = "memory", .kind = text},
      {.name = "workers", .kind = integer, .default_value = "16", .min = 1, .max = 10'000},
      {.name = "nodes", .kind = integer, .min = 1, .max = 100'000},
      {.name = "teams", .kind = integer, .min = 1, .max = 100'000},
      {.name = "threads", .kind = integer, .min = 1, .max = 4096},
      {.name = "gpus_per_node", .kind = integer, .default_value = "0", .min = 0, .max = 64},
      {.name = "exclusive", .kind = flag},
      {.name = "requeues", .kind = integer, .default_value = "10", .min = 0, .max = 1000},
      {.name = "signal_seconds", .kind = integer, .min = 1, .max = 65535},
      {.name = "options", .kind = texts},
      {.name = "modules", .kind = texts},
      {.name = "setup", .kind = texts},
      {.name = "launcher", .kind = word, .default_value = "srun", .words = {"srun", "mpirun"}},
      {.name = "mpi", .kind = text},
      {.name = "launcher_options", .kind = texts},
      {.name = "program", .kind = text}};
  return table;
}

void check_setting(const std::string& name, const Value& value) {
  if (name == "time") limit_seconds(std::get<std::string>(value));
  if (std::ranges::count(std::array{"partition", "account", "qos", "constraint", "memory"}, name) > 0) {
    const auto& text = std::get<std::string>(value);
    if (text.find_first_of(" \t\r\n\"'\\#") != std::string::npos) {
      throw InputError(fmt::format("'{}' must be one word, with no quotation marks", text));
    }
  }
  const auto* options = std::get_if<std::vector<std::string>>(&value);
  if (name != "options" || options == nullptr) return;
  for (const auto& option : *options) {
    if (!option.starts_with('-') || option.find_first_of("\r\n") != std::string::npos) {
      throw InputError(fmt::format("'{}' is not an option of sbatch on one line, such as --reservation=NAME", option));
    }
  }
}

const std::map<std::string, std::string>& built_in_profiles() {
  static const std::map<std::string, std::string> profiles = {
#include "built_in_profiles.inc"
  };
  return profiles;
}

std::optional<Index> limit_seconds(const std::string& time) {
  if (std::ranges::count(std::array{"unlimited", "infinite", "0"}, lower_case(time)) > 0) return std::nullopt;
  const auto halves = split(time, '-');
  auto fields = split(halves.back(), ':');
  std::vector<Index> units = {3600, 60, 1};
  if (halves.size() == 1 && fields.size() < 3) units.erase(units.begin());
  if (halves.size() == 2) {
    fields.insert(fields.begin(), halves.front());
    units.insert(units.begin(), 86400);
  }
  Index seconds = 0;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (halves.size() > 2 || i >= units.size() || fields[i].empty() || fields[i].size() > 9 ||
        fields[i].find_first_not_of("0123456789") != std::string_view::npos) {
      throw InputError(fmt::format("'{}' is not a time limit; write minutes, HH:MM:SS or D-HH:MM:SS", time));
    }
    seconds += *parse_integer(fields[i]) * units[i];
  }
  return seconds;
}

}  // namespace tessera::slurm
