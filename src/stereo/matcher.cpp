#include "stereo/matcher.hpp"

#include <cmath>

#include "base/error.hpp"
#include "stereo/arena.hpp"
#include "stereo/kernels/confidence.hpp"
#include "stereo/kernels/refine.hpp"

namespace tessera::stereo {
namespace {

bool runs_simd_twin(const engine::Device& device) {
  return !engine::Device::is_gpu() && device.kernels() == engine::Kernels::tuned;
}

std::vector<RawPlace> raw_places(const Rig& rig, ImageSize raw_size, LineRange rows) {
  std::vector<RawPlace> places;
  places.reserve(2 * rows.count * rig.size.columns);
  // A raw pixel reaches half way to the next, so the image ends half a pixel past its last one.
  const auto is_inside = [](double place, Index extent) { return place >= -0.5 && place <= extent - 0.5; };
  const auto fixed = [](double place, Index extent) {
    return static_cast<std::int32_t>(
        std::lround(std::clamp(place, 0.0, extent - 1.0) * (1 << RawPlace::fraction_bits)));
  };
  for (const auto& camera : *rig.cameras) {
    for (Index row = rows.first; row < rows.first + rows.count; ++row) {
      for (int column = 0; column < rig.size.columns; ++column) {
        const auto [x, y] = raw_place(camera, {static_cast<double>(column), static_cast<double>(row)});
        places.push_back(is_inside(x, raw_size.columns) && is_inside(y, raw_size.rows)
                             ? RawPlace{fixed(x, raw_size.columns), fixed(y, raw_size.rows)}
                             : RawPlace{RawPlace::unseen, RawPlace::unseen});
      }
    }
  }
  return places;
}

Maps take_maps(Arena& arena, const Work& work, Index frames) {
  const Index pixels = frames * work.size().pixels();
  return {.disparity = arena.take_span<float>(pixels),
          .depth = arena.take_span<float>(work.rig ? pixels : 0),
          .range_ends = arena.take_span<std::uint32_t>(2 * frames),
          .valid = arena.take_span<std::uint8_t>(pixels),
          .confidence = arena.take_span<std::uint8_t>(work.rates_confidence ? pixels : 0),
          .left = arena.take_span<std::uint8_t>(work.keeps_images ? pixels : 0),
          .right = arena.take_span<std::uint8_t>(work.keeps_images ? pixels : 0)};
}

}  // namespace

Maps Work::maps_in(std::byte* block, Index frames) const {
  Arena arena(block);
  return take_maps(arena, *this, frames);
}

Index Work::maps_bytes(Index frames) const {
  Arena arena(nullptr);
  take_maps(arena, *this, frames);
  return arena.bytes();
}

struct Matcher::Arrays {
  static constexpr int grey_levels = 256;

  Arrays(std::byte* block, const Work& work, Index frames, int threads, bool for_twin) : arena(block) {
    const auto size = work.size();
    const Index pixels = frames * size.pixels();
    const auto& [method, search, smoothing, refinement, strip_rows] = work.settings;
    const bool finds_patches = refinement.speckle_pixels > 0;
    penalties = arena.take_span<Penalties>(grey_levels);
    rectified = arena.take<std::uint8_t>(work.rectifies() ? frames * Pairs::bytes_per_pair(size) : 0);
    winners = {arena.take<Level>(pixels), arena.take<std::uint16_t>(pixels), pixels};
    links = arena.take_span<std::int32_t>(refinement.left_right_check || finds_patches ? pixels : 0);
    patch_sizes = arena.take_span<std::int32_t>(finds_patches ? pixels : 0);
    if (for_twin) {
      scratch = arena.take_span<std::byte>(
          threads * (method == Method::sgm ? simd::strip_scratch_bytes(size.columns, work.strips(), search)
                                           : simd::block_scratch_bytes(size, search, refinement.subpixel)));
      return;
    }
    signatures = arena.take<std::uint32_t>(2 * pixels * Signatures::words_for(search.pattern));
    if (method == Method::census) return;
    volumes = arena.take<std::uint8_t>(frames * work.strips().max_crossed_rows() *
                                       Volumes::bytes_per_row(size.columns, search.count, smoothing.paths));
  }

