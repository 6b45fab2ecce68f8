#pragma once

#include <span>
#include <string>
#include <vector>

#include "io/images/frames.hpp"

namespace tessera::io {

/// Which images a folder stands for. Sets of classes are folders of folders.
enum class Folders { own_images, any_depth };

/// The files behind IMAGES...: images, folders and patterns of images, lists of them, and videos. Lists are read, and
/// are among the files. Refuses an input that does not exist, and a folder, pattern or list that gives nothing.
std::vector<Path> image_set_files(std::span<const Path> inputs, Folders folders = Folders::own_images);

/// The file and the frame behind an entry of /images, such as "left.mkv: frame 7".
std::pair<Path, std::optional<Index>> file_and_frame(const std::string& image);

/// What annotations know an image by, given its name: "0007", or "left_000007" for a frame.
std::string stem_of(const std::string& name);

/// The images of some inputs, in the order given. Each frame of a video is an image.
class ImageSet {
 public:
  /// Collective. The first rank finds them for all, as `image_set_files` does.
  ImageSet(std::span<const Path> inputs, Team& team, Folders folders = Folders::own_images);
  /// Images that a job has found by itself. Every rank gives the same.
  explicit ImageSet(PathList images);

  /// Consecutive image files, or one video.
  struct Part {
    Frames frames;
    Index first = 0;  ///< its first image in the set
    Index first_file = 0;
  };

  [[nodiscard]] Index size() const { return parts_.empty() ? 0 : parts_.back().first + parts_.back().frames.count(); }
  [[nodiscard]] const Part& part_of(Index image) const;
  /// "left/0007.png", or "left.mkv: frame 7".
  [[nodiscard]] std::string name(Index image) const;
  [[nodiscard]] std::vector<std::string> warnings() const;
  /// What the names take, here and in a result.
  [[nodiscard]] Index memory_bytes() const;
  /// The file that holds an image, and its number among the files; a video counts once.
  [[nodiscard]] Path file(Index image) const;
  [[nodiscard]] Index file_number(Index image) const;

 private:
  void add(Frames frames);

  std::vector<Part> parts_;
};

}  // namespace tessera::io
