#pragma once

#include "campaign/survey.hpp"
#include "io/report/page.hpp"
#include "io/result/stored_result.hpp"

// The parts of a report. Those of a result add nothing where it lacks their datasets.
namespace tessera::report {

void add_maps(io::Page& page, const io::StoredResult& result);
void add_drawn_images(io::Page& page, const io::StoredResult& result);
/// Spectra, curves, timelines, confusion matrices, and the use of units.
void add_figures(io::Page& page, const io::StoredResult& result);

void add_campaign(io::Page& page, const campaign::Survey& survey);

}  // namespace tessera::report
