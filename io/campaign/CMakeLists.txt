find_package(tomlplusplus REQUIRED)
tessera_library(campaign_file
  SOURCES campaign_file.cpp inputs.cpp study.cpp values.cpp ../tables/csv_writer.cpp ../toml/node.cpp
  PUBLIC tessera_campaign tessera_io
  PRIVATE tomlplusplus::tomlplusplus)
