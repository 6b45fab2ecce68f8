tessera_library(xml SOURCES document.cpp PUBLIC tessera_base pugixml::pugixml)
