#pragma once

#include "faces/training/examples.hpp"

namespace tessera::faces {

/// Perturbed starts on the training faces, which move on as the regressors are learnt. Each moves by a regressor that
/// never saw its face, so the next one learns from the errors that new faces will have.
class Cascade {
 public:
  /// `context` and `examples` must outlive the cascade.
  Cascade(const TrainingContext& context, const Examples& examples, Index starts_each);

  /// Adds the dictionary and `iterations` regressors to the model's last level, which has its experts.
  void train_level(Model& model, int iterations);

  /// The mean `fit_error` of where the starts are now.
  [[nodiscard]] double error(const ShapeModel& model) const;

  /// What training takes for so many starts.
  static Index bytes(Index starts);

 private:
  [[nodiscard]] std::vector<float> errors(const ShapeModel& model) const;
  void add_dictionary(Model& model) const;
  void add_regressor(Model& model);

  const TrainingContext& context_;
  std::vector<const Example*> examples_;  ///< of each start, by fold
  std::vector<Index> fold_ends_;
  std::vector<Face> registered_;
  std::vector<Fit> present_;
};

}  // namespace tessera::faces
