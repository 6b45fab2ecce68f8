#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "campaign/sweep.hpp"

namespace tessera::campaign {
namespace {

constexpr std::size_t max_points = 1000;

/// Each point once for each value of the key, if the table has it.
template <class Field>
void vary(std::vector<Point>& points, const TomlNode& table, const Parameter& parameter, Field Point::*field) {
  const auto* node = table.find(parameter.name);
  if (node == nullptr) return;
  const auto values = read_values(*node, parameter);
  if (points.size() * values.size() > max_points)
    node->refuse(fmt::format("makes over {} points, the limit", max_points));
  std::vector<Point> varied;
  for (const auto& point : points) {
    for (const auto& value : values) varied.emplace_back(point).*field = std::get<Field>(value);
  }
  points = std::move(varied);
}

std::vector<Point> points_of(const TomlNode& table, const Campaign& campaign) {
  std::vector<Point> points(1);
  points.front().ranks = 0;
  const std::pair<const char*, Index Point::*> counts[] = {
      {"nodes", &Point::nodes}, {"gpus", &Point::gpus}, {"ranks", &Point::ranks}, {"threads", &Point::threads}};
  for (const auto& [name, field] : counts) {
    vary(points, table, {.name = name, .kind = Parameter::Kind::integer, .min = 1, .max = max_ranks}, field);
  }
  if (const auto* reduce = table.find("reduce")) {
    const auto parameter = std::ranges::find(campaign.job->parameters, "reduce", &Parameter::name);
    if (parameter == campaign.job->parameters.end()) reduce->refuse(campaign.job->name + " has no reduction to choose");
    if (is_swept(campaign, "reduce")) reduce->refuse("is also under [sweep]");
    vary(points, table, *parameter, &Point::reduce);
  }

  const auto* per_node = table.find("ranks_per_node");
  if (per_node != nullptr && (table.find("nodes") == nullptr || table.find("ranks") != nullptr)) {
    per_node->refuse("goes with nodes, in place of ranks");
  }
  for (auto& point : points) {
    if (per_node != nullptr) point.ranks = point.nodes * per_node->count(1, max_ranks);
    if (point.ranks == 0) point.ranks = point.gpus > 0 ? point.gpus : std::max(point.nodes, campaign.ranks_per_task);
    // Left to itself, a rank would take all free cores, and every point would use the whole machine.
    if (point.threads == 0 && point.gpus == 0 && point.nodes == 0) point.threads = 1;
  }
  std::erase_if(points, [](const Point& point) {
    return point.ranks < point.gpus ||
           (point.nodes > 0 && (point.ranks % point.nodes != 0 || point.gpus % point.nodes != 0));
  });
  if (points.empty()) table.refuse("no point has a rank for each GPU, and the same number of both on each node");
  return points;
}

void measure_sizes(Study& study) {
  const auto& first = study.points.front();
  study.unit = "ranks";
  if (first.threads > 0) study.unit = "cores";
  if (first.gpus > 0) study.unit = "GPUs";
  std::set<Index> sizes;
  for (auto& point : study.points) {
    point.size = point.gpus > 0 ? point.gpus : point.ranks * std::max<Index>(1, point.threads);
    sizes.insert(point.size);
  }
  study.sizes.assign(sizes.begin(), sizes.end());
}

void read_growth(const TomlNode& table, const Campaign& campaign, Study& study) {
  const auto* grow = table.find("grow");
  if (!study.weak) {
    if (grow != nullptr) grow->refuse("goes with mode = \"weak\"");
    return;
  }
  std::vector<std::string> choices = {Study::by_inputs};
  for (const auto& parameter : campaign.job->parameters) {
    if (campaign.parameters.find<Index>(parameter.name) && parameter.changes_result) choices.push_back(parameter.name);
  }
  study.grow = std::ranges::count(choices, "repeat") > 0 ? "repeat" : Study::by_inputs;
  if (grow != nullptr)
    study.grow = std::get<std::string>(grow->value({.name = "grow", .kind = Parameter::Kind::word, .words = choices}));
  const auto& blamed = grow != nullptr ? *grow : table;
  if (study.grow == Study::by_inputs) {
    if (campaign.sources.size() == study.sizes.size()) return;
    blamed.refuse(fmt::format(
        "a weak study that grows by its inputs needs one for each size, smallest first: {} are given for {} sizes",
        campaign.sources.size(), study.sizes.size()));
  }
  if (is_swept(campaign, study.grow)) blamed.refuse(study.grow + " grows with the size, so it cannot also be swept");
  for (const Index size : study.sizes) {
    if (size % study.sizes.front() != 0) {
      blamed.refuse(fmt::format("{} grows by whole multiples, but {} {} are not a multiple of {}", study.grow, size,
                                study.unit, study.sizes.front()));
    }
  }
  const auto& parameter = *std::ranges::find(campaign.job->parameters, study.grow, &Parameter::name);
  const double largest = static_cast<double>(campaign.parameters.get<Index>(study.grow)) *
                         static_cast<double>(study.sizes.back()) / static_cast<double>(study.sizes.front());
  blamed.blame([&] { parse_value(parameter, {fmt::format("{}", largest)}); });
}

std::optional<double> bandwidth(const TomlNode& table, const char* key) {
  const auto* node = table.find(key);
  if (node == nullptr) return std::nullopt;
  return 1e9 * node->real(1e-6, 1e9);
}

}  // namespace

Study read_study(const TomlNode& table, const Campaign& campaign) {
  table.allow_only({"mode", "ranks", "threads", "gpus", "nodes", "ranks_per_node", "reduce", "repeats", "grow",
                    "file_system_gb_per_second", "network_gb_per_second"});
  Study study;
  if (const auto* mode = table.find("mode")) {
    study.weak = mode->value({.name = "mode", .kind = Parameter::Kind::word, .words = {"strong", "weak"}}) ==
                 Value(std::string("weak"));
  }
  const auto* repeats = table.find("repeats");
  study.repeats = repeats == nullptr ? 3 : repeats->count(1, 1000);
  study.points = points_of(table, campaign);
  measure_sizes(study);
  read_growth(table, campaign, study);
  study.file_system_bytes_per_second = bandwidth(table, "file_system_gb_per_second");
  study.network_bytes_per_second = bandwidth(table, "network_gb_per_second");
  if (study.file_system_bytes_per_second.has_value() != study.network_bytes_per_second.has_value()) {
    table.refuse("a projection needs both file_system_gb_per_second and network_gb_per_second");
  }
  return study;
}

}  // namespace tessera::campaign
