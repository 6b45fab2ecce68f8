tessera_library(export_formats SOURCES maps.cpp pictures.cpp stored_table.cpp PUBLIC tessera_io PRIVATE PNG::PNG)
target_compile_options(tessera_export_formats PRIVATE -O1)
