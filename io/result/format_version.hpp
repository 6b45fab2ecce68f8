#pragma once

#include "io/hdf5/reader.hpp"

namespace tessera::io {

/// Refuses a result or model of a newer Tessera, whose datasets may mean something else. Other programs' files pass.
void refuse_newer_format(const Hdf5Reader& file, const Path& path);

}  // namespace tessera::io
