#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/file.hpp"
#include "base/image.hpp"

namespace tessera::io {

/// "PNG", "JPEG", "TIFF", "PNM" or "PFM", going by the file's first bytes.
std::optional<std::string_view> image_format_of(const Path& path);

bool has_image_extension(const Path& path);

/// The image upright, as grey or RGB, with its palette expanded and its alpha dropped. Thread-safe.
Image read_image(const Path& path);

/// What `read_image` would give, from the header alone.
ImageLayout read_image_layout(const Path& path);

/// Refuses an empty image, or one past the limits.
void check_image_size(ImageSize size);

/// "640x480": columns first, as cameras are described.
std::string to_text(ImageSize size);

}  // namespace tessera::io
