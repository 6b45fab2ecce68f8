#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "io/annotations/annotations.hpp"
#include "io/image_sets/image_set.hpp"

// Which annotations belong to which image.
namespace tessera::io {
namespace {

/// Innermost first, and without those that only say what kind of file they hold: train/images/1.jpg lies where
/// train/labels/1.txt and labels/train/1.txt do.
std::vector<Path> telling_paths(const Path& file) {
  constexpr std::array kinds{"", ".", "/", "images", "jpegimages", "pngimages", "labels", "annotations", "annotation"};
  std::vector<Path> folders;
  Path path;
  for (const auto& part : file.lexically_normal().parent_path()) {
    path /= part;
    if (std::ranges::count(kinds, lower_case(part.native())) == 0) folders.push_back(path);
  }
  std::ranges::reverse(folders);
  return folders;
}

std::vector<std::string> telling_folders(const Path& file) {
  std::vector<std::string> names;
  for (const auto& folder : telling_paths(file)) names.push_back(folder.filename());
  return names;
}

/// Whether another folder, and no link to the same one, lies beside `folder` under `name`.
bool has_sibling(const Path& folder, const std::string& name) {
  const auto sibling = folder.parent_path() / name;
  std::error_code ignored;
  return name != ".." && is_directory(sibling, ignored) && !equivalent(sibling, folder, ignored);
}

/// Where an image is, or where annotations say that it is.
struct Place {
  std::vector<std::string> folders;
  std::size_t stated_folders = 0;  ///< the innermost, which the annotations spell out themselves
  std::string extension{};
  std::vector<Path> paths{};  ///< of an image's folders
};

/// The greater, the more surely two places are one.
struct Likeness {
  std::size_t shared_folders = 0;
  bool shares_all_stated = false;
  bool shares_extension = false;

  auto operator<=>(const Likeness&) const = default;  // NOLINT(modernize-use-nullptr)
};

class ImageMatcher {
 public:
  ImageMatcher(std::span<const detail::AnnotatedImage> entries, std::span<const std::string> images)
      : entries_(entries), images_(images) {
    for (const auto& entry : entries) {
      auto name = entry.name;
      std::ranges::replace(name, '\\', '/');
      by_stem_.emplace(stem_of(name), std::ssize(places_));
      const auto stated = telling_folders(name);
      places_.push_back(entry.labels ? Place{stated, stated.size(), extension_of(name)}
                                     : Place{telling_folders(here_ / entry.file), stated.size()});
      for (std::size_t depth = 0; depth < stated.size(); ++depth) annotated_folders_.emplace(depth, stated[depth]);
    }
    for (const auto& image : images) {
      for (std::size_t depth = 0; const auto& folder : place_of(image).folders) image_folders_.emplace(depth++, folder);
    }
  }

  [[nodiscard]] std::vector<Index> match() const {
    std::vector<Claim> claims;
    std::map<Index, std::size_t> owners;  // of the entries: the first image with the best claim
    for (std::size_t image = 0; image < images_.size(); ++image) {
      const auto& claim = claims.emplace_back(best_claim(images_[image]));
      auto& owner = owners.try_emplace(claim.entry, image).first->second;
      if (claim.likeness > claims[owner].likeness) owner = image;
    }
    std::vector<Index> matches;
    for (std::size_t image = 0; image < images_.size(); ++image) {
      const auto& [entry, likeness] = claims[image];
      const auto owner = owners.at(entry);
      const bool owns = entry < 0 || owner == image || is_same_file(images_[owner], images_[image]);
      if (!owns && likeness == claims[owner].likeness) {
        throw InputError(
            fmt::format("{} could annotate either {} or {}; give the annotations the images' folders, or the images "
                        "different names",
                        describe(entry), images_[owner], images_[image]));
      }
      matches.push_back(owns ? entry : -1);
    }
    return matches;
  }

 private:
  struct Claim {
    Index entry = -1;
    Likeness likeness{};
  };

  [[nodiscard]] Place place_of(const std::string& image) const {
    const auto file = file_and_frame(image).first;
    return {telling_folders(here_ / file), 0, extension_of(file), telling_paths(here_ / file)};
  }

  /// Nothing if the two lie in folders that are known to be different ones. A folder that only one side has may have
  /// been renamed, unless it is still there beside the image's.
  [[nodiscard]] std::optional<Likeness> likeness_of(const Place& image, const Place& entry) const {
    const auto [own, other] = std::ranges::mismatch(image.folders, entry.folders);
    const auto depth = static_cast<std::size_t>(own - image.folders.begin());
    if (depth < entry.stated_folders && own != image.folders.end() &&
        (annotated_folders_.contains({depth, *own}) || image_folders_.contains({depth, *other}) ||
         has_sibling(image.paths[depth], *other)))
      return std::nullopt;
    return Likeness{depth, depth >= entry.stated_folders, image.extension == entry.extension};
  }

  [[nodiscard]] Claim best_claim(const std::string& image) const {
    auto stem = stem_of(image);
    // CVAT names the frames of any video so.
    if (const auto frame = file_and_frame(image).second; frame && !by_stem_.contains(stem))
      stem = fmt::format("frame_{:06}", *frame);
    const auto place = place_of(image);
    Claim best;
    Index rival = -1;
    for (auto [candidate, end] = by_stem_.equal_range(stem); candidate != end; ++candidate) {
      const auto likeness = likeness_of(place, places_[candidate->second]);
      if (!likeness || (best.entry >= 0 && *likeness < best.likeness)) continue;
      rival = best.entry >= 0 && *likeness == best.likeness ? best.entry : -1;
      best = {candidate->second, *likeness};
    }
    if (rival >= 0) {
      throw InputError(fmt::format("either {} or {} could annotate {}; put the images in folders of the same names",
                                   describe(rival), describe(best.entry), image));
    }
    return best;
  }

  static bool is_same_file(const std::string& image, const std::string& other) {
    std::error_code ignored;
    return image == other || equivalent(file_and_frame(image).first, file_and_frame(other).first, ignored);
  }

  [[nodiscard]] std::string describe(Index entry) const {
    const auto& own = entries_[entry];
    return own.labels ? fmt::format("'{}' in {}", own.name, own.file.string()) : own.file.string();
  }

  std::span<const detail::AnnotatedImage> entries_;
  std::span<const std::string> images_;
  Path here_ = std::filesystem::current_path();
  std::vector<Place> places_;
  std::multimap<std::string, Index> by_stem_;
  /// Names of folders, each with its depth from the file.
  std::set<std::pair<std::size_t, std::string>> annotated_folders_;
  std::set<std::pair<std::size_t, std::string>> image_folders_;
};

}  // namespace

std::vector<Index> detail::match_images(std::span<const AnnotatedImage> entries, std::span<const std::string> images) {
  return ImageMatcher(entries, images).match();
}

}  // namespace tessera::io
