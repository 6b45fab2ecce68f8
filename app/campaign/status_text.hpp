#pragma once

#include <limits>
#include <string>

#include "base/error.hpp"
#include "campaign/survey.hpp"

// How the commands tell where a campaign stands.

namespace tessera {

/// With control characters spelled out.
std::string on_one_line(const std::string& text);
/// On one line, whatever the names hold.
std::string printable_label(const campaign::Campaign& campaign, const campaign::Entry& entry);

/// `task`, `inputs` and `result`.
Json task_fields(const campaign::Campaign& campaign, const campaign::Entry& entry);

/// The counts of the states, and `total`.
Json count_fields(const campaign::Survey& survey);
/// "8 tasks: 6 done, 2 failed".
std::string count_text(const campaign::Survey& survey, const campaign::Warnings* warnings = nullptr);

/// The counts, and the commonest warnings.
Json warning_fields(const campaign::Survey& survey, const campaign::Warnings& warnings);
std::string warning_text(const campaign::Survey& survey, const campaign::Warnings& warnings, Index max_listed);

/// Each failed task with its cause.
std::string failure_text(const campaign::Survey& survey, Index max_listed = std::numeric_limits<Index>::max());

/// `some_failed` if a task or an item did; else `stopped` if tasks are left.
ExitCode exit_code_of(const campaign::Survey& survey);

/// The points of a scaling study that have tasks left, ascending.
std::vector<Index> unfinished_points(const campaign::Survey& survey, bool retry_failed);

}  // namespace tessera
