#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "app/report/sections.hpp"
#include "base/resample.hpp"
#include "io/export/stored_table.hpp"
#include "io/image_sets/image_set.hpp"

namespace tessera::report {
namespace {

using Row = io::StoredTable::Row;

constexpr Index max_pictures = 8;
constexpr Index max_side = 560;
constexpr std::size_t max_outlines = 20;

Image reduced(const Image& image) {
  const auto [size, channels, type] = image.layout;
  const Index longest = std::max({size.rows, size.columns, max_side});
  const ImageSize small{divide_up(size.rows * max_side, longest), divide_up(size.columns * max_side, longest)};
  // Deeper images are shown in grey.
  Image result{{small, type == SampleType::uint8 ? channels : 1}, {}};
  result.allocate();
  std::vector<std::uint8_t> plane(size.pixels());
  if (type != SampleType::uint8) to_grey(image, full_scale(image), plane);
  for (int channel = 0; channel < result.layout.channels; ++channel) {
    for (Index i = 0; type == SampleType::uint8 && i < size.pixels(); ++i)
      plane[i] = image.samples<std::uint8_t>()[i * channels + channel];
    const auto levels = resize(plane, size, small);
    for (Index i = 0; i < small.pixels(); ++i)
      result.bytes[i * result.layout.channels + channel] = std::byte{levels[i]};
  }
  return result;
}

struct Finding {
  std::string image;  ///< as /images names it, or would name a frame
  double score;
  io::Outline outline;
};

void add_picture(io::Page& page, std::vector<Finding> findings) {
  std::ranges::stable_sort(findings, std::greater{}, &Finding::score);
  const auto& name = findings.front().image;
  try {
    const auto [file, frame] = io::file_and_frame(name);
    const auto frames = io::find_frames(file);
    if (frame.value_or(0) >= frames.count()) throw InputError(name + ": is gone");
    const auto image = io::FrameReader(frames, frame.value_or(0), io::Colours::as_stored).read(frame.value_or(0));
    io::Picture picture{name, reduced(image), std::nullopt, image.layout.size};
    for (const auto& finding : std::span(findings).first(std::min(max_outlines, findings.size())))
      picture.outlines.push_back(finding.outline);
    if (findings.size() > max_outlines)
      picture.caption += fmt::format(" (the best {} of {})", max_outlines, findings.size());
    page.add(picture);
  } catch (const InputError& error) {
    page.add_text(fmt::format("Not drawn, since the image is not where the job read it: {}", error.what()));
  }
}

/// The images of rows that are spread evenly over the table.
void add_pictures(io::Page& page, const std::string& heading, const io::StoredTable& table,
                  const std::function<Finding(const Row&)>& finding_of) {
  if (table.rows() == 0) return;
  page.add_heading(heading);
  std::vector<Finding> findings;
  Index row_number = 0;
  Index next_shown = 0;
  const auto end_image = [&] {
    if (row_number > next_shown) {
      add_picture(page, findings);
      next_shown = round_up(row_number, divide_up(table.rows(), max_pictures));
    }
    findings.clear();
  };
  table.for_each_row([&](const Row& row) {
    auto finding = finding_of(row);
    if (!findings.empty() && finding.image != findings.front().image) end_image();
    findings.push_back(std::move(finding));
    ++row_number;
    return true;
  });
  end_image();
}

/// `origin` is where the table puts the centre of the top-left pixel.
std::array<double, 4> box_in(const io::StoredResult& result, std::span<const double> sides, double origin) {
  if (sides.size() != 4) result.refuse_as_damaged("a box should have four sides");
  return {sides[0] - origin, sides[1] - origin, sides[2] - origin + 1, sides[3] - origin + 1};
}

}  // namespace

void add_drawn_images(io::Page& page, const io::StoredResult& result) {
  if (result.has("detections/box")) {
    const auto images = result.texts("images");
    const auto classes = result.texts("classes");
    add_pictures(page, "Detections",
                 {result, {"detections/image", "detections/class", "detections/score", "detections/box"}},
                 [&](const Row& row) {
                   return Finding{name_at(result, images, row[0][0]),
                                  row[2][0],
                                  {fmt::format("{} {:.2f}", name_at(result, classes, row[1][0]), row[2][0]),
                                   box_in(result, row[3], 1),
                                   {},
                                   std::llround(row[1][0])}};
                 });
  }
  if (!result.has("faces/box")) return;
  const auto images = result.texts("images");
  add_pictures(page, "Faces",
               {result, {"faces/image", "faces/frame", "faces/track", "faces/confidence", "faces/box", "landmarks"}},
               [&](const Row& row) {
                 const auto& file = name_at(result, images, row[0][0]);
                 Finding finding{io::has_video_extension(file) ? fmt::format("{}: frame {}", file, row[1][0]) : file,
                                 row[3][0],
                                 {fmt::format("face {}: {:.2f}", row[2][0], row[3][0]),
                                  box_in(result, row[4], 0),
                                  {},
                                  std::llround(row[2][0])}};
                 for (const double coordinate : row[5]) finding.outline.points.push_back(coordinate + 0.5);
                 return finding;
               });
}

}  // namespace tessera::report
