#include "hsi/plumes/column_filter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "hsi/plumes/noise.hpp"

namespace tessera::hsi::plumes {
namespace {

constexpr Index block_columns = 16;
/// Each product reads and writes all moments, so it should take in many lines. More than these gain nothing.
constexpr Index ideal_batch_lines = 128;
constexpr Index min_batch_lines = 16;
/// An iteration takes a pixel for plume if its enhancement is so many standard deviations of the background.
constexpr double plume_deviations = 3;
/// The noise is estimated from so many groups, with so many pixels of each for a band.
constexpr Index noise_groups = 8;
constexpr Index noise_pixels_per_band = 6;

}  // namespace

void ColumnFilter::divide_columns(Index lines, Index samples, Index bands) {
  block_starts_.clear();
  first_blocks_.clear();
  for (Index first = 0, end = 0; first < samples; first = end) {
    end = std::min(first + settings_.pool_columns, samples);
    // The columns that are left over join the last group, if they are too few by themselves.
    if (samples - end < settings_.pool_columns && (samples - end) * lines < min_pixels_per_band * bands) end = samples;
    first_blocks_.push_back(std::ssize(block_starts_));
    for (Index column = first; column < end; column += block_columns) block_starts_.push_back(column);
  }
  first_blocks_.push_back(std::ssize(block_starts_));
  block_starts_.push_back(samples);
  device_block_starts_.upload(context_.device(), block_starts_);
  device_first_blocks_.upload(context_.device(), first_blocks_);
}

void ColumnFilter::choose_sample(Index lines, Index bands) {
  const Index each = noise_pixels_per_band * std::max<Index>(bands, 100);
  std::vector<Index> pixels(sampled_groups_ * each * 2, -1);
  for (Index i = 0; i < sampled_groups_; ++i) {
    const Index group = (2 * i + 1) * groups() / (2 * sampled_groups_);
    const Index all = (first_column(group + 1) - first_column(group)) * lines;
    for (Index k = 0, count = std::min(each, all); k < count; ++k) {
      pixels[2 * (i * each + k)] = k * all / count % lines;
      pixels[2 * (i * each + k) + 1] = first_column(group) + k * all / count / lines;
    }
  }
  sampled_pixels_.upload(context_.device(), pixels);
}

void ColumnFilter::plan(const CubeLayout& layout, Index bands, const FilterSettings& settings, bool estimates_noise) {
  using engine::Pool;
  settings_ = settings;
  passes = 0;
  divide_columns(layout.lines, layout.samples, bands);
  sampled_groups_ = estimates_noise ? std::min(groups(), noise_groups) : 0;
  choose_sample(layout.lines, bands);

  auto& team = context_.team();
  auto& budget = context_.budget();
  const Index row_bytes = bytes_of<float>(row_width(bands));
  const Index gram_bytes = bytes_of<double>(Triangle{bands + 1}.size());
  const Index sample_bytes = sampled_pixels_.size() / 2 * row_bytes;
  const Index solution_bytes = bytes_of<double>(groups() * solution_size(bands));
  const Index threads = team.min(context_.threads());
  // A core's matrices stay in its cache; a GPU solves all at once, unless they also pass through the host.
  const bool is_on_gpu_alone = engine::Device::is_gpu() && team.size() == 1;
  const Index ideal_slice = is_on_gpu_alone ? groups() : (engine::Device::is_gpu() ? 64 : 4 * threads) * team.size();
  groups_in_slice_ =
      std::clamp<Index>(team.min(budget.left(is_on_gpu_alone ? Pool::device : Pool::host)) / 16 / gram_bytes, 1,
                        std::min(ideal_slice, groups()));
  const Index slice_bytes = groups_in_slice_ * gram_bytes;
  host_memory_ = budget.take(Pool::host, 2 * solution_bytes + 6 * sample_bytes + (team.size() > 1 ? slice_bytes : 0),
                             "the columns' filters");

  const Index fixed_bytes = 2 * solution_bytes + sample_bytes + slice_bytes;
  const auto bytes_of_part = [&](Part part, Index lines) {
    return fixed_bytes + (first_blocks_[part.end] - first_blocks_[part.first]) * gram_bytes +
           (first_column(part.end) - first_column(part.first)) * lines * row_bytes;
  };
  const Index ideal_lines = std::min(ideal_batch_lines, divide_up(layout.lines, team.size()));
  const Index room = team.min(budget.take_up_to(Pool::device, bytes_of_part({0, groups()}, ideal_lines)).bytes());
  parts_.clear();
  batch_lines_ = ideal_lines;
  const Index fewest_lines = std::min(ideal_lines, divide_up(min_batch_lines, settings.pool_columns));
  for (Index group = 0; group < groups(); ++group) {
    if (parts_.empty() || bytes_of_part({parts_.back().first, group + 1}, fewest_lines) > room)
      parts_.push_back({group, group});
    ++parts_.back().end;
    while (batch_lines_ > fewest_lines && bytes_of_part(parts_.back(), batch_lines_) > room) --batch_lines_;
  }
  Index max_blocks = 0;
  Index max_columns = 0;
  for (const auto [first, end] : parts_) {
    max_blocks = std::max(max_blocks, first_blocks_[end] - first_blocks_[first]);
    max_columns = std::max(max_columns, first_column(end) - first_column(first));
  }
  const Index rows = std::max(max_columns * batch_lines_, layout.samples);
  device_memory_ =
      budget.take(Pool::device, fixed_bytes + max_blocks * gram_bytes + rows * row_bytes, "the columns' moments");
  grams_.reserve(max_blocks * Triangle{bands + 1}.size());
  rows_.reserve(rows * row_width(bands));
}

void ColumnFilter::measure(Scene& scene, const std::vector<Index>& bands, std::vector<double> absorption,
                           ReadLines excluded) {
  bands_ = bands;
  excluded_ = std::move(excluded);
  // The filter is the same whatever a band is multiplied by, so the gains wait, and sums of integers stay exact.
  gains_.clear();
  std::vector<float> shifts;
  for (const Index band : bands) {
    gains_.push_back(scene.cube().gain(band));
    shifts.push_back(static_cast<float>(scene.cube().offset(band) / gains_.back()));
  }
  shifts_.upload(scene.device, shifts);
  absorption_.upload(scene.device, absorption);
  sample_.reserve_zeroed(scene.device, sampled_pixels_.size() / 2 * row_width(std::ssize(bands)));
  scene.select_stored(bands, std::vector<double>(bands.size()));
  add_up(scene, parts_.front(), false);
}

std::span<const std::uint8_t> ColumnFilter::excluded_in(engine::Device& device, LineRange lines, Index pixels) {
  if (!excluded_ || pixels == 0) return {};
  std::vector<std::uint8_t> excluded(pixels);
  excluded_(lines, reinterpret_cast<std::byte*>(excluded.data()));
  excluded_tile_.upload(device, excluded);
  return excluded_tile_.span();
}

void ColumnFilter::add_up(Scene& scene, Part part, bool leaves_out_plumes) {
  auto& device = scene.device;
  const Index bands = std::ssize(bands_);
  const Index blocks = first_blocks_[part.end] - first_blocks_[part.first];
  const auto starts = device_block_starts_.span().subspan(first_blocks_[part.first], blocks + 1);
  const auto grams = grams_.span().first(blocks * Triangle{bands + 1}.size());
  device.zero(grams.data(), bytes_of<double>(std::ssize(grams)));
  Rows rows{rows_.data(), first_column(part.first), first_column(part.end) - first_column(part.first), batch_lines_, 0,
            bands};
  const auto own = scene.strip().lines;
  ++passes;
  scene.for_each_stored_tile("moments", [&](LineRange lines, const StoredPixels& tile) {
    const auto excluded = excluded_in(device, lines, tile.count);
    for (Index done = 0; done < lines.count;) {
      const Index count = std::min(lines.count - done, rows.max_lines - rows.lines);
      gather(device, {tile, shifts_.span(), excluded, done, count}, rows);
      done += count;
      rows.lines += count;
      if (rows.lines < rows.max_lines && lines.first + done < own.first + own.count) continue;
      if (leaves_out_plumes) {
        leave_out_plumes(device, filters(), rows);
      } else if (sampled_groups_ > 0) {
        copy_sample(device, rows, lines.first + done - rows.lines, sampled_pixels_.span(), sample_.span());
      }
      add_grams(device, rows, starts, grams);
      rows.lines = 0;
    }
  });
}

void ColumnFilter::solve(Scene& scene, Part part) {
  auto& device = scene.device;
  const Index bands = std::ssize(bands_);
  const Index size = Triangle{bands + 1}.size();
  for (Index first = part.first; first < part.end; first += groups_in_slice_) {
    const Index count = std::min(groups_in_slice_, part.end - first);
    slice_.reserve(count * size);
    pool_grams(device, grams_.span(), first_blocks_[part.first], device_first_blocks_.span().subspan(first, count + 1),
               slice_.span());
    if (scene.team.size() > 1) slice_.upload(device, scene.reducer.sum(slice_, scene.timers()));
    if (scene.team.rank() >= count) continue;
    const engine::TimedWork timed(device);
    solve_filters(device, {slice_.span(), absorption_.span(),
                           device_solutions_.span().subspan(first * solution_size(bands), count * solution_size(bands)),
                           scene.team.rank(), scene.team.size()});
  }
}

std::span<const double> ColumnFilter::solution(Index group, SolutionRow row) const {
  const Index width = row_width(std::ssize(bands_));
  return std::span(solutions_).subspan((group * solution_rows + row) * width, width);
}

void ColumnFilter::share_filters() {
  auto& device = context_.device();
  solutions_ = device_solutions_.download(device);
  context_.team().sum(std::span(solutions_));
  std::vector<Index> solved = first_indices(groups());
  std::erase_if(solved, [&](Index group) { return !has_filter(group); });
  if (solved.empty()) {
    double largest = 0;
    for (Index group = 0; group < groups(); ++group)
      largest = std::max(largest, solution(group, figures_row)[pixels_figure]);
    if (largest > static_cast<double>(bands_.size())) throw InputError("no band in which the gas absorbs varies");
    throw InputError(fmt::format("no background has more than {} pixels, and {} bands need more; {}", largest,
                                 bands_.size(),
                                 groups() > 1 ? "give a larger --pool-columns" : "give fewer --use-bands"));
  }
  std::vector<Index> group_of_column;
  std::vector<float> tables;
  std::vector<float> limits;
  std::vector<float> responses;
  for (Index group = 0; group < groups(); ++group) {
    auto nearest = std::lower_bound(solved.begin(), solved.end() - 1, group);
    if (nearest != solved.begin() && group - nearest[-1] <= *nearest - group) --nearest;
    group_of_column.resize(first_column(group + 1), *nearest);
    for (const auto row : {means_row, weights_row})
      tables.insert(tables.end(), solution(group, row).begin(), solution(group, row).end());
    const auto figures = solution(group, figures_row);
    limits.push_back(settings_.iterations > 0
                         ? static_cast<float>(plume_deviations * std::sqrt(figures[variance_figure]))
                         : INFINITY);
    // A filter has learnt to suppress the pixels that it was made from, each by its leverage: on average bands /
    // pixels.
    const auto weighed = std::ranges::count_if(solution(group, weights_row), [](double weight) { return weight != 0; });
    responses.resize(
        first_column(group + 1),
        has_filter(group) ? static_cast<float>(1 - static_cast<double>(weighed) / figures[pixels_figure]) : 1);
  }
  group_of_column_.upload(device, group_of_column);
  tables_.upload(device, tables);
  limits_.upload(device, limits);
  responses_.upload(device, responses);
}

Filters ColumnFilter::filters() const {
  return {group_of_column_.span(), tables_.span(),    band_table_.span(),
          limits_.span(),          responses_.span(), settings_.albedo};
}

void ColumnFilter::fit(Scene& scene) {
  for (Index iteration = 0; iteration <= settings_.iterations; ++iteration) {
    device_solutions_.reserve_zeroed(scene.device, groups() * solution_size(std::ssize(bands_)));
    for (const auto part : parts_) {
      if (iteration > 0 || part.first > 0) add_up(scene, part, iteration > 0);
      solve(scene, part);
    }
    with_prefix(scene.cube().name, [&] { share_filters(); });
  }
}

std::optional<std::vector<BandNoiseModel>> ColumnFilter::estimated_noise() {
  const Index bands = std::ssize(bands_);
  const Index width = row_width(bands);
  const auto own = sample_.download(context_.device());
  std::vector<double> rows(own.begin(), own.end());
  context_.team().sum(std::span(rows));
  std::vector<Matrix> samples;
  const Index each = std::ssize(rows) / width / sampled_groups_;
  for (Index group = 0; group < sampled_groups_; ++group) {
    std::vector<const double*> used;
    for (Index row = group * each; row < (group + 1) * each; ++row) {
      if (rows[row * width + bands] != 0) used.push_back(&rows[row * width]);
    }
    auto& sample = samples.emplace_back(std::ssize(used), bands);
    for (Index pixel = 0; pixel < sample.rows(); ++pixel) {
      for (Index band = 0; band < bands; ++band) sample(pixel, band) = used[pixel][band] * gains_[band];
    }
  }
  rows = {};
  return estimate_noise(std::move(samples), context_.workers(context_.threads()));
}

std::vector<double> ColumnFilter::mean_radiance() const {
  std::vector<double> means(bands_.size());
  double pixels = 0;
  for (Index group = 0; group < groups(); ++group) {
    if (!has_filter(group)) continue;
    const double own = solution(group, figures_row)[pixels_figure];
    pixels += own;
    for (std::size_t band = 0; band < means.size(); ++band) means[band] += own * solution(group, means_row)[band];
  }
  for (std::size_t band = 0; band < means.size(); ++band) means[band] *= gains_[band] / pixels;
  return means;
}

double ColumnFilter::background_deviation() const {
  std::vector<double> variances;
  for (Index group = 0; group < groups(); ++group) {
    if (has_filter(group)) variances.push_back(solution(group, figures_row)[variance_figure]);
  }
  std::ranges::sort(variances);
  return std::sqrt(variances[variances.size() / 2]);
}

std::vector<Index> ColumnFilter::dependent_bands() const {
  std::vector<bool> is_dependent(bands_.size());
  for (Index group = 0; group < groups(); ++group) {
    if (!has_filter(group)) continue;
    const auto weights = solution(group, weights_row);
    for (std::size_t band = 0; band < bands_.size(); ++band)
      is_dependent[band] = is_dependent[band] || weights[band] == 0;
  }
  std::vector<Index> dependent;
  for (std::size_t band = 0; band < bands_.size(); ++band) {
    if (is_dependent[band]) dependent.push_back(bands_[band]);
  }
  return dependent;
}

std::vector<Index> ColumnFilter::borrowing_columns() const {
  std::vector<Index> columns;
  for (Index group = 0; group < groups(); ++group) {
    if (has_filter(group) || (!excluded_ && solution(group, figures_row)[pixels_figure] == 0)) continue;
    for (Index column = first_column(group); column < first_column(group + 1); ++column) columns.push_back(column);
  }
  return columns;
}

void ColumnFilter::write_maps(Scene& scene, const std::vector<BandNoiseModel>& noise, const WriteLines& write) {
  auto& device = scene.device;
  const Index bands = std::ssize(bands_);
  const Index width = row_width(bands);
  const auto absorption = absorption_.download(device);
  std::vector<float> table(band_rows * width);
  for (Index band = 0; band < bands; ++band) {
    const double gain = gains_[band];
    const auto& [floor, slope, offset] = noise[band];
    const double entries[band_rows] = {absorption[band], std::pow(gain / gains_.front(), 2), floor / (gain * gain),
                                       slope / gain, offset / std::abs(gain)};
    for (Index row = 0; row < band_rows; ++row) table[row * width + band] = static_cast<float>(entries[row]);
  }
  band_table_.upload(device, table);

  const Index samples = scene.cube().layout.samples;
  const Index max_lines = rows_.size() / (samples * width);
  ++passes;
  scene.write_maps_of_stored("enhancement", 3, write, [&](const StoredPixels& tile, const Maps& maps) {
    const Index lines = tile.count / samples;
    const auto excluded = excluded_in(device, {maps.first_pixel / samples, lines}, tile.count);
    for (Index first = 0; first < lines; first += max_lines) {
      Rows rows{rows_.data(), 0, samples, std::min(max_lines, lines - first), 0, bands};
      gather(device, {tile, shifts_.span(), {}, first, rows.max_lines}, rows);
      rows.lines = rows.max_lines;
      score(device, filters(), rows, excluded, std::span(maps.values, 3 * tile.count), first);
    }
  });
}

}  // namespace tessera::hsi::plumes
