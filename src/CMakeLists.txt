execute_process(COMMAND git describe --always --dirty WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(commit)
  set(commit +${commit})
endif()
if(EXISTS ${PROJECT_SOURCE_DIR}/.git/logs/HEAD)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/.git/logs/HEAD)
endif()
set_source_files_properties(base/version.cpp PROPERTIES COMPILE_DEFINITIONS TESSERA_VERSION="${PROJECT_VERSION}${commit}")

tessera_library(base
  SOURCES base/file.cpp base/folders.cpp base/image.cpp base/job.cpp base/json.cpp base/matrix.cpp
          base/module.cpp base/parameters.cpp base/paths.cpp base/process.cpp base/progress.cpp base/resample.cpp
          base/text.cpp base/timers.cpp base/version.cpp base/workers.cpp
  PUBLIC Threads::Threads nlohmann_json::nlohmann_json fmt::fmt
  PRIVATE PkgConfig::xxhash ${CMAKE_DL_LIBS})
target_include_directories(tessera_base SYSTEM PUBLIC ${RANDOM123_INCLUDE_DIR})

tessera_library(team
  SOURCES team/launcher.cpp team/node.cpp team/stop.cpp team/system_files.cpp team/team.cpp
  PUBLIC tessera_base
  PRIVATE MPI::MPI_CXX OpenMP::OpenMP_CXX)

tessera_library(linalg SOURCES linalg/assignment.cpp linalg/dense.cpp linalg/openblas_kernels.cpp PUBLIC tessera_base PRIVATE tessera_lapack OpenMP::OpenMP_CXX)
tessera_library(backend PUBLIC tessera_team)
tessera_library(device SOURCES engine/device.cpp PUBLIC tessera_backend PRIVATE Kokkos::kokkos)
tessera_library(engine SOURCES engine/reducer.cpp engine/tile_sink.cpp engine/tile_stream.cpp PUBLIC tessera_device)
if(Kokkos_ENABLE_CUDA)
  target_sources(tessera_linalg PRIVATE linalg/blas_cuda.cpp)
  target_link_libraries(tessera_linalg PRIVATE CUDA::cublas)
  target_sources(tessera_backend PRIVATE engine/backend_cuda.cpp)
  target_link_libraries(tessera_backend PRIVATE CUDA::cudart)
  target_sources(tessera_engine PRIVATE engine/nccl_cuda.cpp)
  target_include_directories(tessera_engine SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
  target_link_libraries(tessera_engine PRIVATE CUDA::cudart ${NCCL_LIBRARY})
else()
  target_sources(tessera_linalg PRIVATE linalg/blas_host.cpp)
  target_sources(tessera_backend PRIVATE engine/backend_host.cpp)
  target_sources(tessera_engine PRIVATE engine/nccl_host.cpp)
endif()

tessera_add_folders()
