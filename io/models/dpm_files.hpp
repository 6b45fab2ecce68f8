#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "dpm/model.hpp"

namespace tessera::io {

/// The files behind MODEL...: files, the models of folders, and the matches of patterns, each once.
std::vector<Path> dpm_model_files(std::span<const std::string> arguments);

/// Release 5's .mat file, OpenCV's XML or a result of detect-train, checked and with its deformations inlined. It is
/// named by its class.
dpm::Model read_dpm_model(const Path& path);

/// Writes a model that detect-train made as release 5's .mat file.
void write_release5_model(const Path& path, const dpm::Model& model);

/// Models of the same class are named by file stem; if that is shared too, by folder and stem.
void name_apart(std::span<dpm::Model> models, std::span<const Path> files);

namespace detail {
constexpr Index max_model_bytes = 256 * mebibyte;
dpm::Model read_release5_model(const Path& path);
dpm::Model read_opencv_model(const Path& path);
dpm::Model read_trained_model(const Path& path);
}  // namespace detail

}  // namespace tessera::io
