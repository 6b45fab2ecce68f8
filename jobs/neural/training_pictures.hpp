#pragma once

#include <string>
#include <vector>

#include "base/job.hpp"
#include "engine/result.hpp"
#include "nn/picture_training.hpp"

namespace tessera {

/// The images of classify-train's classes, and then those of --unknown.
std::vector<Path> training_images(const Task& task);

/// Reads all of them on this rank, since every rank draws its views from them all. Adds /images and /skipped to the
/// file, and their fields and `classes` to the summary.
nn::PictureSet read_training_pictures(const Task& task, nn::Trainer& trainer, const nn::Session& session,
                                      engine::Result& file, Json& summary);

}  // namespace tessera
