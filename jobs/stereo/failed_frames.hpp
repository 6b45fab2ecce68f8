#pragma once

#include <map>
#include <mutex>

#include "io/result/result_file.hpp"

namespace tessera {

/// The pairs of a recording that could not be read. Threads may share it until it is concluded.
class FailedFrames {
 public:
  /// Runs `read`; if that throws an input error, keeps the cause and returns false.
  bool attempt(Index frame, const std::function<void()>& read);
  [[nodiscard]] bool contains(Index frame) const;

  /// Collective. Stores the whole team's, and returns the summary's fields. It is an input error if all `frames`
  /// failed.
  Json conclude(Team& team, Index frames, io::ResultFile& file, std::vector<std::string>& warnings);
  [[nodiscard]] Index count() const { return std::ssize(causes_); }

 private:
  mutable std::mutex mutex_;
  std::map<Index, std::string> causes_;
};

}  // namespace tessera
