#pragma once

#include <optional>

#include "base/file.hpp"

namespace tessera::io {

/// Checks in a MATLAB file of version 5 to 7 what matio takes on trust: it fills what a cut file lacks with zeros,
/// allocates whatever an array claims, recurses as deep as arrays nest, and stops inflating before the checksum.
/// `max_unpacked_bytes` is for a file that is read whole: only then are its checksums and all its lengths verified.
void check_version_5(const Path& path, std::optional<Index> max_unpacked_bytes = std::nullopt);

}  // namespace tessera::io
