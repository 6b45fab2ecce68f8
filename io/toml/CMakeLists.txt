tessera_library(toml SOURCES node.cpp PUBLIC tessera_base PRIVATE tomlplusplus::tomlplusplus)
