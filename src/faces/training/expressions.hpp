#pragma once

#include "faces/expression.hpp"
#include "faces/finder.hpp"
#include "faces/training/context.hpp"

namespace tessera::faces {

struct TrainedExpressions {
  std::vector<float> weights;  ///< as in `ExpressionModel`
  double cost;
  double accuracy;  ///< cross-validated
};

/// Learns each class against the others by logistic regression, on every face and its mirror image.
class ExpressionTrainer {
 public:
  /// `model` must outlive the trainer. Refuses more `images` than the budget has room for.
  ExpressionTrainer(const TrainingContext& context, const Model& model, Index classes, Index images);

  /// Takes the image's largest face. Returns false, and takes nothing, if there is none.
  bool add(const GreyImage& image, Index label);

  [[nodiscard]] Index faces_of(Index label) const { return std::ranges::count(labels_, label); }

  /// Every class has at least two faces. No image is added after this.
  [[nodiscard]] TrainedExpressions train();

 private:
  /// Without the faces of `fold`, on features that have been centred.
  [[nodiscard]] std::vector<float> fit(double cost, int fold) const;

  TrainingContext context_;
  const Model& model_;
  Index classes_;
  engine::Lease memory_;
  Fitter fitter_;
  engine::Lease fitting_memory_;
  std::optional<Finder> finder_;
  std::vector<Index> labels_;
  std::vector<int> folds_;
  std::vector<float> features_;  ///< (face, version, feature)
};

}  // namespace tessera::faces
