#include "jobs/unmix/chain.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "hsi/band_selection.hpp"
#include "hsi/spectra_check.hpp"
#include "jobs/unmix/datasets.hpp"
#include "jobs/unmix/library_matches.hpp"
#include "jobs/unmix/stored_moments.hpp"
#include "jobs/unmix/summary.hpp"

namespace tessera {

void check_counts(const std::string& file, Index endmembers, Index bands, const char* kind_of_bands) {
  if (endmembers > bands) {
    throw InputError(fmt::format("{}: {} endmembers are more than the {} {}", file, endmembers, bands, kind_of_bands));
  }
  if (endmembers > hsi::max_endmembers) {
    throw InputError(fmt::format("{}: {} endmembers are over the limit of {}", file, endmembers, hsi::max_endmembers));
  }
}

Chain::Chain(const Task& task, const UnmixRequest& request, const io::CubeFile& input, hsi::Unmixer& unmixer,
             engine::Result& file)
    : parameters_(task.parameters),
      request_(request),
      input_(input),
      cube_(input.cube),
      unmixer_(unmixer),
      file_(file),
      warnings_(input.warnings) {}

void Chain::find_statistics(Team& team) {
  statistics_ = &unmixer_.measure(request_.statistics);
  const auto& moments = statistics_->moments;
  const auto& ranking = statistics_->ranking;
  const Index usable = std::ssize(ranking);
  const Index count = request_.keeps_all_bands ? usable : or_dimensionality(request_.kept_bands, "--keep-bands");
  if (count > usable) {
    throw InputError(fmt::format("{}: --keep-bands {} is more than the {} usable bands", cube_.name, count, usable));
  }
  best_first_ = hsi::distinct_bands(ranking, moments.covariance, count);
  team.broadcast(std::span(best_first_));
  kept_ = best_first_;
  std::ranges::sort(kept_);

  band_ = add_bands(file_, cube_, moments.bands);
  selected_band_ = add_statistics(file_, band_, *statistics_, request_.statistics, select(moments.bands, best_first_));
  add_raw_moments(file_, band_, cube_, *statistics_);
  summary_ = {{"lines", cube_.layout.lines},
              {"samples", cube_.layout.samples},
              {"input_bytes", cube_.layout.lines * cube_.layout.line_bytes()},
              {"bands_kept", count}};
  summary_.update(statistics_fields(cube_, *statistics_, parameters_));
  summary_.update(dropped_fields(statistics_->dropped));
  summary_.update(screened_fields(statistics_->screened));
  if (!input_.variable.empty()) summary_["variable"] = input_.variable;
}

void Chain::write_cube() {
  const auto [y, x] = image_dimensions();
  const ArraySpec spec{"cube", {selected_band_, y, x}, "scaled values of the selected bands"};
  unmixer_.copy_bands(best_first_, file_.add_maps({spec}, unmixer_.tile_lines()));
}

io::Spectra Chain::read_endmembers() {
  const auto& path = request_.spectra->path;
  auto spectra = read_spectra_for(*request_.spectra, cube_, statistics_->moments.bands);
  keep_covered_bands(path, spectra.values, kept_, warnings_);
  check_counts(path, spectra.values.rows(), std::ssize(kept_), kind_of_bands());
  const auto asked = parameters_.find<double>("library_scale");
  const double scale = asked ? *asked : hsi::plain_scale(unmixer_, spectra.values.select_columns(kept_), kept_);
  for (double& value : spectra.values.values()) value /= scale;
  summary_.update({{"bands_kept", kept_.size()}, {"extractor", "given"}, {"library_scale", scale}});
  return spectra;
}

hsi::Extraction Chain::extract_endmembers() {
  const bool counts_materials = !request_.endmembers && !request_.counts_dimensions;
  const Index count = counts_materials ? std::min(unmixer_.materials(), std::ssize(kept_))
                                       : or_dimensionality(request_.endmembers, "--endmembers");
  if (count == 0) {
    throw InputError(fmt::format(
        "{}: the pixels differ by noise alone, so there are no materials to tell apart; give --endmembers a number",
        cube_.name));
  }
  check_counts(cube_.name, count, std::ssize(kept_), kind_of_bands());
  auto found = unmixer_.extract(extraction_settings(parameters_, count), kept_);
  summary_.update({{"extractor", parameters_.get<std::string>("extractor")},
                   {"count", counts_materials ? "materials" : (request_.endmembers ? "given" : "dimensionality")},
                   {"endmembers_are_upper_estimate", request_.counts_dimensions},
                   {"averaged", found.is_refined},
                   {"snr_db", found.snr_db},
                   {"vca_branch", found.projective ? "projective" : "mean-removed"}});
  return found;
}

void Chain::find_endmembers() {
  const auto& used = statistics_->moments.bands;
  io::Spectra spectra;
  std::vector<Index> pixels;
  if (request_.spectra) {
    spectra = read_endmembers();
  } else {
    auto found = extract_endmembers();
    spectra.values = std::move(found.spectra);
    pixels = std::move(found.pixels);
  }
  if (request_.truth) truth_.emplace(*request_.truth, request_.input, cube_, used, spectra.values);

  const bool adds_shade = parameters_.get<bool>("shade") && !hsi::has_shade(spectra.values.select_columns(kept_));
  if (adds_shade) {
    spectra.values = hsi::with_shade(spectra.values);
    check_counts(cube_.name, spectra.values.rows(), std::ssize(kept_), kind_of_bands());
  }
  std::optional<LibraryMatches> matches;
  if (const auto& source = request_.library) {
    matches.emplace(spectra.values, source->path, read_spectra_for(*source, cube_, used),
                    parameters_.get<double>("max_angle"));
    if (spectra.names.empty()) spectra.names = matches->endmember_names();
  }
  if (adds_shade) {
    while (std::ssize(spectra.names) < spectra.values.rows())
      spectra.names.push_back(fmt::format("endmember {}", spectra.names.size()));
    spectra.names.back() = "shade";
  }

  summary_.update({{"endmembers", spectra.values.rows()}, {"shade", adds_shade}});
  endmember_ = add_endmembers(file_, band_, spectra.values, spectra.names);
  if (!pixels.empty()) add_chosen_pixels(pixels);
  if (matches) summary_["library"] = matches->add_to(file_, endmember_);
  kept_spectra_ = spectra.values.select_columns(kept_);
}

void Chain::find_abundances() {
  with_prefix(request_.spectra ? request_.spectra->path.string() : cube_.name, [&] {
    unmixer_.check(kept_spectra_, kept_, request_.constraint);
    if (request_.spectra) hsi::refuse_if_foreign(unmixer_, kept_spectra_, kept_, request_.constraint);
  });
  if (request_.constraint == hsi::Constraint::fcls && !hsi::has_shade(kept_spectra_)) {
    if (auto advice = hsi::better_model(unmixer_, kept_spectra_, kept_)) warnings_.push_back(std::move(*advice));
  }
  const auto [y, x] = image_dimensions();
  std::vector<ArraySpec> maps = {abundances_spec(endmember_, y, x),
                                 {"residual", {y, x}, "RMS over the kept bands of what the mixture leaves"}};
  if (request_.constraint == hsi::Constraint::scaled)
    maps.push_back({"abundance_sum", {y, x}, "what the abundances were divided by"});
  const auto write = [this, store = file_.add_maps(maps, unmixer_.tile_lines())](LineRange lines, const float* planes) {
    if (truth_) truth_->compare(lines, planes);
    return store(lines, planes);
  };
  summary_["constraint"] = parameters_.get<std::string>("constraint");
  const double residual = unmixer_.map(kept_spectra_, kept_, request_.constraint, write);
  summary_["rms_residual"] = residual;
  summary_["relative_residual"] = static_cast<float>(residual / unmixer_.brightness(kept_));
}

Json Chain::summary(Team& team) {
  if (truth_) summary_.update(truth_->figures(team));
  std::ranges::copy(unmixer_.warnings(), std::back_inserter(warnings_));
  summary_.update({{"backend", engine::Device::backend()},
                   {"device", unmixer_.device().name()},
                   {"shared_gpu", unmixer_.reducer().shares_gpu()},
                   {"reduce", unmixer_.reducer().name()},
                   {"reduced_bytes", unmixer_.reduced_bytes()},
                   {"serial_seconds", unmixer_.serial_seconds()},
                   {"warnings", warnings_}});
  return summary_;
}

Index Chain::or_dimensionality(std::optional<Index> asked, const char* flag) const {
  const Index count = asked.value_or(statistics_->dimensionality.front());
  if (count > 0) return count;
  throw InputError(
      fmt::format("{}: the virtual dimensionality is 0, as for pure noise; give {} a number", cube_.name, flag));
}

std::pair<Dimension, Dimension> Chain::image_dimensions() {
  if (image_) return *image_;
  if (input_.lookup) add_lookup(file_, *input_.lookup);
  return image_.emplace(file_.add_image_dimensions(cube_.layout.lines, cube_.layout.samples, input_.place));
}

void Chain::add_chosen_pixels(const std::vector<Index>& pixels) {
  std::vector<Index> lines;
  std::vector<Index> samples;
  for (const Index pixel : pixels) {
    lines.push_back(pixel / cube_.layout.samples);
    samples.push_back(pixel % cube_.layout.samples);
  }
  // Shade is no pixel.
  lines.resize(endmember_.size, -1);
  samples.resize(endmember_.size, -1);
  file_.add({"endmember_line", {endmember_}, "line of the pixel that was chosen", ""}, lines);
  file_.add({"endmember_sample", {endmember_}, "sample of the pixel that was chosen", ""}, samples);
}

}  // namespace tessera
