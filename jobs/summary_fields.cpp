#include "jobs/summary_fields.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace tessera {

void add_warnings(Json& summary, const std::vector<std::string>& warnings) {
  auto& all = summary.emplace("warnings", Json::array()).first.value();
  for (const auto& warning : warnings) all.push_back(warning);
}

double figure_of(const Json& fields, const std::string& key) {
  const auto found = fields.find(key);
  return found != fields.end() && found->is_number() ? found->get<double>() : NAN;
}

std::string figure_text(const Json& fields, const std::string& key, int decimals, double factor) {
  const double figure = figure_of(fields, key);
  return std::isnan(figure) ? "-" : fmt::format("{:.{}f}", factor * figure, decimals);
}

}  // namespace tessera
