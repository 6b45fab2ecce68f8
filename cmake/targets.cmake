add_library(tessera_options INTERFACE)
target_include_directories(tessera_options INTERFACE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
target_compile_options(tessera_options INTERFACE -Wall -Wextra -fno-math-errno -fno-semantic-interposition)
target_link_options(tessera_options INTERFACE LINKER:--as-needed)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${TESSERA_WARNINGS_AS_ERRORS})

# For code whose time goes to the libraries that it calls. JSON and CLI11 take twice as long to compile at -O3.
set(glue $<$<CONFIG:Release>:-O1>)

# tessera_library(NAME [PUBLIC target...] [PRIVATE target...]) makes the static library tessera_NAME.
# Kokkos is only ever PRIVATE, and only to targets of kernels: every file of such a target goes through nvcc.
function(tessera_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PUBLIC;PRIVATE")
  add_library(tessera_${name} STATIC)
  target_link_libraries(tessera_${name} PUBLIC tessera_options ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  if(Kokkos_ENABLE_CUDA AND "Kokkos::kokkos" IN_LIST arg_PRIVATE)
    # Kokkos's own launcher would take ccache for the compiler, and never call nvcc.
    set_target_properties(tessera_${name} PROPERTIES CXX_COMPILER_LAUNCHER "")
  endif()
endfunction()

# tessera_unit(TARGET NAME FILES file... [OPTIONS flag...] [DEFINITIONS macro...] [DEPENDS file...]) compiles the files
# as one translation unit, so that their headers are parsed and instantiated once. Their private names must differ.
# CMake's own unity builds leave out files that have options, and name the rest by absolute paths, which defeats ccache.
function(tessera_unit target name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "FILES;OPTIONS;DEFINITIONS;DEPENDS")
  set(includes "")
  foreach(file IN LISTS arg_FILES)
    file(RELATIVE_PATH file ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${file})
    string(APPEND includes "#include \"${file}\"\n")
  endforeach()
  set(unit ${CMAKE_CURRENT_BINARY_DIR}/units/${name}.cpp)
  file(CONFIGURE OUTPUT ${unit} CONTENT "@includes@" @ONLY)
  target_sources(${target} PRIVATE ${unit})
  # GCC takes an included file for a header, whose classes should not hold private types.
  list(APPEND arg_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  set_source_files_properties(${unit} PROPERTIES
    COMPILE_OPTIONS "${arg_OPTIONS}" COMPILE_DEFINITIONS "${arg_DEFINITIONS}" OBJECT_DEPENDS "${arg_DEPENDS}")
endfunction()

# tessera_join(TARGET NAME UNITS unit...) compiles units of the same options as one, which saves a third of their time.
function(tessera_join target name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "UNITS")
  if(NOT TESSERA_JOIN_UNITS)
    return()
  endif()
  foreach(member IN LISTS arg_UNITS)
    set(unit ${CMAKE_CURRENT_BINARY_DIR}/units/${member}.cpp)
    get_property(own_options SOURCE ${unit} PROPERTY COMPILE_OPTIONS)
    if(DEFINED options AND NOT own_options STREQUAL options)
      message(FATAL_ERROR "The unit ${member} has other options than those that it is joined with")
    endif()
    set(options "${own_options}")
    get_property(own_definitions SOURCE ${unit} PROPERTY COMPILE_DEFINITIONS)
    get_property(own_depends SOURCE ${unit} PROPERTY OBJECT_DEPENDS)
    list(APPEND definitions ${own_definitions})
    list(APPEND depends ${own_depends})
    file(READ ${unit} own_includes)
    string(APPEND includes "${own_includes}")
    set_source_files_properties(${unit} PROPERTIES HEADER_FILE_ONLY ON)
  endforeach()
  set(joined ${CMAKE_CURRENT_BINARY_DIR}/units/${name}.cpp)
  file(CONFIGURE OUTPUT ${joined} CONTENT "@includes@" @ONLY)
  target_sources(${target} PRIVATE ${joined})
  set_source_files_properties(${joined} PROPERTIES
    COMPILE_OPTIONS "${options}" COMPILE_DEFINITIONS "${definitions}" OBJECT_DEPENDS "${depends}")
endfunction()

# tessera_module(NAME FOR target FILES file... LIBRARIES target...) makes tessera-NAME.so, which `target` loads.
function(tessera_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FOR" "FILES;LIBRARIES")
  add_library(tessera-${name} MODULE)
  tessera_unit(tessera-${name} ${name}_module FILES ${arg_FILES})
  target_link_libraries(tessera-${name} PRIVATE tessera_options fmt::fmt ${arg_LIBRARIES})
  set_target_properties(tessera-${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  add_dependencies(${arg_FOR} tessera-${name})
  install(TARGETS tessera-${name} DESTINATION ${program_folder} COMPONENT ${name})
endfunction()

# tessera_job(NAME [ALSO name...] [TARGET target] FILES file...) compiles the files, which define `Job NAME_job()`, as one
# unit, and enters that job in the table. So it does with the jobs that they ALSO define.
function(tessera_job name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TARGET" "ALSO;FILES")
  if(NOT arg_TARGET)
    set(arg_TARGET tessera_jobs)
  endif()
  tessera_unit(${arg_TARGET} ${name} FILES ${arg_FILES} OPTIONS ${glue})
  set_property(GLOBAL APPEND PROPERTY tessera_job_names ${name} ${arg_ALSO})
endfunction()

# tessera_job_table(TARGET) gives the target all_jobs(), with the jobs entered so far.
function(tessera_job_table target)
  get_property(names GLOBAL PROPERTY tessera_job_names)
  foreach(name IN LISTS names)
    string(APPEND declarations "Job ${name}_job();\n")
    string(APPEND calls "${name}_job(), ")
  endforeach()
  configure_file(${PROJECT_SOURCE_DIR}/jobs/jobs.cpp.in units/job_table.cpp @ONLY)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/units/job_table.cpp)
  set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/units/job_table.cpp PROPERTIES COMPILE_OPTIONS "${glue}")
endfunction()
