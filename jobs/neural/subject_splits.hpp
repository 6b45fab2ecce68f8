#pragma once

#include <set>
#include <string>
#include <vector>
#include "jobs/neural/recordings.hpp"

namespace tessera {

using Subjects = std::set<std::string>;

/// Those that a parameter lists, in any letter case. Refuses one that has no recording.
Subjects subjects_named(const Task& task, const std::string& parameter,
                        const std::vector<io::RecordingSource>& sources);

/// A training's recordings, parted by subject.
struct Splits {
  Splits(const Task& task, const RecordingReader& reader, std::vector<nn::Recording> recordings);

  Subjects test_subjects;
  Subjects validation_subjects;
  std::vector<nn::Recording> training;
  std::vector<nn::Recording> validation;
  std::vector<nn::Recording> test;
};

}  // namespace tessera
