#include "jobs/neural/subject_splits.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <map>
#include "base/error.hpp"
#include "base/text.hpp"

namespace tessera {
namespace {

/// Every sixth of those who fell and of those who did not, so that both splits have falls.
Subjects default_validation(const std::map<std::string, bool>& fell) {
  constexpr std::size_t every = 6;
  Subjects chosen;
  for (const bool kind : {true, false}) {
    std::vector<std::string> alike;
    for (const auto& [subject, has_falls] : fell) {
      if (has_falls == kind) alike.push_back(subject);
    }
    if (alike.size() < (kind || !chosen.empty() ? 2 : 1)) continue;
    for (auto i = std::min(alike.size(), every) / 2; i < alike.size(); i += every) chosen.insert(alike[i]);
  }
  return chosen;
}

}  // namespace

Subjects subjects_named(const Task& task, const std::string& parameter,
                        const std::vector<io::RecordingSource>& sources) {
  std::vector<std::string> known;
  for (const auto& source : sources) known.push_back(io::subject_of(source.path, task.inputs.front()));
  Subjects named;
  for (const auto& typed : task.parameters.listed(parameter)) {
    const auto found = std::ranges::find(known, lower_case(typed), lower_case);
    if (found == known.end()) {
      throw InputError(fmt::format("{}: '{}' is not a subject in {}; did you mean '{}'?", Parameter{parameter}.flag(),
                                   typed, task.inputs.front().string(), nearest_word(typed, known)));
    }
    named.insert(*found);
  }
  return named;
}

Splits::Splits(const Task& task, const RecordingReader& reader, std::vector<nn::Recording> recordings) {
  const auto& sources = reader.sources();
  test_subjects = subjects_named(task, "test_subjects", sources);
  std::vector<std::string> subjects;
  std::map<std::string, bool> fell;
  for (Index i = 0; i < std::ssize(sources); ++i) {
    const auto& subject = subjects.emplace_back(io::subject_of(sources[i].path, task.inputs.front()));
    if (!reader.is_skipped(i) && !test_subjects.contains(subject))
      fell[subject] |= std::ranges::count(recordings[i].labels, nn::fall) > 0;
  }
  validation_subjects = subjects_named(task, "validation_subjects", sources);
  if (validation_subjects.empty()) validation_subjects = default_validation(fell);
  for (Index i = 0; i < std::ssize(sources); ++i) {
    if (reader.is_skipped(i)) continue;
    auto& split = test_subjects.contains(subjects[i])         ? test
                  : validation_subjects.contains(subjects[i]) ? validation
                                                              : training;
    split.push_back(std::move(recordings[i]));
  }
  if (training.empty() || validation.empty()) {
    throw InputError(fmt::format(
        "{}: training and validation need a subject each, besides those for testing; give each subject a folder",
        task.inputs.front().string()));
  }
}

}  // namespace tessera
