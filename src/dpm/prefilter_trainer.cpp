#include "dpm/prefilter_trainer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "dpm/detections.hpp"
#include "learn/average_precision.hpp"
#include "learn/linear.hpp"
#include "linalg/dense.hpp"

namespace tessera::dpm {
namespace {

/// A cell's features are so correlated that these many principal components hold what the guesses miss.
constexpr int cell_components = 16;
constexpr int prior_slots = std::tuple_size_v<ScalePrior>;
/// Features that are scaled up are regularised less.
constexpr float guess_gain = 2;

const Filter& filter_of(const Model& model, const Term& term) {
  return model.filters[*model.symbols[term.symbol].filter];
}

void add_scaled(std::span<float> sum, std::span<const float> values, float factor) {
  for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += factor * values[i];
}

/// A component's parts at the root's resolution, each spread evenly over the places within `radius` of its anchor.
Filter flattened_parts(const Model& model, const Rule& rule, int radius) {
  Filter flat{rule.window, std::vector<float>(std::size_t{cell_features} * rule.window.cells())};
  const int side = 2 * radius + 1;
  for (const auto& term : std::span(rule.terms).subspan(1)) {
    const auto& [size, weights] = filter_of(model, term);
    for (int place = 0; place < side * side; ++place) {
      for (int cell = 0; cell < size.cells(); ++cell) {
        const int y = (term.anchor.y + cell / size.columns + place / side - radius) >> term.anchor.octaves;
        const int x = (term.anchor.x + cell % size.columns + place % side - radius) >> term.anchor.octaves;
        if (y < 0 || x < 0 || y >= flat.size.rows || x >= flat.size.columns) continue;
        add_scaled(std::span(flat.weights).subspan((y * flat.size.columns + x) * cell_features, cell_features),
                   std::span(weights).subspan(cell * cell_features), 1.0F / static_cast<float>(side * side));
      }
    }
  }
  return flat;
}

/// The leading principal directions of the windows' cells, as (feature, component).
std::vector<float> cell_basis(std::span<const Filter> windows) {
  constexpr Index max_windows = 500;
  Matrix products(cell_features, cell_features);
  std::array<double, cell_features> sums{};
  double cells = 0;
  for (Index i = 0; i < std::ssize(windows); i += divide_up(std::ssize(windows), max_windows)) {
    const auto& features = windows[i].weights;
    for (auto cell = features.begin(); cell != features.end(); cell += cell_features, ++cells) {
      for (int k = 0; k < cell_features; ++k) {
        sums[k] += cell[k];
        for (int l = 0; l < cell_features; ++l) products(k, l) += cell[k] * cell[l];
      }
    }
  }
  for (int k = 0; k < cell_features; ++k) {
    for (int l = 0; l < cell_features; ++l) products(k, l) = (products(k, l) - sums[k] * sums[l] / cells) / cells;
  }
  const linalg::SymmetricEigen eigen(products);
  const auto directions = eigen.leading_vectors(cell_components);
  constexpr double damped_variance = 0.01;
  std::vector<float> basis;
  for (int k = 0; k < cell_features; ++k) {
    for (int i = 0; i < cell_components; ++i) {
      // The strongest, which tell padding and flat cells from the rest, are damped: they would slow the solver down.
      const double damping = 1 / std::sqrt(1 + std::max(0.0, eigen.values()[i]) / damped_variance);
      basis.push_back(static_cast<float>(directions(i, k) * damping));
    }
  }
  return basis;
}

/// Moves `count` of the first `among` candidates, by lot, into `examples`.
void draw(std::vector<Candidate>& pool, Index among, Index count, std::uint32_t key, std::vector<Example>& examples) {
  const auto first = std::span(pool).first(std::min(std::ssize(pool), std::max(among, count)));
  std::ranges::stable_sort(first, {},
                           [&](const Candidate& own) { return position_hash(key, own.component, own.position); });
  const auto drawn = first.first(std::min(count, std::ssize(first)));
  for (const auto& candidate : drawn) examples.push_back({candidate, candidate.score});
  pool.erase(pool.begin(), pool.begin() + std::ssize(drawn));
}

}  // namespace

PrefilterTrainer::PrefilterTrainer(const Model& model, int index) : model_(model), index_(index) {
  for (int component = 0; const auto& rule : model.components()) {
    const auto& root = filter_of(model, rule.terms.front());
    auto start = flattened_parts(model, rule, 1);
    auto view = std::ranges::find_if(
        views_, [&](const View& other) { return other.mirror < 0 && mirrored(other.guesses.front()) == root; });
    view_of_component_.push_back(static_cast<int>(view - views_.begin()));
    if (view != views_.end()) {
      view->mirror = component;
    } else {
      views_.push_back({.component = component,
                        .guesses = {root, flattened_parts(model, rule, 0), start, flattened_parts(model, rule, 2)}});
    }
    add_scaled(start.weights, root.weights, 1);
    prefilter_.components.push_back({std::move(start), rule.constant});
    ++component;
  }
}

Index PrefilterTrainer::examples() const {
  Index count = 0;
  for (const auto& view : views_) count += std::ssize(view.targets);
  return count;
}

Index PrefilterTrainer::example_bytes(Index examples) const {
  Index bytes = 0;
  for (const auto& view : views_) bytes += bytes_of<float>(examples * std::ssize(view.guesses.front().weights));
  return bytes;
}

Index PrefilterTrainer::fitting_bytes(Index examples) const {
  Index features = 0;
  for (const auto& view : views_)
    features = std::max(features, Index{view.guesses.front().size.cells()} * cell_components);
  return bytes_of<float>(examples * features) + learn::linear_training_bytes(examples, features);
}

std::vector<Example> PrefilterTrainer::choose(const Scan& scan, const Sampling& sampling,
                                              std::span<const learn::TrueObject> objects, Index quota) const {
  std::vector<std::vector<Candidate>> pools(views_.size());
  for (const auto& candidate : scan.candidates) {
    if (candidate.model != index_ || candidate.score <= min_score) continue;
    pools[view_of_component_[candidate.component]].push_back(candidate);
  }
  std::vector<Example> examples;
  for (auto& pool : pools) {
    std::ranges::sort(pool, {},
                      [](const Candidate& own) { return std::tuple(-own.score, own.position, own.component); });
    for (const auto& object : objects) {
      const auto best = std::ranges::find_if(pool, [&](const Candidate& own) {
        return learn::intersection_over_union(window_box(model_, own).clipped(scan.size), object.box) >=
               learn::min_overlap;
      });
      if (object.difficult || best == pool.end()) continue;
      // A true object should outrank a false one that the full model likes as much.
      constexpr float bonus = 0.5F;
      examples.push_back({*best, best->score + bonus});
      pool.erase(best);
    }

    const Index best_count = 2 * quota / 5;
    const Index hard_count = best_count;
    // The very best are mostly neighbours, so the lot is drawn among more.
    draw(pool, 4 * best_count, best_count, sampling.key + 1, examples);
    std::erase_if(pool, [&](const Candidate& own) { return !sampling.draws(own.component, own.position); });
    draw(pool, std::ssize(pool), quota - best_count - hard_count, sampling.key + 2, examples);
    // Hard negatives: of those that the full model rejects, the share that pruning is meant to leave.
    std::erase_if(pool, [&](const Candidate& own) { return own.score > model_.threshold; });
    std::ranges::stable_sort(pool, std::greater(), &Candidate::prefilter_score);
    draw(pool, std::ssize(pool) / 20, hard_count, sampling.key + 3, examples);
  }
  return examples;
}

void PrefilterTrainer::add(const Example& example, Filter window) {
  const auto& candidate = example.candidate;
  auto& view = views_[view_of_component_[candidate.component]];
  view.windows.push_back(candidate.component == view.mirror ? mirrored(window) : std::move(window));
  view.prior_slots.push_back(std::min(candidate.position.level / model_.interval, prior_slots - 1));
  view.targets.push_back(example.target);
}

void PrefilterTrainer::fit(int index, double cost) {
  const auto& view = views_[index];
  if (view.targets.empty()) return;
  const auto basis = cell_basis(view.windows);
  const int cells = view.guesses.front().size.cells();
  const Index first_guess = Index{cells} * cell_components;
  const Index first_slot = first_guess + std::ssize(view.guesses);
  const Index features = first_slot + prior_slots;

  std::vector<float> rows(view.targets.size() * features);
  for (std::size_t example = 0; example < view.targets.size(); ++example) {
    const auto row = std::span(rows).subspan(example * features, features);
    const auto& window = view.windows[example].weights;
    for (std::size_t i = 0; i < window.size(); ++i) {
      add_scaled(row.subspan(i / cell_features * cell_components, cell_components),
                 std::span(basis).subspan(i % cell_features * cell_components), window[i]);
    }
    for (Index i = first_guess; const auto& guess : view.guesses) {
      row[i++] = guess_gain * std::transform_reduce(window.begin(), window.end(), guess.weights.begin(), 0.0F);
    }
    row[first_slot + view.prior_slots[example]] = 1;
  }
  const auto [weights, bias] =
      learn::train_linear(rows, view.targets, {.loss = learn::Loss::squared_error, .cost = cost, .tolerance = 0.003});

  auto& [filter, constant] = prefilter_.components[view.component];
  for (std::size_t i = 0; i < filter.weights.size(); ++i) {
    const float* own = &weights[i / cell_features * cell_components];
    filter.weights[i] =
        std::inner_product(own, own + cell_components, &basis[i % cell_features * cell_components], 0.0F);
  }
  for (Index i = first_guess; const auto& guess : view.guesses)
    add_scaled(filter.weights, guess.weights, guess_gain * weights[i++]);
  for (int slot = 0; slot < prior_slots; ++slot) constant[slot] = bias + weights[first_slot + slot];
  if (view.mirror >= 0) prefilter_.components[view.mirror] = {mirrored(filter), constant};
}

}  // namespace tessera::dpm
