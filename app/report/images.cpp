#include <fmt/core.h>

#include <algorithm>

#include "app/report/sections.hpp"
#include "base/resample.hpp"
#include "io/image_sets/image_set.hpp"

namespace tessera::report {
namespace {

constexpr Index max_side = 560;
constexpr std::size_t max_outlines = 20;

/// Every so-manyth pixel, so that only those lines are read.
std::pair<std::vector<float>, ImageSize> thinned(const io::MapStack& maps, Index plane, Index side) {
  const Index step = divide_up(std::max(maps.lines, maps.samples), side);
  std::vector<float> line(maps.samples);
  std::vector<float> values;
  for (Index y = 0; y < maps.lines; y += step) {
    maps.read(plane, {y, 1}, line.data());
    for (Index x = 0; x < maps.samples; x += step) values.push_back(line[x]);
  }
  return {values, {divide_up(maps.lines, step), divide_up(maps.samples, step)}};
}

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

void add_marked_image(io::Page& page, const std::string& name, std::vector<Marks::Mark> marks) {
  std::ranges::stable_sort(marks, std::greater{}, &Marks::Mark::score);
  try {
    const auto [file, listed_frame] = io::file_and_frame(name);
    const auto frames = io::find_frames(file);
    const Index frame = frames.is_video() ? listed_frame.value_or(marks.front().frame) : 0;
    if (frame < 0 || frame >= frames.count()) throw InputError(name + ": is gone");
    const auto image = io::FrameReader(frames, frame, io::Colours::as_stored).read(frame);
    io::Quicklook look{frames.name(frame), reduced(image), std::nullopt, image.layout.size};
    for (const auto& mark : std::span(marks).first(std::min(max_outlines, marks.size())))
      look.outlines.push_back(mark.outline);
    if (marks.size() > max_outlines) look.caption += fmt::format(" (the best {} of {})", max_outlines, marks.size());
    page.add(look);
  } catch (const InputError& error) {
    page.add_text(fmt::format("Not drawn, since the image is not where the job read it: {}", error.what()));
  }
}

}  // namespace

void add_maps(io::Page& page, const ResultView& result) {
  for (const auto& map : result.datasets(Role::map)) {
    if (map.title.empty()) continue;
    const auto maps = result.maps(map.name);
    const bool is_sequence = map.dimensions.front() == "frame";
    const Index planes = std::ssize(maps.names);
    const Index count = std::min<Index>(planes, is_sequence || !maps.wavelengths_nm.empty() ? 4 : 24);
    page.add_heading(count < planes ? fmt::format("{} ({} of {})", map.title, count, planes) : map.title);
    for (Index i = 0; i < count; ++i) {
      const Index plane = is_sequence ? i * (planes - 1) / std::max<Index>(1, count - 1) : i;
      const auto [values, size] = thinned(maps, plane, is_sequence ? max_side : max_side / 2);
      const auto range = io::display_range(values, map.range);
      page.add({maps.names[plane], io::in_colours(values, size, range), range, {maps.lines, maps.samples}});
    }
  }
}

void add_boxes(io::Page& page, const ResultView& result) {
  constexpr Index max_images = 8;
  const auto boxes = result.datasets(Role::boxes);
  if (boxes.empty()) return;
  const auto& rows = boxes.front().dimensions.front();
  const auto image = std::ranges::find_if(result.schema, [&](const Dataset& column) {
    return column.indexes == "images" && column.dimensions.front() == rows;
  });
  auto [columns, fill] = result.presentation.marks != nullptr ? result.presentation.marks(result) : Marks{};
  columns.insert(columns.begin(), {image == result.schema.end() ? "" : image->name, boxes.front().name});
  const io::StoredTable table(result, columns);
  const auto images = result.texts("images");
  page.add_heading(result.declared(rows).title);
  // Those of rows that are spread evenly over the table.
  std::vector<Marks::Mark> marks;
  double shown = 0;
  Index row_number = 0;
  Index next_shown = 0;
  const auto end_image = [&] {
    if (row_number > next_shown) {
      add_marked_image(page, name_at(result, images, shown), marks);
      next_shown = round_up(row_number, divide_up(table.rows(), max_images));
    }
    marks.clear();
  };
  table.for_each_row([&, &fill = fill](const io::StoredTable::Row& row) {
    if (row[1].size() != 4) result.refuse_as_damaged("a box should have four sides");
    Marks::Mark mark{{"", {row[1][0], row[1][1], row[1][2] + 1, row[1][3] + 1}}};
    if (fill) fill(row, mark);
    if (!marks.empty() && (row[0][0] != shown || mark.frame != marks.front().frame)) end_image();
    marks.push_back(std::move(mark));
    shown = row[0][0];
    ++row_number;
    return true;
  });
  end_image();
}

}  // namespace tessera::report
