#pragma once

#include <functional>

#include "hsi/products/background.hpp"
#include "jobs/cube_job.hpp"
#include "jobs/regions.hpp"
#include "jobs/unmix/stored_moments.hpp"

// What transform, anomalies and targets share: a cube, and the mean and covariance that it is held against.
namespace tessera {

struct ProductOptions {
  CubeOptions cube;
  Path background;

  /// Of `background` alone; a job lists the cube's after its own.
  void declare_background(Fields& fields);
  /// For `files_read`.
  [[nodiscard]] std::vector<Path> files(const Task& task, std::vector<std::string> others) const;
};

class ProductTask : public CubeTask {
 public:
  /// One pass over the cube, which adds the product's maps. It may drop bands from the background.
  using Pass = std::function<void(hsi::Background&)>;

  /// Refuses a background that does not suit the cube.
  ProductTask(Run& run, const ProductOptions& options);

  /// Measures the cube and runs `pass`. With a given background there is only `pass`, during which the cube is
  /// screened; if that finds faults, the result starts over and `pass` runs again. For a pass that
  /// `inverts_covariance`, a background of too few pixels is refused.
  void make(const hsi::ScreenSettings& screening, bool inverts_covariance, const Pass& pass);

  /// /band and its wavelengths, once the pass has dropped what it will.
  void add_bands_of(const hsi::Background& background);

  [[nodiscard]] bool has_given_background() const { return given_.has_value(); }
  /// Whose bands the background's are: the cube, unless it is resampled.
  [[nodiscard]] const Cube& grid() const { return is_resampled_ ? given_->grid : cube(); }
  /// For `Regions`.
  [[nodiscard]] ScoredCube scored() const;

  /// The cube's summary, with the bands that the background was left with.
  Json summary();

 private:
  [[nodiscard]] hsi::Background given_on(const std::vector<Index>& bands) const;
  void refuse_few_pixels(const hsi::Moments& moments) const;

  Run& run_;
  const ProductOptions& options_;
  std::optional<SceneMoments> given_;
  std::optional<Matrix> given_noise_;
  bool is_resampled_ = false;
  hsi::Background used_;
  std::optional<Index> spared_;
};

/// Those of `ProductTask::summary`, and `more`.
std::vector<std::string> product_figures(std::vector<std::string> more);

/// `ProductTask::summary` in a few lines.
std::string describe_product(const Json& summary);

}  // namespace tessera
