#include "campaign/sweep.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/paths.hpp"
#include "team/node.hpp"

namespace tessera::campaign {
namespace {

std::vector<double> numbers_of_range(const TomlNode& range, bool are_whole) {
  range.allow_only({"from", "to", "count", "step", "log"});
  const auto* log = range.find("log");
  const auto* count = range.find("count");
  const auto* step = range.find("step");
  const bool is_log = log != nullptr && std::get<bool>(log->value({.name = "log", .kind = Parameter::Kind::flag}));
  if (count != nullptr && step != nullptr) range.refuse("takes a count or a step, not both");
  if (count == nullptr && step == nullptr && (is_log || !are_whole)) range.refuse("needs a count or a step");
  const auto on_scale = [&](const TomlNode& node) {
    if (is_log && node.real() <= 0) node.refuse("must be above 0 in a logarithmic range");
    return is_log ? std::log(node.real()) : node.real();
  };
  const double from = on_scale(range.at("from"));
  const double to = on_scale(range.at("to"));

  double stride = step != nullptr ? on_scale(*step) : std::copysign(1.0, to - from);
  // The allowance keeps `to` in the range where rounding would leave it just outside.
  double length = std::floor((to - from) / stride + 1e-9) + 1;
  if (count != nullptr) {
    length = static_cast<double>(count->count(1, std::numeric_limits<Index>::max()));
    stride = length > 1 ? (to - from) / (length - 1) : 0;
  } else if (stride == 0 || length < 1) {
    range.refuse("its step never leads from 'from' to 'to'");
  }
  check_task_count(range, length);

  std::vector<double> numbers(static_cast<std::size_t>(length));
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    double number = from + static_cast<double>(i) * stride;
    if (std::abs(number) < 1e-12 * std::abs(stride)) number = 0;
    if (is_log) number = std::exp(number);
    // A whole parameter rounds what a count spreads out, but is told of a step that is not whole.
    numbers[i] = are_whole && (count != nullptr || is_log) ? std::round(number) : number;
  }
  return numbers;
}

bool may_exist(const Path& folder, const std::string& file) {
  // A variable may follow the name: FILE:VARIABLE.
  return stamp_of(folder / file).exists() || stamp_of(folder / file.substr(0, file.rfind(':'))).exists() ||
         has_wildcards(file);
}

}  // namespace

std::string with_home(const std::string& path) {
  return path.starts_with("~/") ? environment("HOME") + path.substr(1) : path;
}

void check_task_count(const TomlNode& node, double tasks) {
  if (tasks <= max_tasks) return;
  node.refuse(fmt::format("makes {:.0f} tasks, and the limit is {}; split the campaign", tasks, max_tasks));
}

std::vector<Value> read_values(const TomlNode& node, const Parameter& parameter) {
  std::vector<Value> values;
  std::set<Value> seen;
  const auto add = [&](Value value) {
    if (seen.insert(value).second) values.push_back(std::move(value));
    check_task_count(node, static_cast<double>(values.size()));
  };
  for (const auto& item : node.items()) {
    if (item.kind != TomlNode::Kind::table) {
      add(item.value(parameter));
      continue;
    }
    for (const double number : numbers_of_range(item, parameter.kind == Parameter::Kind::integer)) {
      // Twelve digits make 0.1 + 0.2 the 0.3 that a user would type, and so the same task.
      add(item.blame([&] { return parse_value(parameter, {fmt::format("{:.12g}", number)}); }));
    }
  }
  if (values.empty()) node.refuse("needs at least one value");
  return values;
}

bool is_swept(const Campaign& campaign, const std::string& name) {
  return std::ranges::any_of(campaign.sweep, [&](const Setting& setting) { return has(setting, name); });
}

const Parameter& ValueReader::parameter_of(const TomlNode& node) const {
  return *std::ranges::find(campaign_.job->parameters, node.key, &Parameter::name);
}

Value ValueReader::with_files_checked(const TomlNode& node, Value value) const {
  const auto& parameter = parameter_of(node);
  for (auto& file : files_in(parameter, value)) {
    file = with_home(file);
    if (!files_come_later_ && !may_exist(campaign_.folder, file)) {
      node.refuse(
          fmt::format("takes {}, and there is no file {}", parameter.syntax(), (campaign_.folder / file).native()));
    }
  }
  return value;
}

Setting ValueReader::setting(const TomlNode& table) const {
  table.allow_only(names_of(campaign_.job->parameters));
  Setting setting;
  for (const auto& entry : table.entries()) {
    const auto& parameter = parameter_of(entry);
    if (entry.children.size() > 1 && !parameter.is_list())
      entry.refuse("takes one value here; lists and ranges go under [sweep]");
    setting.emplace_back(entry.key, with_files_checked(entry, entry.value(parameter)));
  }
  return setting;
}

std::vector<Setting> ValueReader::axis(const TomlNode& node, const TomlNode& sweep) const {
  std::vector<Setting> settings;
  if (node.key != "cases") {
    for (auto& value : read_values(node, parameter_of(node))) {
      settings.push_back({{node.key, with_files_checked(node, std::move(value))}});
    }
    return settings;
  }
  for (const auto& one_case : node.items()) {
    settings.push_back(setting(one_case));
    for (const auto& entry : one_case.entries()) {
      if (sweep.find(entry.key) != nullptr) entry.refuse("is also swept outside the cases");
    }
  }
  if (settings.empty()) node.refuse("needs at least one case");
  return settings;
}

std::vector<Setting> ValueReader::sweep(const TomlNode& table) const {
  auto keys = names_of(campaign_.job->parameters);
  keys.emplace_back("cases");
  table.allow_only(keys);
  std::vector<std::vector<Setting>> axes;
  double count = 1;
  for (const auto& entry : table.entries()) {
    count *= static_cast<double>(axes.emplace_back(axis(entry, table)).size());
    check_task_count(entry, count);
  }

  std::vector<Setting> product(1);
  for (const auto& axis : axes) {
    std::vector<Setting> longer;
    for (const auto& start : product) {
      for (const auto& rest : axis) std::ranges::copy(rest, std::back_inserter(longer.emplace_back(start)));
    }
    product = std::move(longer);
  }
  return product;
}

}  // namespace tessera::campaign
