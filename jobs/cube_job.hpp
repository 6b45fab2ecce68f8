#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "hsi/cover_sums.hpp"
#include "hsi/scene.hpp"
#include "io/cubes/subsets.hpp"
#include "io/spectra/spectra.hpp"
#include "jobs/declaration.hpp"

// What every job on a hyperspectral cube shares. Such a job embeds `CubeOptions`, and runs so:
//
//   CubeTask cube(run, options.cube);
//   const auto& moments = cube.measure().moments;
//   cube.add_bands(moments.bands);
//   run.context.timers().begin_stage("scores");
//   cube.scene().select(moments.bands, centre);
//   cube.scene().write_maps("scores", 1, cube.add_maps({"score"}), [&](auto& chunk, auto& maps) { ... });
//   return cube.summary();
namespace tessera {

/// The options that say how to read a cube, and which part of it to use.
struct CubeInput {
  std::string variable;
  std::string band_axis = "auto";
  std::vector<std::string> shape;
  std::optional<double> scale;
  NumberOr<double> no_data;
  std::vector<std::string> valid_range;
  std::string wavelengths;
  std::vector<std::string> window;
  std::string mask;
  std::vector<std::string> use_bands;
  std::vector<std::string> exclude_wavelengths;

  void declare(Fields& fields);

  /// Refuses options that are malformed.
  [[nodiscard]] io::CubeRequest request(const Path& path, const Path& scratch_folder) const;
  /// Leaves out the bands and pixels that the options say.
  void narrow(io::CubeFile& file, const Path& scratch_folder) const;
  /// Opens and narrows, and refuses a file that reads as a cube but is none.
  [[nodiscard]] io::CubeFile open(const io::CubeRequest& request) const;
};

/// With those for screening a cube, and for dividing the work.
struct CubeOptions : CubeInput {
  bool screens = hsi::ScreenSettings{}.screens;
  engine::Reduce reduce = engine::Reduce::automatic;
  std::optional<Index> tile_lines;

  /// All of them, which is the next two in turn.
  void declare(Fields& fields);
  void declare_input(Fields& fields);
  void declare_division(Fields& fields);
};

/// The files of each FILE[:VARIABLE] that is not empty.
std::vector<Path> source_files(const std::vector<std::string>& sources);

/// For `files_read`: the files of the task's cube, then the `source_files` of `others`.
std::vector<Path> cube_job_files(const Task& task, const CubeInput& input, const std::vector<std::string>& others = {});

/// For `check`: the task's cube as its header describes it. Also refuses `others` that are missing.
io::CubeFile check_cube_job(const Task& task, const CubeInput& input, const std::vector<std::string>& others = {});

/// /band, /wavelength, /fwhm, and a swath's /map_row, /map_column and /lookup.
Schema cube_schema();

/// /band, /wavelength and any /fwhm, for the listed positions in the file.
Dimension add_bands(engine::Result& result, const Cube& cube, const std::vector<Index>& bands);

/// Spectra on the cube's `used` bands (positions in its file), with NaN where they have no value. They are resampled
/// if both have wavelengths, and are else matched by position to all bands, the unflagged ones, or those used.
io::Spectra read_spectra_for(const io::SpectraSource& source, const Cube& cube, const std::vector<Index>& used);

/// Takes the columns that some spectrum lacks out of `kept`, with a warning. Refuses if they are most.
void keep_covered_bands(const Path& source, const Matrix& spectra, std::vector<Index>& kept,
                        std::vector<std::string>& warnings);

/// A task's cube, on the context's kept scene. All calls are collective.
class CubeTask {
 public:
  /// Begins the stage "statistics", opens the task's first input, and starts to read the next task's.
  CubeTask(Run& run, const CubeOptions& options);

  /// Opened on first use, with all that the budget has left. Until then, a job may draw on the budget, and amend `file`
  /// and `settings`.
  hsi::Scene& scene();
  [[nodiscard]] const Cube& cube() const { return file.cube; }
  /// Flags all other bands, so that they are neither screened nor measured. Goes before `scene`. The summary lists
  /// them under `cause`, apart from those that the file or the user flagged.
  void use_only(const std::vector<Index>& bands, const std::string& cause = "uncovered");

  /// As `Scene`'s own, but for `screens`, which the options decide.
  const hsi::Measurement& measure(hsi::ScreenSettings screening = {});
  const hsi::Measurement& screen(const hsi::Scene::Pass& pass, hsi::ScreenSettings screening = {});
  /// Throws away all that was added to the result, for a second run of that pass.
  void start_over();

  Dimension add_bands(const std::vector<Index>& bands) { return tessera::add_bands(run_.result, cube(), bands); }
  /// Adds /y, /x, and any /crs and /lookup, unless that is done.
  void add_image_dimensions();
  /// Adds those, and the schema's maps of these names. The writer takes the scene's tiles.
  WriteLines add_maps(const std::vector<std::string>& names);
  /// Likewise, for amended specs, which `Result::spec` gives after `add_image_dimensions`.
  WriteLines add_map_specs(const std::vector<ArraySpec>& maps);

  /// The cube's size and scale, what was left out, how the ranks added up, and the warnings.
  Json summary();

  io::CubeFile file;
  hsi::SceneSettings settings;
  std::vector<std::string> warnings;  ///< the file's, to which a job adds its own

 private:
  void read_ahead(const Task& next);

  Run& run_;
  bool screens_;
  hsi::Scene& scene_;
  std::map<std::string, std::vector<Index>> unused_bands_;  ///< by the cause that `use_only` was given
  bool is_open_ = false;
  bool has_image_dimensions_ = false;
};

/// `CubeTask::summary` in a few lines: what was used, and what was left out.
std::string describe_cube(const Json& summary);

/// The summary's `cover`: each name's mean fraction, and its area if that is known. A name that repeats is numbered.
Json cover_fields(const std::vector<std::string>& names, const hsi::SceneCover& cover);

/// The summary's `dropped_bands`, `dropped_because` and `dropped_wavelengths_nm`, and a line for each reason in them.
Json dropped_fields(const hsi::DroppedBands& dropped, const Cube& cube);
std::string describe_dropped(const Json& summary);

}  // namespace tessera
