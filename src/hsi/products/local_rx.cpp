#include "hsi/products/local_rx.hpp"

namespace tessera::hsi {
namespace {

/// One is read while the other is scored.
constexpr Index halo_tiles_in_flight = 2;
/// Enough runs to fill a GPU.
constexpr Index gpu_runs = 528;

Index max_held_lines(const Rings& rings, Index tile_lines) {
  return std::min(rings.lines, tile_lines + rings.outer - 1);
}

/// Maps a pixel to (1, z, 0...).
FilterBank ring_vectors(const Background& background, const Matrix& whitening, Index order) {
  const auto affine = background.on_cube(whitening);
  Matrix filters(order, affine.columns());
  filters.row(0).back() = 1;
  std::ranges::copy(affine.values(), filters.row(1).begin());
  return {.bands = background.cube_bands, .filters = std::move(filters)};
}

}  // namespace

LocalRx::Plan LocalRx::plan(engine::Context& context, const CubeLayout& layout, Index inner, Index outer,
                            std::optional<Index> tile_lines) {
  using engine::Pool;
  auto& budget = context.budget();
  const bool is_gpu = engine::Device::is_gpu();
  const Rings rings{layout.lines, layout.samples, inner, outer, layout.bands};
  const Index stored_bytes = halo_tiles_in_flight * layout.line_bytes();
  const Index line_bytes = stored_bytes + bytes_of<float>(layout.samples * (rings.order() + 4));
  const Index run_bytes = bytes_of<double>(ring_workspace_size(rings));

  // Of what a tile of one line leaves, the runs and the further lines may take a quarter each; the scene needs the
  // rest.
  const Index wanted_runs = is_gpu ? gpu_runs : context.threads();
  const Index wanted_lines =
      tile_lines.value_or(std::max<Index>(16, divide_up((is_gpu ? 1 : 16) * wanted_runs, rings.runs_per_line())));
  const Index spare_bytes = std::min(budget.left(Pool::host), budget.left(Pool::device)) - outer * line_bytes;
  const Index runs = std::clamp<Index>(spare_bytes / 4 / run_bytes, 1, wanted_runs);
  const Index lines = context.team().min(std::clamp<Index>(spare_bytes / 4 / line_bytes, 1, wanted_lines));
  const Index held = max_held_lines(rings, lines);
  const std::string what = "the windows' lines";
  return {rings, lines, runs, budget.take(Pool::host, is_gpu ? held * stored_bytes : 0, what),
          budget.take(Pool::device, held * line_bytes + runs * run_bytes, what)};
}

void LocalRx::write_map(Scene& scene, Background& background, const Plan& plan, const WriteLines& write) {
  const auto whitening = background.whiten(scene.team, background.moments.covariance);
  Rings rings = plan.rings;
  rings.bands = whitening.rows();
  auto& projector = scene.context.kept<Projector>();
  projector.prepare(scene, ring_vectors(background, whitening, rings.order()));

  // To the engine, a tile with its halo is one line.
  const Strip strip = scene.strip();
  const Index held_lines = max_held_lines(rings, strip.tile_lines);
  const auto read_with_halo = [rings, strip, read = scene.cube().read](LineRange round, std::byte* samples) {
    if (strip.tile(round.first).count > 0) read(rings.with_halo(strip.tile(round.first)), samples);
  };
  tiles_.open({.strip = {{0, strip.rounds}, 1, strip.rounds},
               .line_bytes = held_lines * scene.cube().layout.line_bytes(),
               .tiles_in_flight = halo_tiles_in_flight},
              read_with_halo);
  sink_.open(strip, rings.samples, bytes_of<float>(2 * strip.tile_lines * rings.samples), write, scene.timers());
  vectors_.reserve(held_lines * rings.samples * rings.order());
  workspace_.reserve(plan.runs_in_progress * ring_workspace_size(rings));

  tiles_.for_each("scores", [&](LineRange round, const std::byte* samples) {
    const auto scored = strip.tile(round.first);
    const std::span scores(sink_.begin_tile(), scored.count * rings.samples);
    if (scored.count > 0) {
      const engine::TimedWork timed(scene.device);
      projector.project(scene, scene.stored(samples, rings.with_halo(scored).count),
                        {.values = vectors_.span(), .plane_stride = 1, .pixel_stride = rings.order(), .blank = 0});
      score_rings(scene.device, {rings, scored, vectors_.span(), scores, workspace_.span()});
    }
    sink_.end_tile(scored);
  });
  sink_.close();
  scene.count_compute_time();
}

}  // namespace tessera::hsi
