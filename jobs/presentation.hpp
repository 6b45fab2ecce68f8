#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/job.hpp"
#include "base/schema.hpp"
#include "io/export/maps.hpp"
#include "io/export/output_files.hpp"
#include "io/export/stored_table.hpp"
#include "io/report/page.hpp"
#include "io/video/encoder.hpp"

// `export` and `report` work from a job's schema. This is what a job may add, and what it has to work with.
namespace tessera {

class ResultView;
struct Export;

/// A way to write a result, chosen by the output's extension.
struct Format {
  std::vector<std::string> extensions;  ///< in lower case; "" is for a folder
  void (*write)(const Export&);
};

/// What the places along a dimension are called.
struct Labels {
  std::vector<std::string> names;
  std::vector<double> wavelengths_nm{};  ///< one for each, or none
};

/// How a row of the table with `Role::boxes` is drawn.
struct Marks {
  struct Mark {
    io::Outline outline;
    double score = 0;
    Index frame = 0;  ///< of a video that is listed as a whole
  };
  std::vector<std::string> columns{};
  /// The row has the image, the box, and then `columns`. The mark comes with its box, which counts pixels from 0.
  std::function<void(const io::StoredTable::Row&, Mark&)> fill{};
};

/// Each member may be left out.
struct Presentation {
  std::vector<Format> formats{};  ///< these go before the schema's own
  /// No names, for a dimension that goes by its coordinates.
  Labels (*labels)(const ResultView&, const std::string& dimension) = nullptr;
  /// Makes NaN of the pixels of a map that are not to be exported. A map `in_colours` is only looked at.
  void (*leave_out_pixels)(const Export&, const Dataset&, bool in_colours, io::MapStack&) = nullptr;
  /// Why a map may not mean the same in each result of a campaign, or "".
  std::string (*why_not_comparable)(const ResultView&, const Dataset&) = nullptr;
  Marks (*marks)(const ResultView&) = nullptr;
  /// The map whose planes share out each pixel. A report shows which is the largest where, and the largest first.
  std::string fractions{};
  /// Of the job's input, with no side longer than that. An input error says why there is none.
  io::Quicklook (*quicklook)(const ResultView&, Index max_side) = nullptr;
  /// For a plane of a map, before it is coloured.
  void (*amend_map)(const ResultView&, const Dataset&, Index plane, io::Quicklook&) = nullptr;
  /// For the chart of a curve or of spectra.
  void (*amend_chart)(const ResultView&, const Dataset&, io::Chart&) = nullptr;
  /// At the end of a report.
  void (*add_figures)(io::Page&, const ResultView&) = nullptr;
};

/// A result file, seen through the schema of the job that it names.
class ResultView : public io::StoredResult {
 public:
  explicit ResultView(const Path& path);

  /// The datasets of that role which the file has, in the schema's order.
  [[nodiscard]] std::vector<Dataset> datasets(Role role) const;
  /// With only its name, if the schema lacks it.
  [[nodiscard]] Dataset declared(const std::string& name) const;
  [[nodiscard]] bool holds_text(const std::string& dataset) const;
  /// The job's own, or else the dimension's coordinates: its names, or "frame 0", "frame 1" and so on.
  [[nodiscard]] Labels labels(const std::string& dimension) const;
  /// As stored, with its planes named. The view must outlive the stack.
  [[nodiscard]] io::MapStack maps(const std::string& dataset) const;
  /// A line over /band, against the wavelengths if they are known. It is broken where bands are missing.
  [[nodiscard]] io::Series over_bands(std::string label, std::span<const double> values) const;
  /// Of /band, in nanometres; none if they are unknown.
  [[nodiscard]] std::vector<double> wavelengths_nm() const;

  const Path path;
  const Job* declaration = nullptr;  ///< null if this program has no such job
  Schema schema;
  Presentation presentation;
};

struct ExportOptions {
  std::string dataset;
  std::optional<Index> index;
  bool colour = false;
  bool draw = false;
  std::optional<double> fps;
  bool include_filled = false;
  std::optional<double> max_depth;
  std::optional<double> min_confidence;
  bool overwrite = false;

  void declare(Fields& fields);
};

/// One run of `tessera export`.
struct Export {
  /// One of several files: "maps_PART.png" for the output "maps.png".
  [[nodiscard]] Path output_named(std::string part) const;
  /// The dataset of that role which `--dataset` names, or else the main one.
  [[nodiscard]] Dataset chosen(Role role) const;
  /// The planes and pixels of a map that the options ask for. A swath is orthorectified.
  [[nodiscard]] io::MapStack maps(const Dataset& map, bool in_colours = false) const;
  /// For all planes, whichever `--index` asks for.
  [[nodiscard]] io::ValueRange colour_range(const Dataset& map) const;
  /// A file for each plane.
  void write_planes(const io::MapStack& maps,
                    const std::function<std::string(std::vector<float>, ImageSize)>& encode) const;

  const ResultView& result;
  const ExportOptions& options;
  Path output;
  io::OutputFiles& files;
  std::function<void(const std::string&)> warn;
};

/// Drawn frames, as a PNG file each or as one MP4.
class FrameWriter {
 public:
  /// A video gets the frame rate of `input`, if that is one, and the size of the first frame.
  FrameWriter(const Export& run, Path input, bool is_one_frame)
      : run_(run), input_(std::move(input)), is_one_frame_(is_one_frame) {}

  /// `name` is part of its file's.
  void add(const std::string& name, const Image& rgb);
  void finish();

 private:
  const Export& run_;
  Path input_;
  bool is_one_frame_;
  ImageSize size_;
  std::unique_ptr<io::VideoEncoder> video_;
};

/// The job's first input, as it was named; empty if it had none.
Path first_input(const ResultView& result);

/// What annotations know each of /images by. Refuses two that would be confused.
std::vector<std::string> image_stems(const ResultView& result);

/// The chosen map as PNG files in colours. The frames of a sequence share one scale.
void write_colour_maps(const Export& run);

/// The confusion matrices of a result's /confusion and of its summary, over its /classes.
void add_confusion(io::Page& page, const ResultView& result);

}  // namespace tessera
