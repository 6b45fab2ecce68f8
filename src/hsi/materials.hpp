#pragma once

#include <vector>

#include "hsi/dimensionality.hpp"

namespace tessera::hsi {

/// The number of distinct materials, or 0 if nothing stands above the noise. `sample` is (pixel, band).
///
/// Every material beyond the first adds a component that stands above the noise. But so does each way in which a real
/// material varies, and then there are dozens. The pixels tell which it is. If the simplex with one corner more than
/// there are components holds them all, or each of its corners is the main part of a like share of them, the corners
/// are materials. Otherwise most corners are freak pixels, and only the components that hold nearly all of the signal's
/// variance count.
Index count_materials(const Cube& cube, const Moments& moments, const BandNoise& noise, const Matrix& sample);

/// For 1, 2, ... endmembers: the least RMS residual that so many could leave, over the RMS of the pixels.
std::vector<double> residual_by_count(const Moments& moments, const Eigensystems& eigen);

}  // namespace tessera::hsi
