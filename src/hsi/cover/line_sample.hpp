#pragma once

#include <optional>

#include "hsi/scene.hpp"

namespace tessera::hsi {

/// Collective. The moments of some lines spread over a large cube, if those have no band of noise and no pixel to mend.
/// A job may then screen the cube during its own pass, with none for the moments. The lines do not depend on the team.
std::optional<Moments> moments_of_sound_sample(engine::Context& context, const Cube& cube, bool screens);

}  // namespace tessera::hsi
