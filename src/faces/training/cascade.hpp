#pragma once

#include "base/state_bytes.hpp"
#include "faces/training/examples.hpp"

namespace tessera::faces {

/// Perturbed starts on the training faces, which move on as the regressors are learnt. Each moves by a regressor that
/// never saw its face, so the next one learns from the errors that new faces will have.
class Cascade {
 public:
  /// `context` and `examples` must outlive the cascade.
  Cascade(const TrainingContext& context, const Examples& examples, Index starts_each);

  /// Registers the starts anew, and adds the dictionary to the model's last level, which has its experts.
  void begin_level(Model& model);
  void add_regressor(Model& model);

  /// Where the starts are.
  void save(StateWriter& state) const;
  void restore(StateReader& state);

  /// The mean `fit_error` of where the starts are now.
  [[nodiscard]] double error(const ShapeModel& model) const;

  /// What training takes for so many starts.
  static Index bytes(Index starts);

 private:
  [[nodiscard]] std::vector<float> errors(const ShapeModel& model) const;
  void add_dictionary(Model& model) const;

  const TrainingContext& context_;
  std::vector<const Example*> examples_;  ///< of each start, by fold
  std::vector<Index> fold_ends_;
  std::vector<Face> registered_;
  std::vector<Fit> present_;
};

}  // namespace tessera::faces
