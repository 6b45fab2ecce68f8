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

/// Counts the tasks, writes all of the above that apply if `writes_files` is set, and prints what it found after
/// `findings`. Failures go to standard error.
void sum_up(const campaign::Survey& survey, const std::string& owner, bool writes_files, const Parameters& flags,
            Findings findings = {});

}  // namespace tessera
