#include "slurm/settings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tessera::slurm {

void Settings::declare(Fields& fields) {
  for (const auto& [name, text] : {std::pair{"profile", &profile},
                                   {"partition", &partition},
                                   {"account", &account},
                                   {"qos", &qos},
                                   {"constraint", &constraint},
                                   {"time", &time},
                                   {"memory", &memory},
                                   {"mpi", &mpi},
                                   {"program", &program}})
    fields.add(name, *text, "");
  for (const auto& [name, texts] : {std::pair{"options", &options},
                                    {"modules", &modules},
                                    {"setup", &setup},
                                    {"launcher_options", &launcher_options}})
    fields.add(name, *texts, "");
  fields.add("workers", workers, "", {1, 10'000});
  fields.add("nodes", nodes, "", {1, 100'000});
  fields.add("teams", teams, "", {1, 100'000});
  fields.add("threads", threads, "", {1, 4096});
  fields.add("gpus_per_node", gpus_per_node, "", {0, 64});
  fields.add("exclusive", exclusive, "");
  fields.add("requeues", requeues, "", {0, 1000});
  fields.add("signal_seconds", signal_seconds, "", {1, 65535});
  fields.choice("launcher", uses_srun, "", {.words = {"srun", "mpirun"}});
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
