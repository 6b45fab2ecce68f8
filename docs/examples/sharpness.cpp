#include <fmt/core.h>

#include "jobs/declaration.hpp"
#include "jobs/image_source.hpp"

namespace tessera {
namespace {

struct SharpnessOptions {
  double threshold = 100;

  void declare(Fields& fields) { fields.add("threshold", threshold, "An image below this is blurred", {.min = 0}); }
};

Schema sharpness_schema() {
  return {table_rows("images", "path of the image", "scores"),
          {.name = "sharpness",
           .dimensions = {"images"},
           .long_name = "mean square of the Laplacian of the grey levels",
           .role = Role::curve,
           .title = "Sharpness"}};
}

float sharpness_of(Index /*number*/, const Image& image) {
  const auto [rows, columns] = image.layout.size;
  std::vector<std::uint8_t> grey(rows * columns);
  to_grey(image, full_scale(image), grey);
  double squares = 0;
  for (Index y = 1; y + 1 < rows; ++y) {
    for (Index i = y * columns + 1; i + 1 < (y + 1) * columns; ++i) {
      const int laplacian = grey[i - 1] + grey[i + 1] + grey[i - columns] + grey[i + columns] - 4 * grey[i];
      squares += laplacian * laplacian;
    }
  }
  return static_cast<float>(squares / static_cast<double>(rows * columns));
}

Json run_sharpness(Run& run, const SharpnessOptions& options) {
  auto& team = run.context.team();
  const io::ImageSet set(run.task.inputs, team);
  ImageSource images(set, deal_images(team, set));
  auto source = images.prepared("sharpness", sharpness_of);
  source.blank = [](Index /*number*/) { return NAN; };
  auto table = run.result.add_table(run.result.table_spec("images"));
  Index blurred = 0;
  engine::stream(run.context, source, {.count = 64}, [&](engine::Batch<float>& batch) {
    for (const auto& [number, sharpness] : batch) {
      table.append(number, std::array{sharpness});
      if (sharpness < options.threshold) ++blurred;
    }
  });
  team.sum(std::span(&blurred, 1));
  auto summary = images.record(run.result, team);
  summary["blurred"] = blurred;
  return summary;
}

}  // namespace

Job sharpness_job() {
  return declare<SharpnessOptions>({
      .name = "sharpness",
      .group = "Images",
      .help = "Find the blurred images of a set",
      .input_names = {"IMAGES"},
      .last_input_repeats = true,
      .figures = {"blurred"},
      .schema = sharpness_schema,
      .files_read = [](const Task& task, const SharpnessOptions&) { return io::image_set_files(task.inputs); },
      .run = run_sharpness,
      .describe = [](const Json& summary) { return fmt::format("{} blurred\n", summary.at("blurred").get<Index>()); },
  });
}

}  // namespace tessera
