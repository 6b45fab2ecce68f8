tessera_library(targets SOURCES target_file.cpp PUBLIC tessera_base PRIVATE tessera_toml)
