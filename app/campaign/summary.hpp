#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "campaign/survey.hpp"

// The files that sum a campaign up. `owner` names their temporary files.

namespace tessera {

/// The same facts for a script and for a reader.
struct Findings {
  Json fields = Json::object();
  std::string text;
};

/// A list's items are joined, and null is empty.
std::string cell_of(const Json& value);

/// summary.csv: a row for each task.
void write_task_table(const campaign::Survey& survey, const std::string& owner, Findings& findings);
/// selection.csv and best.json, for a campaign with `[select]`.
void write_selection(const campaign::Survey& survey, const std::string& owner, Findings& findings);
/// scaling.csv, for a campaign with `[scaling]`.
void write_scaling(const campaign::Survey& survey, const std::string& owner, Findings& findings);

/// Whether no other process has written the tables of a later survey, which must then stay.
bool is_latest(const campaign::Survey& survey);
/// Writes all of the above that apply, and removes those of the others that a campaign wrote.
Findings write_tables(const campaign::Survey& survey, const std::string& owner);

/// Prints `findings`, the counts of the tasks, and `tables`. Warnings and failures go to standard error.
void print_findings(const campaign::Survey& survey, const Parameters& flags, Findings findings, const Findings& tables);
/// Prints the findings, after writing the tables if `writes_files` is set.
void sum_up(const campaign::Survey& survey, const std::string& owner, bool writes_files, const Parameters& flags,
            Findings findings = {});

}  // namespace tessera
