#pragma once

#include <span>
#include <vector>

#include "nn/model.hpp"

// What a trained network needs in order to keep a given share of new images of its classes.
namespace tessera::nn {

/// For images that come class by class, whether each is held out: one run of each class, at a place that the seed
/// sets. Neighbouring files are often neighbouring views or frames, so images that were spread evenly would each have
/// a near twin in training, as new images do not. Each class needs 2 images.
std::vector<bool> choose_held_out(std::span<const Index> classes, double share, Index seed);

/// Sets the classifier's centres and precision, from its exemplars and the (image, unit) `hidden` layer of the
/// held-out images; and those images' measures, each taken with centres and a precision that it had no part in.
void calibrate(Classifier& classifier, std::span<const Index> exemplar_classes, std::span<const float> hidden,
               std::span<const Index> held_out_classes, int threads);

/// For each class, the lowest measures that keep the share `keep` of new images, if those are like the held-out ones.
std::vector<Measures> find_thresholds(const Classifier& classifier, double keep);

}  // namespace tessera::nn
