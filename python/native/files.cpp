#include "python/native/files.hpp"

#include "base/matrix.hpp"
#include "io/result/result_file.hpp"
#include "jobs/cube_job.hpp"

namespace tessera::python {
namespace {

nb::dict attributes_to_python(const io::Attributes& attributes) {
  nb::dict converted;
  for (const auto& [name, attribute] : attributes) {
    auto values = to_python(attribute.texts);
    for (const double number : attribute.numbers)
      values.append(attribute.is_floating ? nb::cast(number) : nb::cast(static_cast<Index>(number)));
    // The rest are the bookkeeping of dimensions, and the fill value, which is NaN.
    const bool is_content = !name.starts_with('_') && name != "CLASS" && name != "NAME" && !name.ends_with("_LIST");
    if (is_content)
      converted[to_python(name)] = values.size() == 1 && name != "inputs" ? nb::object(values[0]) : values;
  }
  return converted;
}

Task task_with_defaults(const Path& output) {
  return {{}, output, Parameters(with_common_parameters({})), unique_owner()};
}

}  // namespace

nb::tuple ResultReader::describe() const {
  nb::list arrays;
  for (const auto& array : file_.arrays) {
    const auto name = array.name.substr(1);
    auto dimensions = file_.storage(array.name).axis_names;
    if (dimensions.size() == 1 && dimensions.front().empty()) dimensions = {name};
    const auto values = array.type ? to_python(array.type_name) : to_python(result_.file().read_texts(array.name));
    arrays.append(nb::make_tuple(to_python(name), to_python(dimensions), array.shape, values,
                                 attributes_to_python(file_.attributes(array.name))));
  }
  return nb::make_tuple(arrays, attributes_to_python(file_.attributes("/")));
}

nb::object ResultReader::read(const std::string& name, const std::vector<Index>& first,
                              const std::vector<Index>& extent) const {
  const auto* stored = file_.find("/" + name);
  require(stored != nullptr && stored->type, "the result has no such numbers");
  const auto box = allocate_array(extent, *stored->type);
  if (extent.empty()) {
    const double number = result_.number(name);
    with_sample_type(box.type,
                     [&]<class Sample>(Sample) { new (box.values.get()) Sample(static_cast<Sample>(number)); });
  } else if (box.spec.size() > 0) {
    const nb::gil_scoped_release released;
    file_.read_box(stored->name, first, extent, box.type, box.values.get());
  }
  return values_to_python(box);
}

CubeReader::CubeReader(const Path& path, const TypedOptions& options) {
  const auto input = options_from<CubeInput>(parse_options(parameters_of<CubeInput>(), options));
  file_ = input.open(input.request(path, std::filesystem::temp_directory_path()));
}

nb::object CubeReader::describe() const {
  const auto& cube = file_.cube;
  const auto& layout = cube.layout;
  return to_python(to_text(Json{{"shape", {layout.bands, layout.lines, layout.samples}},
                                {"bands_last", layout.bands_last},
                                {"type", name_of(layout.type)},
                                {"scale", cube.scale},
                                {"gains", cube.gains},
                                {"offsets", cube.offsets},
                                {"no_data", cube.no_data},
                                {"flagged_bands", cube.flagged_bands},
                                {"warnings", file_.warnings}}));
}

nb::tuple CubeReader::coordinates() const {
  Team alone(Placement{});
  engine::Context context(alone);
  auto task = task_with_defaults({});
  task.arrays = std::make_shared<ArraySet>();
  const auto add_coordinates = [&](Run& run) {
    const auto& layout = file_.cube.layout;
    add_bands(run.result, file_.cube, first_indices(layout.bands));
    run.result.add_image_dimensions(layout.lines, layout.samples, file_.place);
    return Json::object();
  };
  run_task(context, task, "", cube_schema, add_coordinates).get();
  return to_python(*task.arrays);
}

nb::object CubeReader::read(Index first_line, Index lines) const {
  const auto& layout = file_.cube.layout;
  require(first_line >= 0 && lines >= 0 && first_line + lines <= layout.lines, "the lines lie outside the cube");
  const auto strip = allocate_array(layout.bands_last ? std::vector{lines, layout.samples, layout.bands}
                                                      : std::vector{lines, layout.bands, layout.samples},
                                    layout.type);
  if (lines > 0) {
    const nb::gil_scoped_release released;
    file_.cube.read({first_line, lines}, strip.values.get());
  }
  return values_to_python(strip);
}

void save_result(const Path& path, const nb::list& arrays, const nb::dict& attributes, bool overwrite) {
  BorrowedArrays borrowed;
  auto set = borrowed.borrow(arrays, attributes);
  const nb::gil_scoped_release released;
  check_output(path, {}, overwrite);
  auto task = task_with_defaults(path);
  task.parameters.set("overwrite", overwrite);
  Team alone(Placement{});
  const auto file = io::result_file(alone, task);
  try {
    for (const auto& array : set.arrays) {
      if (array.values) {
        file->add_array(array.spec, array.type, array.values.get());
      } else {
        file->add_texts(array.spec, array.texts);
      }
    }
    for (const auto& [name, value] : set.attributes) file->set_attribute(name, value);
    file->close();
    file->publish();
  } catch (...) {
    file->discard();
    throw;
  }
}

}  // namespace tessera::python
