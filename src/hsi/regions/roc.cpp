#include "hsi/regions/roc.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tessera::hsi {
namespace {

constexpr std::size_t max_levels = std::size_t{1} << 18;
constexpr double curve_steps = 256;
constexpr std::uint32_t sign_bit = 0x80000000;

/// Integers in the order of the numbers.
std::uint32_t ordered_key(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value + 0.0F);  // -0 becomes 0
  return (bits & sign_bit) != 0 ? ~bits : bits | sign_bit;
}

float value_of_key(std::uint32_t key) { return std::bit_cast<float>((key & sign_bit) != 0 ? key ^ sign_bit : ~key); }

/// The distinct strengths of the positives, with as few low bits cleared as leaves `max_levels`. That does not depend
/// on the order in which they come.
struct Levels {
  std::uint32_t mask = ~std::uint32_t{0};
  std::vector<std::uint32_t> keys;

  void compact() {
    std::sort(keys.begin(), keys.end());
    for (;; mask <<= 1) {
      for (auto& key : keys) key &= mask;
      keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
      if (keys.size() <= max_levels) return;
    }
  }

  void pool(Team& team) {
    compact();
    keys.push_back(mask);
    const std::string own(reinterpret_cast<const char*>(keys.data()), keys.size() * sizeof(mask));
    keys.clear();
    team.collect(own, [&](const std::string& bytes) {
      const std::span theirs(reinterpret_cast<const std::uint32_t*>(bytes.data()), bytes.size() / sizeof(mask));
      mask &= theirs.back();
      keys.insert(keys.end(), theirs.begin(), theirs.end() - 1);
      compact();
    });
    team.broadcast(std::span(&mask, 1));
    team.broadcast_resized(keys);
  }
};

template <class Visit>
void for_each_scored_pixel(ScoreMap& map, const ReadLines& truth, const Visit& visit) {
  std::vector<std::byte> is_target;
  for (Index number = 0; number < map.pieces(); ++number) {
    const auto piece = map.piece(number);
    is_target.resize(piece.strengths.size());
    truth(piece.lines, is_target.data());
    for (std::size_t i = 0; i < is_target.size(); ++i) {
      if (!std::isnan(piece.strengths[i])) visit(ordered_key(piece.strengths[i]), is_target[i] != std::byte{0});
    }
  }
}

}  // namespace

Roc roc_of(Team& team, ScoreMap& map, const ReadLines& truth) {
  Levels levels;
  for_each_scored_pixel(map, truth, [&](std::uint32_t key, bool is_target) {
    if (is_target) levels.keys.push_back(key);
    if (levels.keys.size() > 2 * max_levels) levels.compact();
  });
  levels.pool(team);

  // For each level: the negatives between it and the one below, the negatives at it, and the positives at it.
  const auto& keys = levels.keys;
  std::vector<Index> counts(3 * keys.size() + 1);
  for_each_scored_pixel(map, truth, [&](std::uint32_t key, bool is_target) {
    const auto level = std::lower_bound(keys.begin(), keys.end(), key & levels.mask);
    const bool is_at_level = level != keys.end() && *level == (key & levels.mask);
    ++counts[3 * (level - keys.begin()) + (is_target ? 2 : is_at_level ? 1 : 0)];
  });
  team.sum(std::span(counts));

  Roc roc;
  for (std::size_t i = 0; i < counts.size(); ++i) (i % 3 == 2 ? roc.positives : roc.negatives) += counts[i];
  if (roc.positives == 0 || roc.negatives == 0) {
    roc.auc = NAN;
    return roc;
  }
  double false_alarms = 0;
  double detections = 0;
  const auto rate = [](Index count, Index all) { return static_cast<double>(count) / static_cast<double>(all); };
  const auto add_point = [&](double strength, bool is_forced) {
    if (!is_forced &&
        detections - roc.detection_rates.back() + false_alarms - roc.false_alarm_rates.back() < 1 / curve_steps)
      return;
    roc.thresholds.push_back(map.sign() * strength);
    roc.false_alarm_rates.push_back(std::min(false_alarms, 1.0));
    roc.detection_rates.push_back(std::min(detections, 1.0));
  };
  add_point(HUGE_VAL, true);
  const bool keeps_all = static_cast<double>(keys.size()) <= curve_steps;
  for (Index level = std::ssize(keys) - 1; level >= 0; --level) {
    const Index above = counts[3 * level + 3];
    false_alarms += rate(above, roc.negatives);
    if (above > 0 && keeps_all) add_point(value_of_key((keys[level] | ~levels.mask) + 1), true);
    const double tied = rate(counts[3 * level + 1], roc.negatives);
    const double found = rate(counts[3 * level + 2], roc.positives);
    roc.auc += found * (1 - false_alarms - tied / 2);
    false_alarms += tied;
    detections += found;
    add_point(value_of_key(keys[level]), keeps_all || level == 0);
  }
  false_alarms = detections = 1;
  add_point(-HUGE_VAL, true);
  return roc;
}

}  // namespace tessera::hsi
