tessera_library(annotations SOURCES annotations.cpp coco.cpp pascal_text.cpp voc.cpp PUBLIC tessera_base PRIVATE tessera_xml)
