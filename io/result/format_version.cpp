#include "io/result/format_version.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "engine/store.hpp"

namespace tessera::io {

void refuse_newer_format(const Hdf5Reader& file, const Path& path) {
  const auto version = file.number_attribute("/", "format_version");
  if (version.empty() || version.front() <= engine::result_format_version) return;
  if (file.text_attribute("/", "tessera_version").empty()) return;
  throw InputError(fmt::format("{}: has format version {}, but this build reads up to {}; use a newer Tessera",
                               path.string(), version.front(), engine::result_format_version));
}

}  // namespace tessera::io
