#pragma once

#include "base/file.hpp"
#include "nn/model.hpp"

namespace tessera::io {

class ResultFile;

void add_lstm(ResultFile& file, nn::LstmModel model);
nn::LstmModel read_lstm(const Path& path);

void add_classifier(ResultFile& file, nn::Classifier classifier);
nn::Classifier read_classifier(const Path& path);

}  // namespace tessera::io
