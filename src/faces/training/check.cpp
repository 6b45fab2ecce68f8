#include "faces/training/check.hpp"

#include "base/error.hpp"
#include "faces/finder.hpp"
#include "faces/training/detector.hpp"
#include "learn/linear.hpp"

namespace tessera::faces {

std::vector<float> train_check(const TrainingContext& context, const Model& model, const Examples& examples,
                               std::span<const GreyImage> backgrounds) {
  constexpr double good_error = 0.12;
  constexpr double lost_error = 0.25;
  constexpr Index max_examples = 6000;
  constexpr Index max_sceneries = 2000;
  Fitter fitter(context.engine.device(), model);
  std::vector<float> rows;
  std::vector<double> targets;
  const auto add = [&](const FittedFace& face, bool is_good) {
    std::ranges::copy(evidence_of(face), std::back_inserter(rows));
    targets.push_back(is_good ? 1 : -1);
  };

  const auto chosen = thinned(examples.all(), max_examples);
  std::vector<Face> starts;
  for (const auto& example : chosen) {
    auto random = context.random(Draw::check, 0, std::ssize(starts));
    starts.push_back(examples.start_of(example, random));
    starts.push_back(
        {&example.face->image, registered(shaken(shape_in(box_of(example.face->points)), random, 0.4, 0.4, 0.2))});
  }
  for (Index i = 0; const auto& face : fitter.fit(starts, Method::drmf)) {
    const double error = fit_error(face.points, chosen[i++ / 2].face->points);
    if (error < good_error || error > lost_error) add(face, error < good_error);
  }

  Finder finder(context.engine, model, fitter, {});
  const auto add_false_finds = [&](const GreyImage& image, Index max_finds) {
    starts.clear();
    for (const auto& box : finder.propose(image)) starts.push_back({&image, registered(shape_in(box))});
    starts.resize(std::min(std::ssize(starts), max_finds));
    const auto first = fitter.fit(starts, Method::drmf);
    for (std::size_t i = 0; i < first.size(); ++i) starts[i].fit = registered(first[i].shape);
    for (const auto& face : fitter.fit(starts, Method::drmf)) add(face, false);
  };
  const Index sceneries = std::min(examples.sources(), max_sceneries);
  for (Index i = 0; i < sceneries; ++i)
    add_false_finds(scenery_of(*examples.all()[i * examples.sources() / sceneries * Examples::versions].face, i).image,
                    4);
  for (const auto& image : backgrounds) add_false_finds(image, 16);

  if (std::ranges::count(targets, 1) == 0 || std::ranges::count(targets, -1) == 0)
    throw InputError("the model does not fit its own training faces; do the points belong to these images?");
  auto [weights, constant] =
      learn::train_linear(rows, targets, {.loss = learn::Loss::logistic, .cost = 0.3, .tolerance = 1e-3});
  weights.push_back(constant);
  return weights;
}

}  // namespace tessera::faces
