# The package is assembled in python/tessera of the build folder, from which it can be imported.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind 3 CONFIG REQUIRED)
set(package ${CMAKE_CURRENT_BINARY_DIR}/tessera)

nanobind_add_module(tessera_python NB_DOMAIN tessera NB_SUPPRESS_WARNINGS NOMINSIZE NOSTRIP PROTECT_STACK)
tessera_unit(tessera_python native OPTIONS ${glue}
  FILES native/exchange.cpp native/files.cpp native/module.cpp native/session.cpp native/streams.cpp
        native/tables.cpp)
target_link_libraries(tessera_python PRIVATE tessera_app OpenMP::OpenMP_CXX)
set_target_properties(tessera_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
# nanobind's own sources are not ours to lint, or to hold to our warnings.
set_target_properties(nanobind-static-ps PROPERTIES EXPORT_COMPILE_COMMANDS OFF COMPILE_WARNING_AS_ERROR OFF)
# Other libraries in the process can neither see nor replace what is linked in.
target_link_options(tessera_python PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
target_link_options(tessera_python PRIVATE LINKER:--wrap=stdout,--wrap=stderr)

# A shared OpenBLAS would be whichever NumPy had loaded under that name, with its threads and its choice of kernels.
find_library(TESSERA_OPENBLAS_ARCHIVE libopenblas.a PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/openblas-openmp NO_DEFAULT_PATH)
if(TESSERA_OPENBLAS_ARCHIVE AND LAPACK_LIBRARIES STREQUAL TESSERA_OPENBLAS_OPENMP)
  set(is_python $<STREQUAL:$<TARGET_PROPERTY:NAME>,tessera_python>)
  set_property(TARGET tessera_lapack PROPERTY INTERFACE_LINK_LIBRARIES
    $<IF:${is_python},${TESSERA_OPENBLAS_ARCHIVE},${LAPACK_LIBRARIES}> $<${is_python}:-l:libgfortran.so.5>)
  target_compile_definitions(tessera_python PRIVATE TESSERA_HAS_OWN_OPENBLAS)
  # A weak reference takes nothing from an archive.
  target_link_options(tessera_python PRIVATE LINKER:--undefined=openblas_get_corename)
endif()

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tessera tessera/*.py tessera/*.pyi tessera/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(file IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/tessera/${file} ${package}/${file} SYMBOLIC)
  install(FILES tessera/${file} DESTINATION tessera COMPONENT python EXCLUDE_FROM_ALL)
endforeach()

# The job table is read from the module, which in a CUDA build loads only with a driver. A build node has the stub.
if(backend STREQUAL cuda)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/driver)
  file(CREATE_LINK ${CUDA_cuda_driver_LIBRARY} ${CMAKE_CURRENT_BINARY_DIR}/driver/libcuda.so.1 SYMBOLIC)
  set(with_driver ${CMAKE_COMMAND} -E env --modify LD_LIBRARY_PATH=path_list_append:${CMAKE_CURRENT_BINARY_DIR}/driver)
endif()
set(generated ${package}/_api.py ${package}/_api.pyi)
add_custom_command(OUTPUT ${generated}
  COMMAND ${with_driver} ${Python_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/generate.py ${package}
  DEPENDS tessera_python generate.py tessera/_keywords.py
  COMMENT "Writing the Python functions and their stubs")
add_custom_target(python-package ALL DEPENDS ${generated} tessera)

# The program and its modules lie beside the extension, as does a Kokkos of the checkout.
file(CREATE_LINK ../../tessera ${package}/tessera SYMBOLIC)
install(TARGETS tessera_python tessera DESTINATION tessera COMPONENT python EXCLUDE_FROM_ALL)
install(FILES ${generated} DESTINATION tessera COMPONENT python EXCLUDE_FROM_ALL)
install(FILES ${kokkos_libraries} DESTINATION tessera COMPONENT python-kokkos EXCLUDE_FROM_ALL)
foreach(module gdal video mcu)
  if(TARGET tessera-${module})
    file(CREATE_LINK ../../tessera-${module}.so ${package}/tessera-${module}.so SYMBOLIC)
    install(TARGETS tessera-${module} DESTINATION tessera COMPONENT python-${module} EXCLUDE_FROM_ALL)
  endif()
endforeach()
foreach(notice IN LISTS notices ITEMS libopenblas-openmp-dev)
  install(FILES /usr/share/doc/${notice}/copyright DESTINATION tessera/notices RENAME ${notice}
          COMPONENT python EXCLUDE_FROM_ALL OPTIONAL)
endforeach()
install(FILES ${kokkos_notice} DESTINATION tessera/notices RENAME kokkos COMPONENT python EXCLUDE_FROM_ALL OPTIONAL)
file(GLOB nanobind_notice ${NB_DIR}/../nanobind-*.dist-info/licenses/LICENSE)
install(FILES ${nanobind_notice} DESTINATION tessera/notices RENAME nanobind COMPONENT python EXCLUDE_FROM_ALL)
if(NOT SKBUILD)
  set(SKBUILD_SCRIPTS_DIR scripts)
endif()
install(PROGRAMS command.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME tessera COMPONENT python EXCLUDE_FROM_ALL)
