#include "campaign/tasks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/text.hpp"
#include "campaign/corrections.hpp"
#include "campaign/identity.hpp"

namespace tessera::campaign {
namespace {

constexpr std::size_t max_name_bytes = 60;
constexpr std::size_t max_value_bytes = 24;
constexpr std::size_t max_readable_bytes = 180;

/// What a task's name is made of, in an order that depends on nothing else.
using Traits = std::map<std::string, std::string>;

std::uint32_t former_defaults_of(const Campaign& campaign, const Entry& entry, const Parameters& parameters) {
  const auto rows = corrections_of(*campaign.job);
  std::uint32_t bits = 0;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::string name(rows[row].parameter);
    if (is_stated(campaign, entry, name) && tessera::to_text(parameters.value(name)) == rows[row].former_value)
      bits |= 1U << row;
  }
  return bits;
}

/// Defaults are left out, so that neither spelling one out nor a release that adds a parameter renames a result. Where
/// a release has changed a default, it is still the first one that is left out.
Traits traits_of(const Campaign& campaign, const Entry& entry, const Parameters& parameters) {
  Traits traits;
  const auto& defaults = defaults_of(*campaign.job);
  const auto corrections = corrections_of(*campaign.job);
  for (const auto& parameter : campaign.job->parameters) {
    const auto& name = parameter.name;
    const auto& value = parameters.value(name);
    if (const auto change = std::ranges::find(corrections, name, &Correction::parameter); change != corrections.end()) {
      const bool is_left_out =
          relies_on_default(campaign, entry, parameters, *change) || tessera::to_text(value) == change->former_value;
      if (is_left_out && !entry.spells_out_defaults) continue;
    } else if (value == defaults.value(name)) {
      continue;
    }
    if (parameter.changes_result || has(campaign.sweep[entry.setting], name) ||
        has(campaign.sources[entry.source].own, name)) {
      traits[name] = tessera::to_text(value);
    }
  }
  if (!campaign.study) return traits;
  const auto& point = campaign.study->points[entry.point];
  const std::pair<const char*, Index> shape[] = {{"ranks", point.ranks},
                                                 {"threads", point.threads},
                                                 {"gpus", point.gpus},
                                                 {"nodes", point.nodes},
                                                 {"run", entry.repeat + 1}};
  for (const auto& [name, count] : shape) {
    if (count > 0) traits[name] = std::to_string(count);
  }
  if (!point.reduce.empty()) traits["reduce"] = point.reduce;
  return traits;
}

Hash hash_of_traits(const Traits& traits, Hash seed) {
  for (const auto& [name, value] : traits) seed = hash_of(value, hash_of(name, seed));
  return seed;
}

Hash hash_of_inputs(const Campaign& campaign, const Source& source) {
  Hash hash = hash_of(campaign.job->name);
  for (const auto& input : source.inputs) hash = hash_of(input, hash);
  return hash;
}

Hash slot_of(const Campaign& campaign, const Entry& entry, Hash inputs) {
  Traits swept;
  for (const auto& [name, value] : campaign.sweep[entry.setting]) swept[name] = tessera::to_text(value);
  if (campaign.study) swept["run"] = fmt::format("{} {}", to_text(campaign.study->points[entry.point]), entry.repeat);
  return hash_of_traits(swept, inputs);
}

/// Letters of any script, digits and `.+-`, cut between characters; a run of anything else becomes one `-`.
std::string readable(std::string_view text, std::size_t max_bytes) {
  std::string name;
  for (const unsigned char byte : text) {
    const bool continues_character = (byte & 0xC0) == 0x80;
    if (name.size() >= max_bytes + (continues_character ? 3 : 0)) break;
    if (std::isalnum(byte) != 0 || byte >= 0x80 || byte == '_' || byte == '.' || byte == '+' || byte == '-') {
      name += static_cast<char>(byte);
    } else if (!name.ends_with('-')) {
      name += '-';
    }
  }
  return name;
}

/// The input's folder and stem: archives often tell their scenes apart by the folder alone.
std::string readable_input(const Campaign& campaign, const Source& source) {
  if (source.inputs.empty()) return campaign.job->name;
  const Path input = source.inputs.front();
  const auto name = readable(input.parent_path().filename().native(), max_name_bytes) + "_" +
                    readable(input.stem().native(), max_name_bytes);
  const auto start = name.find_first_not_of("_.+-");
  return start == std::string::npos ? campaign.job->name : name.substr(start);
}

/// The points and repeats at which a study runs one input.
std::vector<Entry> runs_of(const Campaign& campaign, std::uint32_t source) {
  if (!campaign.study) return {{.source = source}};
  const auto& study = *campaign.study;
  std::vector<Entry> runs;
  for (std::uint32_t point = 0; point < study.points.size(); ++point) {
    if (study.grow == Study::by_inputs && study.sizes[source] != study.points[point].size) continue;
    for (std::uint32_t repeat = 0; repeat < study.repeats; ++repeat) {
      runs.push_back({.source = source, .point = point, .repeat = repeat});
    }
  }
  return runs;
}

}  // namespace

std::optional<Origin> Origin::parse(std::string_view text) {
  auto fields = split(text, ' ');
  fields.resize(4);
  const auto identity = parse_hex(fields[0]);
  if (!identity) return std::nullopt;
  return Origin{*identity, parse_hex(fields[1]).value_or(0),
                static_cast<std::uint32_t>(parse_integer(fields[2]).value_or(0)), parse_allowance(fields[3])};
}

std::string Origin::text() const {
  return fmt::format("{} {} {} {}", to_hex(identity), to_hex(contents), former_defaults, to_text(allowance));
}

