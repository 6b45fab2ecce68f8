#include "python/native/tables.hpp"

#include <algorithm>
#include <array>

#include "jobs/cube_job.hpp"
#include "jobs/jobs.hpp"

namespace tessera::python {
namespace {

const std::vector<Command>& callable_commands() {
  static const auto commands = [] {
    auto all = campaign_commands();
    all.insert(all.end(), {export_command(), report_command()});
    return all;
  }();
  return commands;
}

template <class Entry>
const Entry& entry_named(const std::vector<Entry>& table, const std::string& name) {
  const auto found = std::ranges::find(table, name, &Entry::name);
  require(found != table.end(), "there is no job or command of that name");
  return *found;
}

Json describe_options(const std::vector<Parameter>& table) {
  constexpr std::array kinds = {"flag", "integer", "real", "reals", "bytes", "word", "text", "texts"};
  const auto defaults = Parameters(table).to_json();
  auto options = Json::array();
  for (const auto& parameter : table) {
    options.push_back({{"name", parameter.name},
                       {"kind", kinds.at(static_cast<int>(parameter.kind))},
                       {"default", defaults.at(parameter.name)},
                       {"help", parameter.help},
                       {"words", parameter.words},
                       {"takes_file", parameter.takes_file}});
  }
  return options;
}

Json describe_schema(const Schema& schema) {
  auto datasets = Json::array();
  for (const auto& dataset : schema) {
    datasets.push_back({{"name", dataset.name},
                        {"dimensions", dataset.dimensions},
                        {"long_name", dataset.long_name},
                        {"is_table", dataset.role == Role::table},
                        {"title", dataset.title},
                        {"indexes", dataset.indexes}});
  }
  return datasets;
}

/// For a job or a command.
template <class Entry>
Json describe_entry(const Entry& entry) {
  return {{"name", entry.name},
          {"group", entry.group},
          {"help", entry.help},
          {"inputs", entry.input_names},
          {"optional_inputs", entry.optional_inputs},
          {"last_input_repeats", entry.last_input_repeats},
          {"options", describe_options(entry.parameters)}};
}

}  // namespace

const Job& job_named(const std::string& name) { return entry_named(all_jobs(), name); }

const Command& command_named(const std::string& name) { return entry_named(callable_commands(), name); }

std::string describe_tables() {
  Json tables = {{"cube_options", describe_options(parameters_of<CubeInput>())}};
  for (const auto& job : all_jobs()) {
    auto& entry = tables["jobs"][job.name] = describe_entry(job);
    entry["schema"] = describe_schema(job.schema == nullptr ? Schema() : job.schema());
  }
  for (const auto& command : callable_commands()) {
    auto& entry = tables["commands"][command.name] = describe_entry(command);
    entry["takes_output"] = command.takes_output;
    entry["uses_ranks"] = command.uses_ranks;
  }
  return to_text(tables);
}

}  // namespace tessera::python
