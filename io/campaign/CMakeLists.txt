tessera_library(campaign_file
  SOURCES campaign_file.cpp inputs.cpp study.cpp values.cpp
  PUBLIC tessera_campaign tessera_io tessera_toml)
