#pragma once

#include "hsi/cover/library.hpp"
#include "hsi/cover/mesma_kernel.hpp"
#include "hsi/scene.hpp"

namespace tessera::hsi {

/// How many models a pixel is tried against. Refuses so many that no scene would finish.
Index count_models(const Library& library, int max_classes);

/// The share of (pixel, band) `pixels` that are darker than every spectrum of the library at the most shade allowed.
double share_too_dark(const Matrix& pixels, const Library& library, const MesmaSettings& settings);

/// Multiple endmember spectral mixture analysis (Roberts and others, 1998). It keeps its buffers from cube to cube.
class Mesma {
 public:
  /// The device memory that `prepare` takes, besides a row for each spectrum beside the chunk.
  static Index table_bytes(const Library& library, const MesmaSettings& settings);

  /// `library` is in reflectance, on the bands that are selected with no centre.
  void prepare(Scene& scene, const Library& library, const MesmaSettings& settings);
  /// Queued. The planes are those of `choose_models`.
  void solve(Scene& scene, const Chunk& chunk, const Maps& maps);

 private:
  MesmaRules rules_{};
  engine::Buffer<LibraryEntry> entries_{"cover::entries"};
  engine::Buffer<double> spectra_{"cover::spectra"};
  engine::Buffer<double> transposed_{"cover::transposed_spectra"};
  engine::Buffer<double> gram_{"cover::gram"};
  engine::Buffer<double> products_{"cover::products"};
};

}  // namespace tessera::hsi
