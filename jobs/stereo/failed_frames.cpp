#include "jobs/stereo/failed_frames.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "team/team.hpp"

namespace tessera {

bool FailedFrames::attempt(Index frame, const std::function<void()>& read) {
  try {
    read();
    return true;
  } catch (const InputError& error) {
    const std::scoped_lock lock(mutex_);
    causes_.emplace(frame, error.what());
    return false;
  }
}

bool FailedFrames::contains(Index frame) const {
  const std::scoped_lock lock(mutex_);
  return causes_.contains(frame);
}

Json FailedFrames::conclude(Team& team, Index frames, io::ResultFile& file, std::vector<std::string>& warnings) {
  for (const auto& text : team.gather(to_text(Json(causes_)))) {
    causes_.merge(Json::parse(text).get<std::map<Index, std::string>>());
  }
  if (count() == frames) throw InputError((frames > 1 ? "no pair can be read: " : "") + causes_.begin()->second);

  constexpr std::size_t most_named = 10;
  std::vector<Index> failed;
  std::vector<std::string> causes;
  for (const auto& [frame, cause] : causes_) {
    if (failed.size() < most_named) warnings.push_back(fmt::format("frame {} is NaN: {}", frame, cause));
    failed.push_back(frame);
    causes.push_back(cause);
  }
  if (failed.size() > most_named) {
    warnings.push_back(fmt::format("{} more frames are NaN; see /failure_cause", failed.size() - most_named));
  }
  if (!failed.empty()) {
    const auto failure = file.add_counting_dimension("failure", count(), "pair that could not be read");
    file.add({"failure_frame", {failure}, "frame of the pair", ""}, failed);
    file.add({"failure_cause", {failure}, "why it could not be read", ""}, causes);
  }
  return {{"failed_items", count()}, {"failed_frames", failed}};
}

}  // namespace tessera
