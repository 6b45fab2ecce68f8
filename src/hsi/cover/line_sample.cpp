#include "hsi/cover/line_sample.hpp"

#include <algorithm>

namespace tessera::hsi {
namespace {

/// Not the task's own scene, whose buffers would change their sizes twice in every task.
struct SampleScene : Scene {
  using Scene::Scene;
};

/// So many runs of `lines_per_read` lines, evenly spaced.
Cube runs_of(const Cube& cube, Index runs) {
  const Index run = cube.lines_per_read;
  const Index step = cube.layout.lines / run / runs;
  auto sample = cube;
  sample.layout.lines = runs * run;
  sample.preloaded = sample.on_gpu = nullptr;
  sample.read = [=, read = cube.read, line_bytes = cube.layout.line_bytes()](LineRange lines, std::byte* samples) {
    const Index end = lines.first + lines.count;
    for (Index line = lines.first; line < end; line = round_up(line + 1, run)) {
      read({(line / run * step + step / 2) * run + line % run, std::min(end, round_up(line + 1, run)) - line},
           samples + (line - lines.first) * line_bytes);
    }
  };
  return sample;
}

}  // namespace

std::optional<Moments> moments_of_sound_sample(engine::Context& context, const Cube& cube, bool screens) {
  constexpr Index sampled_pixels = 1 << 15;
  constexpr Index min_runs = 8;
  constexpr Index min_step = 8;
  const Index runs = std::max(min_runs, divide_up(sampled_pixels, cube.lines_per_read * cube.layout.samples));
  if (runs * min_step * cube.lines_per_read > cube.layout.lines) return std::nullopt;
  auto& scene = context.kept<SampleScene>();
  context.team().agree();
  try {
    context.team().together([&] {
      scene.open(runs_of(cube, runs), {.shows_progress = false});
      scene.measure({.screens = screens});
    });
  } catch (const Error& error) {
    // The whole cube may hold what these lines lack, and else its own pass names the fault.
    if (error.code() == ExitCode::bad_input) return std::nullopt;
    throw;
  }
  const auto& [moments, dropped, screened, histograms] = scene.measurement();
  const bool is_sound = dropped.noise.empty() && dropped.often_missing.empty() &&
                        4 * moments.pixels >= sampled_pixels &&
                        screened.saturated + screened.repeated + screened.gaps_filled == 0;
  return is_sound ? std::optional(moments) : std::nullopt;
}

}  // namespace tessera::hsi
