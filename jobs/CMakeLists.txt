tessera_library(job_support
  SOURCES image_stream.cpp named_files.cpp skipped_items.cpp summary_fields.cpp
  PUBLIC tessera_device tessera_image_sets)
target_compile_options(tessera_job_support PRIVATE -O1)
tessera_library(jobs SOURCES jobs.cpp PUBLIC tessera_images tessera_io)

# tessera_jobs(NAME JOBS job... SOURCES file... LIBRARIES target...) builds jobs into the program. The sources define
# `Job <job>_job()` for each.
function(tessera_jobs name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "JOBS;SOURCES;LIBRARIES")
  tessera_library(${name}_jobs SOURCES ${arg_SOURCES} PUBLIC tessera_job_support ${arg_LIBRARIES})
  target_link_libraries(tessera_jobs PRIVATE tessera_${name}_jobs)
  set_property(GLOBAL APPEND PROPERTY tessera_job_names ${arg_JOBS})
endfunction()

tessera_add_folders()

get_property(names GLOBAL PROPERTY tessera_job_names)
list(TRANSFORM names REPLACE "^.+$" "TESSERA_JOB(\\0_job)\n")
list(JOIN names "" job_list)
file(CONFIGURE OUTPUT job_list.inc CONTENT "@job_list@" @ONLY)
target_include_directories(tessera_jobs PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_executable(tessera main.cpp)
target_link_libraries(tessera PRIVATE tessera_commands)
install(TARGETS tessera DESTINATION ${program_folder})
