#include "faces/training/cascade.hpp"

#include <numeric>

#include "faces/training/regression.hpp"
#include "linalg/dense.hpp"

namespace tessera::faces {
namespace {

constexpr int cascade_folds = 5;
constexpr Index max_dictionary_faces = 3000;

/// How far each parameter moves the mean face's points, as their mean square.
std::vector<double> parameter_weights(const ShapeModel& model) {
  constexpr float step = 0.01F;
  const auto mean = model.points({});
  std::vector<double> weights(parameter_count);
  for (int i = 0; i < parameter_count; ++i) {
    Shape shape;
    shape[i] = step;
    for (auto before = mean.begin(); const auto [x, y] : model.points(shape)) {
      weights[i] += std::pow(std::hypot(x - before->x, y - before->y) / step, 2) / point_count;
      ++before;
    }
  }
  return weights;
}

}  // namespace

Cascade::Cascade(const TrainingContext& context, const Examples& examples, Index starts_each) : context_(context) {
  constexpr Examples::Version turns[] = {Examples::original, Examples::mirror_image, Examples::blurred,
                                         Examples::original, Examples::mirror_image};
  for (int fold = 0; fold < cascade_folds; ++fold) {
    for (Index source = fold; source < examples.sources(); source += cascade_folds) {
      auto random = context.random(Draw::start, 0, source);
      for (Index i = 0; i < starts_each; ++i) {
        const auto& example = examples.all()[source * Examples::versions + turns[i % std::size(turns)]];
        examples_.push_back(&example);
        registered_.push_back(examples.start_of(example, random));
        present_.push_back(registered_.back().fit);
      }
    }
    fold_ends_.push_back(std::ssize(examples_));
  }
}

Index Cascade::bytes(Index starts) {
  constexpr Index products = bytes_of<double>(Index{cascade_folds + 5} * regressor_inputs * regressor_inputs);
  // A checkpoint holds two fits of each start, and is copied as it is written.
  return products +
         starts * (bytes_of<float>(regressor_inputs + 2 * parameter_count) + bytes_of<Face>(2) + bytes_of<Fit>(4));
}

std::vector<float> Cascade::errors(const ShapeModel& model) const {
  std::vector<float> errors;
  for (std::size_t i = 0; i < present_.size(); ++i)
    errors.push_back(static_cast<float>(fit_error(model.points(present_[i].in_frame({})), examples_[i]->face->points)));
  return errors;
}

double Cascade::error(const ShapeModel& model) const {
  const auto all = errors(model);
  return std::accumulate(all.begin(), all.end(), 0.0) / static_cast<double>(all.size());
}

void Cascade::add_dictionary(Model& model) const {
  const auto faces = thinned(registered_, max_dictionary_faces);
  const auto windows =
      Fitter(context_.engine.device(), model).windows(static_cast<int>(model.levels.size()) - 1, faces);
  auto& dictionary = model.levels.back().dictionary;
  dictionary.resize(std::size_t{point_count} * window_cells * atom_count);
  for (Index point = 0; point < point_count; ++point) {
    Matrix centred(window_cells, std::ssize(faces));
    for (Index cell = 0; cell < window_cells; ++cell) {
      const auto row = centred.row(cell);
      for (Index face = 0; face < std::ssize(faces); ++face)
        row[face] = windows[(face * point_count + point) * window_cells + cell];
      const double mean = std::reduce(row.begin(), row.end()) / static_cast<double>(row.size());
      for (double& value : row) value -= mean;
    }
    // The regressors' constants make up for the mean window, which fitting therefore need not subtract.
    const auto atoms =
        linalg::SymmetricEigen(linalg::multiply(centred, centred.transposed())).leading_vectors(atom_count);
    std::ranges::copy(atoms.transposed().values(), dictionary.begin() + point * window_cells * atom_count);
  }
}

void Cascade::add_regressor(Model& model) {
  const auto inputs =
      Fitter(context_.engine.device(), model).inputs(static_cast<int>(model.levels.size()) - 1, registered_, present_);
  std::vector<float> targets;
  for (std::size_t i = 0; i < present_.size(); ++i) {
    const auto truth = Fit{{}, examples_[i]->shape}.in_frame(present_[i].frame);
    for (int k = 0; k < parameter_count; ++k) targets.push_back(truth[k] - present_[i].shape[k]);
  }
  // A squared loss would spend the weights on the few fits that are lost; this makes it a linear one for them.
  auto weights = errors(model.shape);
  const auto mean = static_cast<float>(error(model.shape));
  for (float& weight : weights) weight = mean / std::max(weight, mean);

  // A few faces can be told apart by their shapes alone. Weights that do so throw every other face off, and further at
  // each step, so they are held back while there are not many more faces than parameters.
  const auto sources = static_cast<double>(std::ranges::max(examples_, {}, &Example::source)->source + 1);
  std::vector<double> input_penalties(regressor_inputs);
  std::fill_n(input_penalties.rbegin(), parameter_count, std::pow(parameter_count / sources, 2));

  const auto regression =
      fit_regression(context_.engine.device(),
                     {inputs, targets, weights, parameter_weights(model.shape), fold_ends_, input_penalties});
  for (auto step = regression.predictions.begin(); auto& fit : present_) {
    for (float& value : fit.shape.values) value += *step++;
  }
  auto& regressors = model.levels.back().regressors;
  regressors.insert(regressors.end(), regression.weights.begin(), regression.weights.end());
}

void Cascade::begin_level(Model& model) {
  for (std::size_t i = 0; i < present_.size(); ++i) {
    present_[i].move_to(present_[i].own_frame());
    registered_[i].fit = present_[i];
  }
  add_dictionary(model);
}

void Cascade::save(StateWriter& state) const {
  for (std::size_t i = 0; i < present_.size(); ++i) state.add(std::array{registered_[i].fit, present_[i]});
}

void Cascade::restore(StateReader& state) {
  for (std::size_t i = 0; i < present_.size(); ++i) {
    registered_[i].fit = state.take<Fit>();
    present_[i] = state.take<Fit>();
  }
}

}  // namespace tessera::faces
