#pragma once

#include "tests/support/folder.hpp"
#include "tests/support/program.hpp"

namespace tessera::test {

/// Ten seconds at 100 Hz, as "time,ax,ay,az,label" in g. A wearer who `falls` does so at 5 s, and stays down.
std::string recording_csv(unsigned seed, bool falls);

/// Small sets that a small network learns in a second.
class WithTrainingData : public InFolder {
 public:
  /// Writes the set, and gives the command that trains on it.
  Words falls_training();
  Words classify_training();

  /// Noisy stripes, across ("rows"), down ("columns") or both ("checks"); any other kind is noise alone.
  void write_pictures(const std::string& set, const std::string& kind, int count, unsigned seed);
};

}  // namespace tessera::test
