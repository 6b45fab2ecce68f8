tessera_library(cores SOURCES core_file.cpp PUBLIC tessera_ipu PRIVATE tessera_toml)
