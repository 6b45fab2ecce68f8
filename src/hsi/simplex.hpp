#pragma once

#include "hsi/projected_pixels.hpp"

// Searches for the pixels at the corners of a scene. All are collective, and go through all of its pixels.
namespace tessera::hsi {

struct Simplex {
  std::vector<Index> pixels;
  Matrix coordinates;  ///< (endmember, dimension)
};

/// Vertex component analysis. The restarts share each sweep over the pixels.
std::vector<Simplex> search_by_vca(Scene& scene, ProjectedPixels& pixels, const Subspace& subspace, Index restarts,
                                   Index seed);

/// Ren and Chang's ATGP: each time the pixel that lies farthest from the span of those before it.
Simplex search_by_atgp(Scene& scene, ProjectedPixels& pixels, Index count);

/// Winter's N-FINDR: replaces each corner by the pixel that gives the greatest volume, until none gives more.
Simplex grow_by_nfindr(Scene& scene, ProjectedPixels& pixels, Simplex simplex);

/// The first of the greatest volume.
const Simplex& largest_of(const std::vector<Simplex>& simplices);

}  // namespace tessera::hsi