std::vector<Entry> expand(const Campaign& campaign) {
  std::vector<Entry> entries;
  std::unordered_map<Hash, std::uint32_t> names;  // with the former defaults of the task that has each
  Identifier identifier(campaign);
  for (std::uint32_t source = 0; source < campaign.sources.size(); ++source) {
    const Hash inputs = hash_of_inputs(campaign, campaign.sources[source]);
    const auto runs = runs_of(campaign, source);
    for (std::uint32_t setting = 0; setting < campaign.sweep.size(); ++setting) {
      for (auto entry : runs) {
        entry.setting = setting;
        const auto parameters = parameters_of(campaign, entry);
        entry.name = hash_of_traits(traits_of(campaign, entry, parameters), inputs);
        entry.former_defaults = former_defaults_of(campaign, entry, parameters);
        if (const auto twin = names.find(entry.name); twin != names.end() && twin->second != entry.former_defaults) {
          entry.spells_out_defaults = true;
          entry.name = hash_of_traits(traits_of(campaign, entry, parameters), inputs);
        }
        if (!names.emplace(entry.name, entry.former_defaults).second) continue;
        identifier.identify(entry, parameters);
        entry.slot = slot_of(campaign, entry, inputs);
        entries.push_back(entry);
      }
    }
  }
  return entries;
}

Parameters parameters_of(const Campaign& campaign, const Entry& entry) {
  auto parameters = campaign.parameters;
  for (const auto& [name, value] : campaign.sources[entry.source].own) parameters.set(name, value);
  for (const auto& [name, value] : campaign.sweep[entry.setting]) parameters.set(name, value);
  if (!campaign.study) return parameters;
  const auto& study = *campaign.study;
  const auto& point = study.points[entry.point];
  if (!point.reduce.empty()) parameters.set("reduce", point.reduce);
  if (study.weak && study.grow != Study::by_inputs) {
    parameters.set(study.grow, parameters.get<Index>(study.grow) * (point.size / study.sizes.front()));
  }
  return parameters;
}

Parameters with_files_resolved(const Campaign& campaign, Parameters parameters) {
  for (const auto& parameter : campaign.job->parameters) {
    if (!parameter.takes_file) continue;
    auto value = parameters.value(parameter.name);
    for (auto& file : files_in(parameter, value)) file = campaign.folder / file;
    parameters.set(parameter.name, std::move(value));
  }
  return parameters;
}

bool is_stated(const Campaign& campaign, const Entry& entry, const std::string& name) {
  return campaign.stated.contains(name) || has(campaign.sweep[entry.setting], name) ||
         has(campaign.sources[entry.source].own, name);
}

std::vector<std::string_view> corrections_since(const Campaign& campaign, const Entry& entry,
                                                std::string_view version) {
  std::vector<std::string_view> reasons;
  for (const auto& row : corrections_lacking(campaign, entry, version)) {
    if (!row.reason.empty()) reasons.push_back(row.reason);
  }
  return reasons;
}

std::vector<Path> inputs_of(const Campaign& campaign, const Entry& entry) {
  std::vector<Path> inputs;
  for (const auto& input : campaign.sources[entry.source].inputs) inputs.push_back(campaign.folder / input);
  return inputs;
}

Path result_of(const Campaign& campaign, const Entry& entry) {
  auto name = readable_input(campaign, campaign.sources[entry.source]);
  for (const auto& [key, value] : traits_of(campaign, entry, parameters_of(campaign, entry))) {
    const auto part = "_" + key + "=" + readable(value.substr(value.rfind('/') + 1), max_value_bytes);
    if (name.size() + part.size() <= max_readable_bytes) name += part;
  }
  return fmt::format("{}/{}/{}_{}.h5", campaign.output.native(), shard_of(entry.name), name, to_hex(entry.name));
}

Origin origin_of(const Campaign& campaign, const Entry& entry, Index auto_memory_bytes) {
  return {entry.identity, entry.contents, entry.former_defaults,
          allowance_of(campaign, parameters_of(campaign, entry), auto_memory_bytes)};
}

Task task_of(const Campaign& campaign, const Entry& entry, const std::string& owner, Index auto_memory_bytes) {
  Task task{inputs_of(campaign, entry), result_of(campaign, entry),
            with_files_resolved(campaign, parameters_of(campaign, entry)), owner,
            origin_of(campaign, entry, auto_memory_bytes).text()};
  // A task runs only under its claim, and only if what stands under its name is out of date.
  task.parameters.set("overwrite", true);
  return task;
}

std::string label_of(const Campaign& campaign, const Entry& entry) {
  const auto& source = campaign.sources[entry.source];
  std::vector<std::string> details = {to_text(source.own), to_text(campaign.sweep[entry.setting])};
  if (campaign.study) {
    details.push_back(fmt::format("{}, run {}", to_text(campaign.study->points[entry.point]), entry.repeat + 1));
  }
  std::erase(details, "");
  const auto inputs = source.inputs.empty() ? campaign.job->name : fmt::format("{}", fmt::join(source.inputs, " + "));
  return details.empty() ? inputs : fmt::format("{} ({})", inputs, fmt::join(details, ", "));
}

std::string to_text(const Point& point) {
  auto text = fmt::format("ranks = {}", point.ranks);
  if (point.threads > 0) text += fmt::format(", threads = {}", point.threads);
  if (point.gpus > 0) text += fmt::format(", gpus = {}", point.gpus);
  if (point.nodes > 0) text += fmt::format(", nodes = {}", point.nodes);
  if (!point.reduce.empty()) text += ", reduce = " + point.reduce;
  return text;
}

}  // namespace tessera::campaign
