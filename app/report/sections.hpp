#pragma once

#include "campaign/survey.hpp"
#include "jobs/presentation.hpp"

// The parts of a report. Those of a result show its datasets of one role, if they have titles.
namespace tessera::report {

void add_maps(io::Page& page, const ResultView& result);
void add_boxes(io::Page& page, const ResultView& result);
/// Spectra and curves. Those of one title share a chart.
void add_charts(io::Page& page, const ResultView& result);

void add_campaign(io::Page& page, const campaign::Survey& survey);

}  // namespace tessera::report
