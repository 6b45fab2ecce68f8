# The tree is relocatable: the program, its modules and any Kokkos of the checkout lie together in one folder, and
# bin/ holds a relative link.
include(GNUInstallDirs)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
set(program_folder lib/tessera)
set(manual_folder ${CMAKE_INSTALL_DATADIR}/doc/tessera)
# The folders of a site's MPI, HDF5, BLAS and Kokkos are kept, so that batch jobs need no LD_LIBRARY_PATH. CMake leaves
# out those inside the checkout.
set(CMAKE_INSTALL_RPATH $ORIGIN)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

set(link ${PROJECT_BINARY_DIR}/links/tessera)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links)
file(CREATE_LINK ../${program_folder}/tessera ${link} SYMBOLIC)
install(FILES ${link} DESTINATION bin)

cmake_path(IS_PREFIX PROJECT_SOURCE_DIR ${Kokkos_DIR} NORMALIZE kokkos_is_in_checkout)
if(kokkos_is_in_checkout)
  file(GLOB kokkos_libraries ${Kokkos_DIR}/../../libkokkos*.so.* ${Kokkos_DIR}/../../libkokkos-compat.so)
  install(FILES ${kokkos_libraries} DESTINATION ${program_folder})
  set(kokkos_notice ${Kokkos_DIR}/../../../../share/doc/libkokkos-dev/copyright)
  install(FILES ${kokkos_notice} DESTINATION ${manual_folder}/notices RENAME kokkos OPTIONAL)
endif()
# Code of these is compiled in, so their notices go along.
set(notices libcli11-dev libhowardhinnant-date-dev libhwy-dev libjs-chart.js liblinear-dev librandom123-dev
            nlohmann-json3-dev)
foreach(package IN LISTS notices)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION ${manual_folder}/notices RENAME ${package} OPTIONAL)
endforeach()

install(DIRECTORY configs slurm/profiles DESTINATION ${CMAKE_INSTALL_DATADIR}/tessera PATTERN results EXCLUDE)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md CITATION.cff LICENSE DESTINATION ${manual_folder})
install(DIRECTORY docs DESTINATION ${manual_folder} FILES_MATCHING PATTERN *.md PATTERN *.png PATTERN *.ipynb
        PATTERN *.cpp)
# These two are committed, since a CUDA build cannot run on a build node to write them. `ninja manual` renews them.
install(FILES docs/tessera.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES docs/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME tessera)
