#pragma once

#include "base/file.hpp"
#include "base/schema.hpp"
#include "engine/result.hpp"
#include "nn/model.hpp"

namespace tessera::io {

Schema lstm_schema();
void add_lstm(engine::Result& result, nn::LstmModel model);
nn::LstmModel read_lstm(const Path& path);

Schema classifier_schema();
void add_classifier(engine::Result& result, nn::Classifier classifier);
nn::Classifier read_classifier(const Path& path);

}  // namespace tessera::io
