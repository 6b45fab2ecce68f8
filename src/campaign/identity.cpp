#include "campaign/identity.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/paths.hpp"

namespace tessera::campaign {
namespace {

Task task_to_identify(const Campaign& campaign, const Entry& entry, const Parameters& parameters) {
  return {inputs_of(campaign, entry), {}, with_files_resolved(campaign, parameters), {}};
}

/// The task's inputs, and the files that its parameters name.
std::vector<Path> named_paths(const Job& job, const Task& task) {
  auto paths = task.inputs;
  for (const auto& parameter : job.parameters) {
    if (!parameter.takes_file) continue;
    auto value = task.parameters.value(parameter.name);
    for (const auto& file : files_in(parameter, value)) paths.emplace_back(file);
  }
  return paths;
}

/// The folders below which `paths` name files, each with a slash at its end.
std::vector<std::string> roots_of(const std::vector<Path>& paths, const Path& campaign_folder) {
  std::vector<std::string> roots;
  for (const auto& path : paths) {
    const auto& text = path.native();
    const auto own_start = text.starts_with(campaign_folder.native()) ? campaign_folder.native().size() : 0;
    const auto wildcard = text.find_first_of("*?[", own_start);
    const bool is_pattern = wildcard != std::string::npos && !stamp_of(path).exists();
    roots.push_back(is_pattern ? text.substr(0, text.rfind('/', wildcard) + 1) : (path / "").native());
  }
  return roots;
}

/// With the folders between a root and the file, since they may name its class or its subject.
std::string name_below(const std::vector<std::string>& roots, const Path& file) {
  for (const auto& root : roots) {
    if (file.native().starts_with(root)) return file.native().substr(root.size());
  }
  return file.filename();
}

Hash hash_of_file(const std::string& name, FileStamp stamp, Hash seed) {
  return hash_of(fmt::format("{} {} {}", name, stamp.bytes, stamp.changed_ns), seed);
}

std::string refusal_of_files(const Job& job, const Task& task) {
  try {
    job.files_read(task);
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

/// Only the job can read a text such as a window. If its refusal stays with other inputs, but goes with the default of
/// one parameter, the mistake is in the campaign and not in an input.
void refuse_if_mistyped(const Campaign& campaign, const Entry& entry, Task task, const std::string& refusal) {
  const auto& job = *campaign.job;
  for (auto& input : task.inputs) input = campaign.output / ".tessera/no-such-input";
  if (refusal_of_files(job, task) != refusal) return;
  const Parameters defaults(job.parameters);
  const auto& source = campaign.sources[entry.source];
  for (const auto& parameter : job.parameters) {
    const auto& name = parameter.name;
    if (parameter.takes_file || !is_stated(campaign, entry, name)) continue;
    auto without = task;
    without.parameters.set(name, defaults.value(name));
    if (refusal_of_files(job, without) == refusal) continue;
    const auto& place = has(campaign.sweep[entry.setting], name) ? campaign.sweep_place
                        : has(source.own, name)                  ? source.place
                                                                 : campaign.stated.at(name);
    const auto flag = parameter.flag() + ": ";
    throw InputError(
        fmt::format("{}: {}: {}", place, name, refusal.substr(refusal.starts_with(flag) ? flag.size() : 0)));
  }
}

}  // namespace

void Identifier::identify(Entry& entry, const Parameters& parameters) {
  using enum Parameter::Kind;
  if (std::exchange(source_, entry.source) != entry.source) known_.clear();
  std::string key;
  for (const auto& parameter : campaign_.job->parameters) {
    auto value = parameters.value(parameter.name);
    const bool may_choose_files = parameter.kind == flag || parameter.kind == text || parameter.kind == texts;
    if (may_choose_files || !files_in(parameter, value).empty()) key += tessera::to_text(value);
    key += '\0';
  }
  auto known = known_.find(key);
  if (known == known_.end()) known = known_.emplace(std::move(key), hash_files(entry, parameters)).first;
  entry.identity = hash_of(to_hex(known->second.with_times), entry.name);
  entry.contents = hash_of(to_hex(known->second.without_times), entry.name);
  entry.is_readable = known->second.is_readable;
}

Identifier::Hashes Identifier::hash_files(const Entry& entry, const Parameters& parameters) const {
  const auto task = task_to_identify(campaign_, entry, parameters);
  try {
    Hashes hashes;
    const auto roots = roots_of(named_paths(*campaign_.job, task), campaign_.folder);
    for (const auto& path : campaign_.job->files_read(task)) {
      const auto stamp = stamp_of(path);
      const auto name = name_below(roots, path);
      hashes.with_times = hash_of_file(name, stamp, hashes.with_times);
      hashes.without_times = hash_of_file(name, {stamp.bytes, 0}, hashes.without_times);
    }
    return hashes;
  } catch (const Error& error) {
    refuse_if_mistyped(campaign_, entry, task, error.what());
    // The task will fail with this when it runs, and run again once the cause has changed.
    return {hash_of(error.what()), hash_of(error.what()), false};
  }
}

bool had_identity_in_0_1(const Campaign& campaign, const Entry& entry, Hash identity, FileStamp result) {
  if (!entry.is_readable) return false;
  const auto task = task_to_identify(campaign, entry, parameters_of(campaign, entry));
  const auto named = named_paths(*campaign.job, task);
  const auto files = campaign.job->files_read(task);
  const auto matches = [&](const auto& was_listed) {
    Hash hash = 0;
    for (const auto& path : files) {
      const auto stamp = stamp_of(path);
      if (was_listed(path)) {
        hash = hash_of_file(path.filename(), stamp, hash);
      } else if (stamp.changed_ns > result.changed_ns) {
        return false;
      }
    }
    return hash_of(to_hex(hash), entry.name) == identity;
  };
  const auto is_named = [&](const Path& file) {
    // A variable may follow the name: FILE:VARIABLE.
    return std::ranges::any_of(
        named, [&](const Path& path) { return path == file || path.native().starts_with(file.native() + ":"); });
  };
  return matches([](const Path& /*file*/) { return true; }) || matches(is_named) || matches([](const Path& file) {
           return !has_extension(file, {".xml", ".msk", ".prj", ".blw", ".tfw", ".wld"});
         });
}

}  // namespace tessera::campaign
