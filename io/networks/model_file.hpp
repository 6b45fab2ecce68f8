#pragma once

#include "base/file.hpp"
#include "engine/result.hpp"
#include "nn/model.hpp"

namespace tessera::io {

void add_lstm(engine::Result& file, nn::LstmModel model);
nn::LstmModel read_lstm(const Path& path);

void add_classifier(engine::Result& file, nn::Classifier classifier);
nn::Classifier read_classifier(const Path& path);

}  // namespace tessera::io
