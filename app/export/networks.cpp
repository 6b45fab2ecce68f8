#include "app/export/export.hpp"
#include "io/networks/export.hpp"
#include "io/networks/model_file.hpp"

namespace tessera {

std::vector<Exporter> network_exporters() {
  return {{{"falls-train"},
           {".onnx"},
           [](const Export& run) { run.files.write(run.output, io::to_onnx(io::read_lstm(run.source))); }},
          {{"falls-train"},
           {".h"},
           [](const Export& run) { run.files.write(run.output, io::to_c_header(io::read_lstm(run.source))); }},
          {{"classify-train"},
           {".onnx"},
           [](const Export& run) { run.files.write(run.output, io::to_onnx(io::read_classifier(run.source))); }},
          {{"classify-train"}, {".h"}, [](const Export& run) {
             run.files.write(run.output, io::to_c_header(io::read_classifier(run.source)));
           }}};
}

}  // namespace tessera
