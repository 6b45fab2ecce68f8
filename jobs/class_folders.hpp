#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/folders.hpp"
#include "base/utf8.hpp"
#include "io/images/image_file.hpp"

namespace tessera {

inline std::vector<Path> images_below(const Path& folder) { return list_below(folder, io::has_image_extension); }

/// A folder that has a folder of images for each class, but for `no_class`.
struct ClassFolders {
  explicit ClassFolders(const Path& root, const Path& no_class = {}) {
    for (const auto& folder : folders_in(root)) {
      if (std::error_code ignored; equivalent(folder, no_class, ignored)) continue;
      if (!is_utf8(folder.filename().native()))
        throw InputError(
            fmt::format("{}: the name of this class is not UTF-8 text; rename the folder", folder.string()));
      const auto found = list_below(folder, io::has_image_extension);
      if (found.size() < 2) {
        throw InputError(
            fmt::format("{}: this class has {} images, and needs at least 2", folder.string(), found.size()));
      }
      images.append(found);
      classes.resize(images.size(), std::ssize(names));
      names.push_back(folder.filename());
    }
    if (names.size() < 2)
      throw InputError(fmt::format("{}: needs a folder of images for each of at least 2 classes", root.string()));
  }

  std::vector<std::string> names;
  PathList images;
  std::vector<Index> classes;  ///< of each image
};

}  // namespace tessera
