#pragma once

#include "app/commands/call.hpp"
#include "campaign/survey.hpp"
#include "jobs/presentation.hpp"

// The parts of a report. Those of a result show its datasets of one role, if they have titles.
namespace tessera::report {

/// "false alarm rate" for "roc/false_alarm_rate".
std::string in_words(const std::string& name);
/// With its units: "wavelength (nm)".
std::string axis_title(const Dataset& dataset);
std::string capitalised(std::string text);

/// Those of the job's figures that the summary has, without its times.
std::vector<io::Fact> key_figures(const Job& job, const Json& summary, std::size_t max_count);

/// One entry of a summary's `cover`.
struct Cover {
  std::string name;
  Index plane;
  double mean;
  std::optional<double> area_m2;
};
/// The largest first. None if the summary has no `cover`.
std::vector<Cover> cover_in(const Json& summary);

/// The quicklook of the input and the main map, or else the first image with its boxes.
std::vector<io::Quicklook> thumbnails(const ResultView& result);

/// The quicklook of the input, what covers the scene, and the maps.
void add_maps(io::Page& page, const ResultView& result);
void add_boxes(io::Page& page, const ResultView& result);
/// Spectra and curves. Those of one title share a chart.
void add_charts(io::Page& page, const ResultView& result);

void add_campaign(io::Page& page, const campaign::Survey& survey, const StopFlag& stop);
/// The finished tasks of one setting: their cover, their quicklooks and their figures.
void add_scenes(io::Page& page, const campaign::Survey& survey, std::optional<std::size_t> setting,
                const StopFlag& stop);

}  // namespace tessera::report
