#include "campaign/figures.hpp"

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/timers.hpp"

namespace tessera::campaign {

std::vector<std::string> figure_names(const Job& job) {
  auto names = job.figures;
  names.insert(names.end(), {"input_bytes", "output_bytes", "seconds.total"});
  for (const auto activity : activity_names) names.push_back("busy_seconds." + std::string(activity));
  return names;
}

std::optional<double> figure_in(const Json& summary, const std::string& name) {
  const Json* found = &summary;
  for (const auto key : split(name, '.')) {
    const auto child = found->find(key);
    if (child == found->end()) return std::nullopt;
    found = &*child;
  }
  if (found->is_array() && !found->empty()) found = &found->front();
  return found->is_number() ? std::optional(found->get<double>()) : std::nullopt;
}

}  // namespace tessera::campaign
