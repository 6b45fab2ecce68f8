#pragma once

#include <optional>
#include <string_view>

#include "io/spectra/spectra.hpp"

namespace tessera::io {

/// The one spectrum of an ECOSTRESS or ASTER library file, a Spectra Vista .sig or a Spectral Evolution .sed, with
/// percentages as fractions. Nothing for any other text.
std::optional<Spectra> parse_instrument_file(std::string_view text, const Path& path);

}  // namespace tessera::io
