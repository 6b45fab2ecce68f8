#include "stereo/sequence.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "team/stop_poll.hpp"

namespace tessera::stereo {
namespace {

/// One batch is read, or written, while another is matched.
constexpr Index batches_in_flight = 2;

}  // namespace

SequenceMatcher::SequenceMatcher(Team& team) : team_(team), device_(team.placement()) {}

Index SequenceMatcher::maps_bytes_per_frame() const {
  Arena arena(nullptr);
  sequence_.work.carve_maps(arena, 1);
  return arena.bytes();
}

Index SequenceMatcher::device_bytes(const Plan& plan) const {
  const Index frames = std::min(sequence_.frames, batches_in_flight * plan.batch_frames);
  return matcher_.bytes_for(sequence_.work, plan.batch_frames, plan.threads) +
         frames * (Pairs::bytes_per_pair(sequence_.work.raw_size) + maps_bytes_per_frame());
}

Index SequenceMatcher::host_bytes(const Plan& plan) const {
  const auto& work = sequence_.work;
  const Index places = work.rectifies() ? bytes_of<RawPlace>(2 * work.size().pixels()) : 0;
  const Index on_gpu = engine::Device::is_gpu() ? matcher_.bytes_for(work, plan.batch_frames, plan.threads) : 0;
  return device_bytes(plan) - on_gpu + std::max(places, plan.readers * sequence_.decoding_bytes);
}

SequenceMatcher::Plan SequenceMatcher::plan_within_memory() const {
  const auto& work = sequence_.work;
  const int cores = device_.threads();
  const bool is_sgm = work.settings.method == Method::sgm;
  const Index strips = Strips(work.size(), work.settings).count();
  // A GPU needs this many pixels to hide its launches. A core needs some 10 ms of work, since OpenMP's threads spin
  // between batches, on the cores that the readers want.
  const Index pixels = engine::Device::is_gpu() ? Index{8} << 20 : Index{cores} << (is_sgm ? 18 : 21);
  constexpr Index max_frames = 256;
  const Index for_cores = engine::Device::is_gpu() ? 1 : divide_up(cores, is_sgm ? strips : 1);
  const Index wanted = std::max(for_cores, std::min(max_frames, pixels / work.size().pixels()));
  const Index gpu_bytes = sequence_.device_bytes > 0 ? sequence_.device_bytes : device_.spare_bytes();

  Plan plan{std::min({wanted, divide_up(sequence_.frames, team_.size()), max_image_pixels / work.size().pixels()}),
            cores, cores};
  while (true) {
    plan.readers =
        static_cast<int>(std::min<Index>({plan.readers, batches_in_flight * plan.batch_frames, sequence_.frames}));
    if (is_sgm) plan.threads = static_cast<int>(std::min<Index>(plan.threads, plan.batch_frames * strips));
    const bool fits_gpu = !engine::Device::is_gpu() || device_bytes(plan) <= gpu_bytes;
    if (fits_gpu && host_bytes(plan) <= sequence_.memory_bytes) return plan;
    if (plan.batch_frames > 1) {
      --plan.batch_frames;
    } else if (plan.threads > 1 || plan.readers > 1) {
      --(plan.threads > 1 ? plan.threads : plan.readers);
    } else {
      throw InputError(fmt::format(
          "a {}x{} pair with {} disparities needs {} of {}memory, but has {}; give a larger {}{}", work.size().columns,
          work.size().rows, work.settings.search.count,
          format_bytes(static_cast<double>(fits_gpu ? host_bytes(plan) : device_bytes(plan))), fits_gpu ? "" : "GPU ",
          format_bytes(static_cast<double>(fits_gpu ? sequence_.memory_bytes : gpu_bytes)),
          fits_gpu ? "--memory" : "--gpu-memory", is_sgm ? " or fewer --strip-rows" : ""));
    }
  }
}

LineRange SequenceMatcher::share_of(Index frames) const {
  const auto first_of = [&](Index rank) { return divide_up(frames * rank, team_.size()); };
  return {first_of(team_.rank()), first_of(team_.rank() + 1) - first_of(team_.rank())};
}

void SequenceMatcher::open(const Sequence& sequence) {
  sequence_ = sequence;
  const auto plan = plan_within_memory();
  // Whole batches keep every core busy, so only the last is short.
  const Index batch = team_.min(plan.batch_frames);
  share_ = {share_of(sequence.frames), batch, divide_up(divide_up(sequence.frames, team_.size()), batch)};
  if (!pool_ || readers_ != plan.readers) {
    readers_ = plan.readers;
    stream_.emplace(device_, pool_.emplace(readers_));
  }
  matcher_.prepare(sequence.work, batch, plan.threads);
}

void SequenceMatcher::run(const ReadPair& read, const WriteMaps& write, Timers& timers, Progress& progress) {
  const auto& work = sequence_.work;
  const auto pairs_in = [&](std::byte* bytes, Index frames) {
    return Pairs{reinterpret_cast<std::uint8_t*>(bytes), work.raw_size, frames};
  };
  const auto maps_in = [&](const float* tile, Index frames) {
    Arena arena(reinterpret_cast<std::byte*>(const_cast<float*>(tile)));
    return work.carve_maps(arena, frames);
  };
  const Index in_flight = std::min(batches_in_flight, share_.rounds);
  stream_->open(
      {.strip = share_, .line_bytes = Pairs::bytes_per_pair(work.raw_size), .tiles_in_flight = in_flight},
      [&](LineRange frame, std::byte* bytes) {
        const auto pair = pairs_in(bytes, 1);
        const auto pixels = static_cast<std::size_t>(pair.size.pixels());
        const bool is_readable = read(frame.first, {pair.image(0, 0), pixels}, {pair.image(0, 1), pixels});
        if (!is_readable) std::fill_n(pair.grey, 2 * pixels, 0);
        pair.is_readable(0) = is_readable ? 1 : 0;
      },
      timers);
  sink_.open(
      share_, maps_bytes_per_frame() / bytes_of<float>(1), in_flight * share_.tile_lines * maps_bytes_per_frame(),
      [&](LineRange frames, const float* tile) { return write(frames, maps_in(tile, frames.count)); }, timers);

  progress.begin("frames", share_.lines.count);
  device_.take_timed_seconds();
  StopPoll stop_poll(team_);
  stream_->for_each([&](LineRange frames, std::byte* grey) {
    stop_poll.poll();
    const auto maps = maps_in(sink_.begin_tile(), frames.count);
    if (frames.count > 0) matcher_.match(pairs_in(grey, frames.count), maps);
    sink_.end_tile(frames);
    progress.advance(frames.count);
  });
  sink_.close();
  timers.add(Activity::compute, device_.take_timed_seconds());
}

}  // namespace tessera::stereo
