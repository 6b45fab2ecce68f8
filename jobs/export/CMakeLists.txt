tessera_library(export
  SOURCES command.cpp networks.cpp output_files.cpp
  PUBLIC tessera_io
  PRIVATE tessera_networks)
target_compile_options(tessera_export PRIVATE -O1)
