find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)

tessera_library(networks
  SOURCES c_header.cpp model_file.cpp onnx.cpp
  PUBLIC tessera_io tessera_nn_model
  PRIVATE onnx_proto)
target_compile_options(tessera_networks PRIVATE -O1)
