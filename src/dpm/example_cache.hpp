#pragma once

#include <span>
#include <vector>

#include "base/state_bytes.hpp"
#include "learn/latent_svm.hpp"
#include "team/team.hpp"

// The examples that a training holds. Every rank has them all, in the order of their keys.
namespace tessera::dpm {

using Entries = std::vector<learn::SvmEntry>;

/// Leaves the `count` negatives that matter most: by their dual weight, then by their score.
void keep_hardest(Entries& entries, Index count);

/// Collective. The `count` hardest of all ranks' entries. They travel a few at a time, so as to take no more memory.
Entries pool_entries(Team& team, Entries own, Index count);

/// Adds those of `more` that are new.
void merge_entries(Entries& entries, Entries more);

void write_entries(StateWriter& writer, std::span<const learn::SvmEntry> entries);
Entries read_entries(StateReader& reader);

}  // namespace tessera::dpm
