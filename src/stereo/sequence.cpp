#include "stereo/sequence.hpp"

#include <fmt/core.h>

#include "stereo/band.hpp"

namespace tessera::stereo {
namespace {

/// One batch is read, or written, while another is matched.
constexpr Index batches_in_flight = 2;

/// Without the halos of a band.
Maps own_rows_of(Maps maps, const Work& work) {
  if (!work.band) return maps;
  const auto crop = [&](auto& map) {
    if (!map.empty())
      map = map.subspan(work.own_rows().first * work.size().columns, work.own_rows().count * work.size().columns);
  };
  for (auto* map : {&maps.disparity, &maps.depth}) crop(*map);
  for (auto* map : {&maps.valid, &maps.confidence, &maps.left, &maps.right}) crop(*map);
  return maps;
}

}  // namespace

struct SequenceMatcher::Plan {
  Index batch_frames;
  int threads;  ///< that have memory of their own
  int readers;
  Index host_bytes = 0;
  Index gpu_bytes = 0;
  bool fits = false;
};

SequenceMatcher::Plan SequenceMatcher::plan_for(const Sequence& sequence, const Work& work) {
  const bool on_gpu = engine::Device::is_gpu();
  const int cores = context_.threads();
  const bool is_sgm = work.settings.method == Method::sgm;
  const Index strips = std::max(1, work.strips().count());
  // A GPU needs this many pixels to hide its launches. A core needs some 10 ms of work, since OpenMP's threads spin
  // between batches, on the cores that the readers want.
  const Index pixels = on_gpu ? Index{8} << 20 : Index{cores} << (is_sgm ? 18 : 21);
  constexpr Index max_frames = 256;
  const Index for_cores = on_gpu ? 1 : divide_up(cores, is_sgm ? strips : 1);
  const Index wanted = std::max(for_cores, std::min(max_frames, pixels / work.size().pixels()));

  const Index share = divide_up(sequence.frames, context_.team().size());
  Plan plan{std::min({wanted, share, max_image_pixels / work.size().pixels()}), cores, cores};
  while (true) {
    const Index held = std::min(sequence.frames, batches_in_flight * plan.batch_frames);
    plan.readers = static_cast<int>(std::min<Index>(plan.readers, held));
    if (is_sgm) plan.threads = static_cast<int>(std::min<Index>(plan.threads, plan.batch_frames * strips));
    const Index tiles = held * (Pairs::bytes_per_pair(work.input_size()) + work.maps_bytes(1));
    const Index workspace = matcher_.bytes_for(work, plan.batch_frames, plan.threads);
    plan.host_bytes =
        tiles + (on_gpu ? 0 : workspace) + std::max(work.places_bytes(), plan.readers * sequence.decoding_bytes);
    if (work.band) plan.host_bytes += halo_exchange_bytes(work, context_.team());
    plan.gpu_bytes = on_gpu ? tiles + workspace : 0;
    plan.fits = plan.host_bytes <= context_.budget().left(engine::Pool::host) &&
                plan.gpu_bytes <= context_.budget().left(engine::Pool::device);
    if (plan.fits || std::max<Index>({plan.batch_frames, plan.threads, plan.readers}) == 1) return plan;
    if (plan.batch_frames > 1) {
      --plan.batch_frames;
    } else {
      --(plan.threads > 1 ? plan.threads : plan.readers);
    }
  }
}

Work SequenceMatcher::own_part(const Sequence& sequence, const Work& work) {
  auto& team = context_.team();
  if (sequence.frames > 1 || team.size() == 1 || work.settings.method != Method::sgm || work.strips().count() == 1)
    return work;
  auto part = work;
  part.band = deal_band(work, team);
  // Where memory is short, the halos may take more than the bands save.
  return team.min(plan_for(sequence, part).fits ? 1 : 0) == 1 ? part : work;
}

void SequenceMatcher::draw(const Plan& plan, const Work& work) {
  const auto strips = fmt::format(", in strips of {} rows,", work.strips().rows());
  const auto what = fmt::format("a {}x{} pair with {} disparities{}", work.image_size().columns, work.image_size().rows,
                                work.settings.search.count, work.settings.method == Method::sgm ? strips : "");
  gpu_memory_ = context_.budget().take(engine::Pool::device, plan.gpu_bytes, what);
  host_memory_ = context_.budget().take(engine::Pool::host, plan.host_bytes, what);
}

void SequenceMatcher::check_memory(const Sequence& sequence, const Work& work) {
  if (const auto plan = plan_for(sequence, own_part(sequence, work)); !plan.fits) draw(plan, work);
  gpu_memory_ = context_.budget().take_up_to(engine::Pool::device, gpu_memory_.bytes());
  host_memory_ = context_.budget().take_up_to(engine::Pool::host, host_memory_.bytes());
}

Tally SequenceMatcher::run(const Sequence& sequence, const Work& whole, Survey& survey, const Truth& truth,
                           const WriteMaps& write) {
  auto& team = context_.team();
  host_memory_ = {};
  gpu_memory_ = {};
  if (!plan_for(sequence, whole).fits) survey.release();
  const auto work = own_part(sequence, whole);
  const auto plan = plan_for(sequence, work);
  draw(plan, work);
  // Whole batches keep every core busy, so only the last is short.
  batch_frames_ = team.min(plan.batch_frames);
  const Strip share{work.band ? LineRange{0, 1} : sequence.own(team), batch_frames_,
                    divide_up(divide_up(sequence.frames, team.size()), batch_frames_)};
  const Index in_flight = std::min(batches_in_flight, share.rounds);
  matcher_.prepare(work, batch_frames_, plan.threads);

  const auto pairs_in = [&](std::byte* bytes, Index frames) {
    return Pairs{reinterpret_cast<std::uint8_t*>(bytes), work.input_size(), frames};
  };
  const auto maps_in = [&](const float* tile, Index frames) {
    return work.maps_in(reinterpret_cast<std::byte*>(const_cast<float*>(tile)), frames);
  };
  const Index pair_bytes = Pairs::bytes_per_pair(work.input_size());
  const Index first_row = work.rectifies() ? 0 : work.held_rows().first;
  const auto read = sequence.read_from(share.lines.first);
  pairs_.open({.strip = share, .line_bytes = pair_bytes, .tiles_in_flight = in_flight, .readers = plan.readers},
              [&](LineRange frame, std::byte* bytes) {
                const auto pair = pairs_in(bytes, 1);
                const std::span left(pair.image(0, 0), pair.size.pixels());
                const std::span right(pair.image(0, 1), left.size());
                if (!survey.take(frame.first, first_row, left, right)) read(frame.first, first_row, left, right);
                pair.is_readable(0) = 1;
              });
  Tally tally(sequence.frames, work, truth.disparities != nullptr);
  pairs_.skip_bad_pieces(tally.skipped,
                         [&](LineRange /*frame*/, std::byte* bytes) { std::fill_n(bytes, pair_bytes, std::byte{0}); });
  std::shared_future<void> last_write;
  const auto take_tile = [&](LineRange frames, const float* tile) {
    const LineRange rows{work.held_rows().first + work.own_rows().first, work.own_rows().count};
    const auto maps = own_rows_of(maps_in(tile, frames.count), work);
    tally.add(frames, rows, maps, truth);
    return last_write = write({frames.first * work.image_size().rows + rows.first, frames.count * rows.count}, maps);
  };
  maps_.open(share, work.maps_bytes(1) / bytes_of<float>(1), in_flight * batch_frames_ * work.maps_bytes(1), take_tile,
             context_.timers());

  const auto add_halos = [&](const Winners& winners) {
    if (work.band) exchange_halos(team, context_.device(), work, winners);
  };
  context_.device().take_timed_seconds();
  pairs_.for_each("frames", [&](LineRange frames, std::byte* grey) {
    const auto maps = maps_in(maps_.begin_tile(), frames.count);
    if (frames.count > 0) matcher_.match(pairs_in(grey, frames.count), maps, add_halos);
    maps_.end_tile(frames);
  });
  maps_.close();
  context_.timers().add(Activity::compute, context_.device().take_timed_seconds());
  last_write.wait();
  tally.pool(team);
  return tally;
}

}  // namespace tessera::stereo
