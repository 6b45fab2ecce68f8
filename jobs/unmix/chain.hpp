#pragma once

#include <nlohmann/json.hpp>

#include "engine/result.hpp"
#include "jobs/unmix/request.hpp"
#include "jobs/unmix/truth.hpp"

namespace tessera {

/// Refuses more endmembers than the limit, or than `bands`, which are "usable bands" or the like.
void check_counts(const std::string& file, Index endmembers, Index bands, const char* kind_of_bands);

/// One task's way through the chain, from the open cube to the summary. All calls are collective.
class Chain {
 public:
  Chain(const Task& task, const UnmixRequest& request, const io::CubeFile& input, hsi::Unmixer& unmixer,
        engine::Result& file);

  void find_statistics(Team& team);
  void write_cube();
  void find_endmembers();
  void find_abundances();
  Json summary(Team& team);

 private:
  io::Spectra read_endmembers();
  hsi::Extraction extract_endmembers();
  [[nodiscard]] const char* kind_of_bands() const { return request_.keeps_all_bands ? "usable bands" : "bands kept"; }
  [[nodiscard]] Index or_dimensionality(std::optional<Index> asked, const char* flag) const;
  std::pair<Dimension, Dimension> image_dimensions();
  void add_chosen_pixels(const std::vector<Index>& pixels);

  const Parameters& parameters_;
  const UnmixRequest& request_;
  const io::CubeFile& input_;
  const Cube& cube_;
  hsi::Unmixer& unmixer_;
  engine::Result& file_;
  std::vector<std::string> warnings_;
  Json summary_;
  const hsi::Statistics* statistics_ = nullptr;
  std::vector<Index> best_first_;  ///< the kept bands, as indices into those used
  std::vector<Index> kept_;        ///< the same, ascending
  Matrix kept_spectra_;
  std::optional<UnmixingTruth> truth_;
  Dimension band_;
  Dimension selected_band_;
  Dimension endmember_;
  std::optional<std::pair<Dimension, Dimension>> image_;
};

}  // namespace tessera
