#pragma once

#include "campaign/queue.hpp"

namespace tessera {

/// The points of a scaling study that have tasks left, ascending.
std::vector<Index> unfinished_points(const campaign::Survey& survey, bool retry_failed);

/// Runs each unfinished point of a scaling study on this machine, one after another, in processes of its own.
campaign::RunTally run_study_here(const campaign::Survey& survey, const campaign::RunOptions& options);

}  // namespace tessera
