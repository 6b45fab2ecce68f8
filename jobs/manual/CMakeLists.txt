tessera_library(manual SOURCES completion.cpp man_page.cpp manual.cpp reference.cpp
                PUBLIC tessera_commands PRIVATE tessera_campaign)
target_compile_options(tessera_manual PRIVATE -O0)

add_executable(tessera-manual EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(tessera-manual PRIVATE tessera_manual)
add_custom_target(manual COMMAND tessera-manual ${PROJECT_SOURCE_DIR}/docs COMMENT "Writing the generated files of docs/")
