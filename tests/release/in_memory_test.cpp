#include <csignal>
#include <set>

#include "app/commands/command.hpp"
#include "base/folders.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "engine/context.hpp"
#include "io/cubes/cube_file.hpp"
#include "io/images/image_file.hpp"
#include "io/memory_input.hpp"
#include "jobs/jobs.hpp"
#include "tests/release/sample_inputs.hpp"

namespace tessera::test {
namespace {

Array array_of(const std::string& name, const std::vector<Dimension>& dimensions, SampleType type) {
  Array array{{name, dimensions, "", ""}, type};
  array.values.reset(new std::byte[array.spec.size() * sample_bytes(type)]);
  return array;
}

ArraySet image_arrays(const Path& path) {
  const auto image = io::read_image(path);
  const auto& [size, channels, type] = image.layout;
  auto array = array_of("image", {{"y", size.rows}, {"x", size.columns}, {"channel", channels}}, type);
  std::ranges::copy(image.bytes, array.values.get());
  return {{array}, {}};
}

ArraySet cube_arrays(const Path& path) {
  const auto cube = io::open_cube({.path = path}).cube;
  std::vector<Dimension> axes{{"y", cube.layout.lines}, {"band", cube.layout.bands}, {"x", cube.layout.samples}};
  if (cube.layout.bands_last) std::swap(axes[1], axes[2]);
  auto samples = array_of("cube", axes, cube.layout.type);
  cube.read({0, cube.layout.lines}, samples.values.get());
  samples.numeric_attributes["reflectance_scale_factor"] = {cube.scale};
  ArraySet set{{samples}, {}};
  for (const auto& [name, list] : {std::pair("wavelength", cube.wavelengths), {"fwhm", cube.widths}}) {
    if (list.empty()) continue;
    auto& array = set.arrays.emplace_back(array_of(name, {{"band", cube.layout.bands}}, SampleType::float64));
    array.spec.units = "nm";
    std::ranges::copy(std::as_bytes(std::span(list)), array.values.get());
  }
  return set;
}

ArraySet stored_arrays(const Path& path) {
  const io::Hdf5Reader file(path);
  ArraySet set;
  for (const auto& [name, shape, type, type_name] : file.datasets()) {
    std::vector<Dimension> axes;
    for (const auto& axis : file.axis_names(name)) axes.push_back({axis, shape[axes.size()]});
    auto& array = set.arrays.emplace_back(array_of(name.substr(1), axes, type.value_or(SampleType::int8)));
    if (type) file.read_box(name, std::vector<Index>(shape.size()), shape, *type, array.values.get());
    if (!type) array = {.spec = array.spec, .texts = file.read_texts(name)};
  }
  return set;
}

class InMemory : public AtTheShell {
 public:
  /// Under the same name as in the folder.
  void hold(const Path& file) {
    const auto name = file.lexically_relative(folder).string();
    if (has_extension(file, {".img"})) return;
    if (!io::has_image_extension(file) && !has_extension(file, {".hdr", ".h5"}))
      return static_cast<void>(inputs.add(name, contents_of(file)));
    const auto load = has_extension(file, {".hdr"})  ? cube_arrays
                      : has_extension(file, {".h5"}) ? stored_arrays
                                                     : image_arrays;
    inputs.add(name, std::make_shared<ArraySet>(load(file)));
  }

  /// Runs a command's words on the inputs that are held, and holds its result under the name after -o.
  std::shared_ptr<ArraySet> run(std::string_view line, engine::Context& context) {
    Words words{"tessera"};
    for (const auto word : split(line, ' ')) {
      const auto held = inputs.folder() / word;
      const bool is_input = words.size() > 1 && words.back() != "-o" && (is_file(held) || is_folder(held));
      words.push_back(is_input ? held.string() : std::string(word));
    }
    const auto& job = *std::ranges::find(all_jobs(), words[1], &Job::name);
    const auto result = std::make_shared<ArraySet>();
    auto command = job_command(job);
    command.run = [&](const Invocation& typed, Team&) {
      const Task task{
          .inputs = typed.inputs, .output = {}, .parameters = typed.parameters, .owner = "", .arrays = result};
      job.check(task);
      job.run(context, task).get();
      if (typed.output.extension() == ".h5") inputs.add(typed.output, result);
      return ExitCode::done;
    };
    std::vector<const char*> arguments;
    for (const auto& word : words) arguments.push_back(word.c_str());
    std::optional<Team> world;
    run_command_line({command}, static_cast<int>(arguments.size()), arguments.data(), world);
    return result;
  }

