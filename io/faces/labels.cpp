#include "io/faces/labels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.hpp"
#include "base/folders.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "io/images/image_file.hpp"
#include "io/tables/delimited.hpp"

namespace tessera::io {
namespace {

faces::Point point_in(std::string_view line, Index number) {
  const auto rows = parse_delimited(line, separator_in(line, ' '));
  if (rows.size() == 1 && rows.front().cells.size() == 2) {
    const auto x = parse_real(rows.front().cells[0]);
    const auto y = parse_real(rows.front().cells[1]);
    if (x && y) return {static_cast<float>(*x - 1), static_cast<float>(*y - 1)};
  }
  throw InputError(
      fmt::format("line {} holds '{:.60}', not x and y with a decimal point and a blank between", number, line));
}

faces::Points parse_pts(std::string_view text) {
  std::optional<Index> declared;
  std::vector<faces::Point> points;
  enum { header, body, end } part = header;
  for (Index number = 0; const auto whole : split_lines(text)) {
    ++number;
    const auto line = trim(whole);
    if (line.empty() || line.starts_with('#') || part == end) continue;
    if (part == header) {
      if (lower_case(line).starts_with("n_points")) declared = parse_integer(trim(line.substr(line.find(':') + 1)));
      if (line.ends_with('{')) part = body;
    } else if (line == "}") {
      part = end;
    } else {
      points.push_back(point_in(line, number));
    }
  }
  if (part == header) throw InputError("is no .pts file: it has no line with '{' before the points");
  if (declared && *declared != std::ssize(points))
    throw InputError(fmt::format("says n_points: {}, but holds {} points", *declared, points.size()));
  // Without the brace, the last number may have been cut short.
  if (part != end) throw InputError("ends without '}'; is the copy complete?");
  return detail::checked_points(std::move(points));
}

/// The images beside `.pts` files. Each folder is listed once.
class Neighbours {
 public:
  Path image_of(const Path& pts) {
    const auto [folder, is_new] = folders_.try_emplace(pts.parent_path());
    if (is_new) {
      for (const Path name : names_in(folder_of(pts))) {
        if (has_image_extension(name)) folder->second.emplace(name.stem(), name);
      }
    }
    const auto count = folder->second.count(pts.stem());
    if (count != 1) {
      throw InputError(fmt::format("{}: {} of the same name beside it", pts.string(),
                                   count == 0 ? "there is no image" : "there are several images"));
    }
    return pts.parent_path() / folder->second.find(pts.stem())->second;
  }

 private:
  std::map<Path, std::multimap<Path, Path>> folders_;
};

}  // namespace

faces::Points detail::checked_points(std::vector<faces::Point> points) {
  if (points.size() == faces::point_count + 2) {
    points.erase(points.begin() + 64);
    points.erase(points.begin() + 60);
  }
  if (points.size() != faces::point_count)
    throw InputError(fmt::format("has {} points, but a face has 68 or 66", points.size()));
  faces::Points checked;
  std::ranges::copy(points, checked.begin());
  constexpr float farthest = 2 * max_image_side;
  if (!std::ranges::all_of(checked,
                           [](faces::Point own) { return std::abs(own.x) < farthest && std::abs(own.y) < farthest; }))
    throw InputError("has a point that lies in no image");
  if (std::hypot(checked[45].x - checked[36].x, checked[45].y - checked[36].y) < 2)
    throw InputError("has its outer eye corners under 2 pixels apart; are the points in pixels?");
  return checked;
}

faces::Points read_pts(const Path& path) {
  const auto text = read_text(path, mebibyte);
  return with_prefix(path, [&] { return parse_pts(text); });
}

Path pts_beside(const Path& image) {
  for (const auto* extension : {".pts", ".PTS"}) {
    if (auto path = Path(image).replace_extension(extension); is_file(path)) return path;
  }
  return {};
}

std::vector<Path> label_files(std::span<const Path> inputs) {
  std::vector<Path> files;
  for (const auto& input : inputs) {
    if (!is_folder(input)) File::open_input(input);
    auto found = is_folder(input) ? files_below(input) : std::vector{input};
    const bool has_pts = std::ranges::any_of(found, [](const Path& file) { return has_extension(file, {".pts"}); });
    std::erase_if(found, [&](const Path& file) { return !has_extension(file, {has_pts ? ".pts" : ".xml"}); });
    if (found.empty()) throw InputError(fmt::format("{}: has neither .pts files nor dlib's XML", input.string()));
    std::ranges::move(found, std::back_inserter(files));
  }
  return files;
}

std::vector<LabelledImage> read_labels(std::span<const Path> files) {
  Neighbours neighbours;
  std::vector<LabelledImage> images;
  for (const auto& file : files) {
    if (has_extension(file, {".pts"})) {
      images.push_back({neighbours.image_of(file), file, {read_pts(file)}});
    } else {
      std::ranges::move(detail::read_dlib_xml(file), std::back_inserter(images));
    }
  }
  return images;
}

}  // namespace tessera::io
