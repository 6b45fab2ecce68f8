find_file(TESSERA_CHART_JS NAMES chart.umd.min.js chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)

tessera_library(page SOURCES page.cpp PUBLIC tessera_export_formats PRIVATE PkgConfig::yaml)
target_compile_options(tessera_page PRIVATE -O1)
target_compile_definitions(tessera_page PRIVATE TESSERA_CHART_JS="${TESSERA_CHART_JS}" TESSERA_PAGE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
set_property(SOURCE page.cpp PROPERTY OBJECT_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/page.js ${CMAKE_CURRENT_SOURCE_DIR}/page.css)
