tessera_library(export
  SOURCES command.cpp findings.cpp maps.cpp networks.cpp output_files.cpp spectra.cpp tables.cpp
  PUBLIC tessera_export_formats tessera_image_sets
  PRIVATE tessera_networks)
target_compile_options(tessera_export PRIVATE -O1)
