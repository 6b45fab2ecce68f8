#include "hsi/regions/score_map.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/thread_share.hpp"

namespace tessera::hsi {
namespace {

constexpr Index piece_pixels = Index{1} << 17;
/// Of each plane. The spread of so many pixels is known to about 1%, and that of the fewest to 3%.
constexpr Index max_sampled = 16384;
constexpr Index min_sampled = 2048;
constexpr Index max_sampled_values = Index{1} << 18;
/// Fewer pixels say nothing of a spread.
constexpr Index min_for_spread = 10;

/// The spread is read off the side that targets lie on, where the background's tail is the longer. Targets may cover
/// nearly a tenth of the scene before they move it.
constexpr double upper_share = 0.9;
constexpr double upper_deviations = 1.2815515655446004;

/// In radians. Spectra further apart than the first are of different materials, however unlike the rest of the scene
/// is. Those within the second are a match, unless much of the scene is nearly as close.
constexpr double widest_angle = 0.1;
constexpr double close_angle = 0.07;

double quantile_of(std::vector<float>& values, double share) {
  const auto place = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

double threshold_of(std::vector<float>& sample, const Scores& scores, std::optional<Index> degrees_of_freedom) {
  if (std::ssize(sample) < min_for_spread) return NAN;
  const double reach = scores.deviations / upper_deviations;
  if (scores.kind == ScoreKind::squared_cosine) {
    // The cosine is symmetric about 0, and Fisher's transform makes it normal.
    const double upper = std::sqrt(std::clamp(quantile_of(sample, 2 * upper_share - 1), 0.0, 1.0));
    return std::pow(std::tanh(reach * std::atanh(upper)), 2);
  }
  const double median = quantile_of(sample, 0.5);
  if (scores.kind == ScoreKind::angle) {
    const double near = quantile_of(sample, 1 - upper_share);
    const double outlying = median > 0 ? median * std::pow(near / median, reach) : 0;
    // In a scene of unlike covers, the spread is that between them, and puts `outlying` below the sensor's noise.
    return std::min(std::max(outlying, std::min(near / 3, close_angle)), widest_angle);
  }
  const double upper = quantile_of(sample, upper_share);
  if (scores.kind == ScoreKind::normal || !(median > 0)) return median + reach * (upper - median);
  // The cube root of chi-square is about normal (Wilson and Hilferty).
  const double of_one_cover = median * std::pow(1 + reach * (std::cbrt(upper / median) - 1), 3);
  if (!degrees_of_freedom) return of_one_cover;
  // In a scene of unlike covers, that spread is the one between them, and the scores do not go on so far. Each cover's
  // are chi-square on a scale of its own, and one that fills a fifth of the scene has its median at `upper` at most.
  const double deviation = std::sqrt(2 / (9 * static_cast<double>(*degrees_of_freedom)));
  return std::min(of_one_cover, upper * std::pow(1 + scores.deviations * deviation, 3));
}

}  // namespace

ScoreMap::ScoreMap(engine::Context& context, const Scores& scores, Index lines, Index samples,
                   const Path& scratch_folder)
    : scores(scores),
      samples(samples),
      context_(context),
      buffers_(context.kept<Buffers>()),
      piece_lines_(std::min(lines, divide_up(piece_pixels, samples))),
      stride_(divide_up(lines * samples, std::clamp(max_sampled_values / scores.planes, min_sampled, max_sampled))) {
  // So that the sample visits every column.
  while (std::gcd(stride_, samples) != 1) ++stride_;
  auto& budget = context.budget();
  const Index line_bytes = bytes_of<float>(samples) * (has_planes() ? 2 : 1);
  // `deal_lines` gives no rank twice the even share.
  Index held_lines = std::min(lines, 2 * divide_up(lines, context.team().size()));
  if (held_lines * line_bytes > budget.left(engine::Pool::host) / 8) {
    held_lines = piece_lines_;
    scratch_.emplace(File::scratch(scratch_folder));
  }
  const Index sample_bytes = bytes_of<float>(lines * samples / stride_ * scores.planes);
  lease_ = budget.take(engine::Pool::host, held_lines * line_bytes + 2 * sample_bytes, "the search for regions");
  buffers_.strengths.resize(held_lines * samples);
  buffers_.planes.resize(has_planes() ? held_lines * samples : 0);
  buffers_.strengths.shrink_to_fit();
  buffers_.planes.shrink_to_fit();
}

void ScoreMap::sample(LineRange lines, const float* values) {
  const Index first = lines.first * samples;
  const Index pixels = lines.count * samples;
  for (Index pixel = round_up(first, stride_) - first; pixel < pixels; pixel += stride_) {
    for (Index plane = 0; plane < scores.planes; ++plane) sample_.push_back(values[plane * pixels + pixel]);
  }
}

void ScoreMap::keep_best(std::span<const float> first_plane, Index plane_stride, Index place) {
  require(place + std::ssize(first_plane) <= std::ssize(buffers_.strengths), "a rank scores more than its share");
  float* const best = buffers_.strengths.data() + place;
  const float direction = sign();
  // One plane is copied sooner than threads are woken.
  const int threads = scores.planes > 1 ? context_.threads() : 1;
  share_among_threads(std::ssize(first_plane), threads, [&, best, direction](int /*thread*/, Index begin, Index end) {
    const float* values = first_plane.data();
    for (Index i = begin; i < end; ++i) best[i] = direction * values[i];
    if (!has_planes()) return;
    std::int32_t* const planes = buffers_.planes.data() + place;
    std::fill(planes + begin, planes + end, 0);
    for (Index i = begin; scores.noise_plane >= 0 && i < end; ++i)
      planes[i] = best[i] <= scores.deviations * values[scores.noise_plane * plane_stride + i] ? 1 : 0;
    for (std::int32_t plane = 1; plane < scores.planes; ++plane) {
      values += plane_stride;
#pragma omp simd
      for (Index i = begin; i < end; ++i) {
        const float strength = direction * values[i];
        const float before = best[i];
        const std::int32_t chosen = planes[i];
        const bool is_better = (strength > before) | std::isnan(before);
        best[i] = is_better ? strength : before;
        planes[i] = is_better ? plane : chosen;
      }
    }
  });
}

void ScoreMap::add(LineRange lines, const float* values) {
  if (lines.count == 0) return;
  if (held_.count == 0) held_.first = lines.first;
  require(lines.first == held_.first + held_.count, "a rank's scores come out of order");
  sample(lines, values);
  const Index pixels = lines.count * samples;
  const Index before = held_.count * samples;
  held_.count += lines.count;
  if (!scratch_) return keep_best({values, values + pixels}, pixels, before);
  // The file has each piece's strengths, and then its planes.
  const Index whole = piece_lines_ * samples;
  for (Index done = 0; done < pixels;) {
    const Index within = (before + done) % whole;
    const Index count = std::min(whole - within, pixels - done);
    keep_best({values + done, values + done + count}, pixels, 0);
    const Index offset = (before + done - within) * (has_planes() ? 2 : 1) + within;
    scratch_->write(bytes_of<float>(offset), std::as_bytes(std::span(buffers_.strengths).first(count)));
    if (has_planes())
      scratch_->write(bytes_of<float>(offset + whole), std::as_bytes(std::span(buffers_.planes).first(count)));
    done += count;
  }
}

ScoreMap::Piece ScoreMap::piece(Index number) {
  const Index before = number * piece_lines_;
  const LineRange lines{held_.first + before, std::min(piece_lines_, held_.count - before)};
  const Index place = scratch_ ? 0 : before * samples;
  const auto strengths = std::span(buffers_.strengths).subspan(place, lines.count * samples);
  const auto planes =
      has_planes() ? std::span(buffers_.planes).subspan(place, strengths.size()) : std::span<std::int32_t>();
  if (scratch_) {
    const Index offset = before * samples * (has_planes() ? 2 : 1);
    scratch_->read(bytes_of<float>(offset), std::as_writable_bytes(strengths));
    scratch_->read(bytes_of<float>(offset + piece_lines_ * samples), std::as_writable_bytes(planes));
  }
  return {lines, strengths, planes};
}

std::vector<double> ScoreMap::default_thresholds() const {
  std::vector<float> all;
  context_.team().collect({reinterpret_cast<const char*>(sample_.data()), sample_.size() * sizeof(float)},
                          [&](const std::string& bytes) {
                            const auto* const values = reinterpret_cast<const float*>(bytes.data());
                            all.insert(all.end(), values, values + bytes.size() / sizeof(float));
                          });
  std::vector<double> thresholds(scores.planes);
#pragma omp parallel for num_threads(context_.threads()) if (scores.planes > 1)
  for (Index plane = 0; plane < scores.planes; ++plane) {
    std::vector<float> sample;
    for (Index i = plane; i < std::ssize(all); i += scores.planes) {
      if (std::isfinite(all[i])) sample.push_back(all[i]);
    }
    thresholds[plane] = threshold_of(sample, scores, degrees_of_freedom);
  }
  context_.team().broadcast(std::span(thresholds));
  return thresholds;
}

}  // namespace tessera::hsi
