#pragma once

#include <string>

#include "app/commands/call.hpp"
#include "campaign/survey.hpp"

// The files that sum a campaign up. `owner` names their temporary files.

namespace tessera {

/// A list's items are joined, and null is empty.
std::string cell_of(const Json& value);

/// selection.csv and best.json, for a campaign with `[select]`.
void write_selection(const campaign::Survey& survey, const std::string& owner, Findings& findings);
/// scaling.csv, for a campaign with `[scaling]`.
void write_scaling(const campaign::Survey& survey, const std::string& owner, Findings& findings);

/// Whether no other process has written the tables of a later survey, which must then stay.
bool is_latest(const campaign::Survey& survey);
/// Writes summary.csv and those of the above that apply, and removes those of the others that a campaign wrote.
Findings write_tables(const campaign::Survey& survey, const std::string& owner);

/// `findings`, then the counts of the tasks with their warnings and failures, then `tables`.
Findings sum_up(const campaign::Survey& survey, const Findings& tables, Findings findings = {});

/// The parameters that the campaign's sweep varies.
std::vector<std::string> swept_names(const campaign::Campaign& campaign);

}  // namespace tessera