  static void expect_as_stored(const ArraySet& result, const Path& path) {
    const Result stored(path.string());
    for (const auto& [name, shape, type, type_name] : stored.datasets()) {
      const auto array =
          std::ranges::find_if(result.arrays, [&name = name](const Array& one) { return "/" + one.spec.name == name; });
      ASSERT_NE(array, result.arrays.end()) << path << " " << name;
      ASSERT_EQ(array->spec.shape(), shape) << path << " " << name;
      // Texts hold paths.
      if (!type || name.find("second") != std::string::npos) continue;
      std::vector<std::byte> bytes(array->spec.size() * sample_bytes(*type));
      if (!bytes.empty() && !shape.empty())
        stored.read_box(name, std::vector<Index>(shape.size()), shape, *type, bytes.data());
      if (!shape.empty()) {
        EXPECT_TRUE(std::equal(bytes.begin(), bytes.end(), array->values.get())) << path << " " << name;
      }
    }
  }

  io::MemoryInputs inputs;
  Team team{place_rank(0, {allowed_cores()})};
};

TEST_F(InMemory, EveryJobGivesWhatItWritesFromFilesAndTouchesNone) {
  write_sample_inputs();
  std::vector<std::pair<std::string_view, Path>> runs;
  for (const auto line : job_lines) {
    if (!line.starts_with("mcu") || has_module("mcu"))
      runs.emplace_back(line, type(line).at("result").get<std::string>());
  }
  // Only what synth wrote is taken from its file. The other jobs' results are passed on in memory.
  for (const auto& file : files_below(folder)) {
    if (!has_extension(file, {".h5"}) || file.stem().extension() == ".truth") hold(file);
  }
  create_directory(folder / "empty");
  current_path(folder / "empty");
  engine::Context context(team);
  std::set<std::string> jobs;
  for (const auto& [line, stored] : runs) {
    SCOPED_TRACE(line);
    const auto result = run(line, context);
    jobs.insert(std::get<std::string>(result->attributes.at("job")));
    expect_as_stored(*result, folder / stored);
  }
  EXPECT_EQ(jobs.size(), all_jobs().size() - (has_module("mcu") ? 0 : 1));
  EXPECT_THAT(names_in("."), testing::IsEmpty());
}

TEST_F(InMemory, ContextsWorkOneAfterAnotherAndAfterAStopOrAnError) {
  type("synth -o scene.hdr --lines 12 --samples 16 --bands 24 --materials 3");
  constexpr std::string_view line = "unmix scene.hdr -o unmix.h5 --endmembers 3";
  type(line);
  hold(folder / "scene.hdr");
  for (int turn = 0; turn < 2; ++turn) {
    auto own = Team(team.placement());
    engine::Context context(own);
    expect_as_stored(*run(line, context), "unmix.h5");
    context.stop().set(SIGINT);
    EXPECT_THAT([&] { run(line, context); },
                testing::Throws<Error>(testing::Property(&Error::code, ExitCode::stopped)));
    context.stop().set(0);
    EXPECT_THAT(refusal_of([&] { run(std::string(line) + " --keep-bands 30", context); }), HasSubstr("usable bands"));
    expect_as_stored(*run(line, context), "unmix.h5");
    // The next context is not stopped with this one.
    context.stop().set(SIGINT);
  }
}

}  // namespace
}  // namespace tessera::test
