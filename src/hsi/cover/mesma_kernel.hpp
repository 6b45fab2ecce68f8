#pragma once

#include <span>

#include "hsi/kernels/solve.hpp"

namespace tessera::hsi {

/// The most classes in one model of MESMA, besides shade.
constexpr int max_model_classes = 4;

/// Which of MESMA's models pass, and which of them wins. RMSEs are in reflectance.
struct MesmaSettings {
  int max_classes = 2;
  double min_fraction = -0.05;
  double max_fraction = 1.05;
  double min_shade = 0;
  double max_shade = 0.8;
  double max_rmse = 0.025;
  double min_gain = 0.007;        ///< by which a larger model must lower the RMSE
  bool normalises_shade = false;  ///< divides the winner's fractions by their sum
};

/// A spectrum of a library that is sorted by class.
struct LibraryEntry {
  double square;   ///< its squared length
  int row;         ///< in the user's library
  int own_class;   ///< the plane of its fraction
  int next_class;  ///< the first entry of a later class
};

struct MesmaRules {
  MesmaSettings settings;
  int spectra;
  int classes;
  double misfit_per_square_rmse;  ///< the bands, times the square of the chunk's scale
};

/// In device memory, and in the chunk's units.
struct MesmaTables {
  std::span<const LibraryEntry> entries;
  std::span<const double> gram;      ///< (spectrum, spectrum); empty for models of one class
  std::span<const double> products;  ///< (spectrum, pixel), with the chunk's stride
};

/// Queued. Writes each class's fraction, the shade, the RMSE, and each class's `LibraryEntry::row` or -1. Where no
/// model passes, the rows are -1 and all else is NaN. `chunk` is uncentred.
void choose_models(engine::Device& device, const MesmaRules& rules, const MesmaTables& tables, const Chunk& chunk,
                   const Maps& maps);

namespace simd {
void choose_models(const MesmaRules& rules, const MesmaTables& tables, const Chunk& chunk, const Maps& maps,
                   int threads);
}

}  // namespace tessera::hsi
