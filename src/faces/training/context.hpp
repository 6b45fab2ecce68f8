#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "engine/context.hpp"

namespace tessera::faces {

/// What a stream of random numbers is drawn for. The values are part of every seeded model.
enum class Draw { blur, patch, start, window, scenery, check, expression };

/// What every part of a training works with.
struct TrainingContext {
  engine::Context& engine;
  Index seed = 0;
  /// Throws if the run is to stop. A training that can resume may save its state first.
  std::function<void()> poll = [&team = engine.team()] { team.poll_stop(); };

  /// For one part at a time.
  [[nodiscard]] Index memory_bytes() const { return engine.budget().left(engine::Pool::host); }

  [[nodiscard]] Random random(Draw draw, Index round, Index item) const {
    return {seed, Purpose::face_item, static_cast<Index>(draw) << 56 | round << 40 | item};
  }

  void advance() const {
    poll();
    engine.progress().advance();
  }

  /// Runs `work(0)` to `work(count - 1)` on as many cores as have room for `bytes_each`.
  void share(Index count, Index bytes_each, const std::function<void(Index)>& work) const {
    const Index threads = std::clamp<Index>(memory_bytes() / std::max<Index>(1, bytes_each), 1, engine.threads());
    run_each(engine.workers(static_cast<int>(threads)), count, work);
    poll();
  }
};

inline float normal(Random& random, double deviation) { return static_cast<float>(deviation * random.normal()); }
inline float between(Random& random, double min, double max) {
  return static_cast<float>(std::lerp(min, max, random.uniform()));
}

/// At most `max_count` of `values`, evenly spread.
template <class T>
std::vector<T> thinned(const std::vector<T>& values, Index max_count) {
  const Index count = std::min(std::ssize(values), max_count);
  std::vector<T> kept;
  for (Index i = 0; i < count; ++i) kept.push_back(values[i * std::ssize(values) / count]);
  return kept;
}

}  // namespace tessera::faces