  Arena arena;
  std::span<Penalties> penalties;
  std::uint8_t* rectified;
  Winners winners;                ///< once their costs have been used, run lengths and then medians take their place
  std::span<std::int32_t> links;  ///< claims on right pixels, and then the parents of runs
  std::span<std::int32_t> patch_sizes;
  std::span<std::byte> scratch;
  std::uint32_t* signatures = nullptr;
  std::uint8_t* volumes = nullptr;
};

Index Matcher::bytes_for(const Work& work, Index frames, int threads) const {
  return Arrays(nullptr, work, frames, threads, runs_simd_twin(device_)).arena.bytes() + work.places_bytes();
}

void Matcher::prepare(const Work& work, Index max_frames, int threads) {
  require(max_frames * work.size().pixels() < INT32_MAX / 2, "a batch has too many pixels");
  device_.wait("stereo: the last task's kernels may still use the arrays");
  const bool has_places = work.rig == work_.rig && work.raw_size == work_.raw_size && work.band == work_.band;
  work_ = {};  // in case an allocation fails
  if (!has_places)
    places_.upload(device_,
                   work.rectifies() ? raw_places(*work.rig, work.raw_size, work.held_rows()) : std::vector<RawPlace>());
  const Arrays arrays(block_.reserve(bytes_for(work, max_frames, threads) - work.places_bytes()), work, max_frames,
                      threads, runs_simd_twin(device_));
  std::array<Penalties, Arrays::grey_levels> penalties{};
  for (int step = 0; step < Arrays::grey_levels; ++step) penalties[step] = penalties_at(step, work.settings.smoothing);
  device_.upload(arrays.penalties.data(), penalties.data(), sizeof(penalties));
  work_ = work;
  max_frames_ = max_frames;
  threads_ = threads;
}

void Matcher::find_winners(const Pairs& pairs, const Arrays& arrays) {
  const auto& settings = work_.settings;
  const auto& search = settings.search;
  const bool subpixel = settings.refinement.subpixel;
  const engine::TwinRegion region(device_, settings.method == Method::sgm ? "stereo::sgm" : "stereo::census");
  if (runs_simd_twin(device_)) {
    if (settings.method == Method::sgm) {
      return simd::match_strips(pairs, work_.strips(), settings, arrays.winners, arrays.scratch, device_.threads());
    }
    return simd::match_blocks(pairs, search, subpixel, arrays.winners, arrays.scratch, threads_);
  }
  const Signatures signatures{arrays.signatures, Signatures::words_for(search.pattern),
                              static_cast<int>(pairs.size.rows), static_cast<int>(pairs.size.columns), pairs.frames};
  transform(device_, pairs, search.pattern, signatures);
  if (settings.method == Method::census) return match_blocks(device_, signatures, search, subpixel, arrays.winners);
  const auto strips = work_.strips();
  for (int strip = 0; strip < strips.count(); ++strip) {
    const Volumes volumes{arrays.volumes, strips[strip], signatures.columns,
                          static_cast<int>(round_up(search.count, Volumes::depth_step)), settings.smoothing.paths};
    match_strip(device_, pairs, signatures, search, arrays.penalties, volumes, subpixel, arrays.winners);
  }
}

std::span<Level> Matcher::refine(const Pairs& pairs, const Arrays& arrays, const Maps& maps) {
  const auto& steps = work_.settings.refinement;
  const std::span levels(arrays.winners.levels, arrays.winners.pixels);
  const std::span spare(arrays.winners.costs, levels.size());
  if (steps.left_right_check)
    check_left_right(device_, pairs, work_.settings.search.first, arrays.winners, arrays.links);
  if (steps.speckle_pixels > 0) {
    remove_speckles(device_, pairs, steps.speckle_pixels, levels, {spare, arrays.links, arrays.patch_sizes});
  }
  mark_measured(device_, pairs, levels, maps.valid);
  if (!maps.confidence.empty()) rate_confidence(device_, pairs, levels, maps.confidence);
  if (steps.fill) fill_holes(device_, pairs, maps.valid, levels);
  if (!steps.median) return levels;
  const std::span medians(reinterpret_cast<Level*>(spare.data()), spare.size());
  take_median(device_, pairs, levels, medians);
  return medians;
}

void Matcher::match(const Pairs& raw, const Maps& maps, const std::function<void(const Winners&)>& add_halos) {
  require(raw.frames <= max_frames_, "a batch has more frames than were prepared for");
  const engine::TimedWork timed(device_);
  const Arrays arrays(block_.data(), work_, max_frames_, threads_, runs_simd_twin(device_));
  const auto& search = work_.settings.search;
  const auto pairs = work_.rectifies() ? Pairs{arrays.rectified, work_.size(), raw.frames} : raw;
  if (work_.rectifies()) rectify(device_, raw, places_.span(), pairs);
  find_winners(pairs, arrays);
  if (add_halos) add_halos(arrays.winners);
  count_range_ends(device_, pairs, work_.own_rows(), arrays.winners, search.count, maps.range_ends);
  const auto levels = refine(pairs, arrays, maps);
  store_maps(device_, pairs, levels, search.first, places_.span(), work_.rig.value_or(Rig{}).depth_scale(), maps);
}

}  // namespace tessera::stereo
