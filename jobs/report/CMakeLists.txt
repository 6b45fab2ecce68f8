tessera_library(report
  SOURCES campaign.cpp drawn_images.cpp figures.cpp maps.cpp
  PUBLIC tessera_page
  PRIVATE tessera_campaign tessera_image_sets)
target_compile_options(tessera_report PRIVATE -O1)
