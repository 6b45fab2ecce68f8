add_executable(tessera-repeat repeat.cpp)
add_executable(tessera-stereo-bench stereo/match.cpp)
foreach(driver tessera-repeat tessera-stereo-bench)
  target_link_libraries(${driver} PRIVATE tessera_process)
  target_compile_options(${driver} PRIVATE ${glue})
endforeach()

# The programs that the benchmarks' scripts run. A peer is built only where its library is installed.
add_custom_target(benchmarks DEPENDS tessera-repeat tessera-stereo-bench)

find_path(OPENCV_DPM_INCLUDE_DIR opencv2/dpm.hpp PATH_SUFFIXES opencv4)
find_library(OPENCV_DPM_LIBRARY opencv_dpm)
find_library(OPENCV_CORE_LIBRARY opencv_core)
if(OPENCV_DPM_INCLUDE_DIR AND OPENCV_DPM_LIBRARY AND OPENCV_CORE_LIBRARY)
  add_executable(opencv-dpm EXCLUDE_FROM_ALL detect/opencv_dpm.cpp)
  target_include_directories(opencv-dpm SYSTEM PRIVATE ${OPENCV_DPM_INCLUDE_DIR})
  target_link_libraries(opencv-dpm PRIVATE tessera_io ${OPENCV_DPM_LIBRARY} ${OPENCV_CORE_LIBRARY})
  add_dependencies(benchmarks opencv-dpm)
endif()

find_path(DLIB_INCLUDE_DIR dlib/image_processing/shape_predictor.h)
find_library(DLIB_LIBRARY dlib)
if(DLIB_INCLUDE_DIR AND DLIB_LIBRARY)
  add_executable(dlib-shapes EXCLUDE_FROM_ALL landmarks/dlib_shapes.cpp)
  target_include_directories(dlib-shapes SYSTEM PRIVATE ${DLIB_INCLUDE_DIR})
  # Its predictor is all in headers, so it gets this machine's vectors.
  target_compile_options(dlib-shapes PRIVATE -march=native)
  target_link_libraries(dlib-shapes PRIVATE tessera_io tessera_lapack OpenMP::OpenMP_CXX ${DLIB_LIBRARY})
  add_dependencies(benchmarks dlib-shapes)
endif()

add_executable(tessera-inference-bench inference.cpp)
target_link_libraries(tessera-inference-bench PRIVATE tessera_process)
target_compile_options(tessera-inference-bench PRIVATE ${glue})
add_dependencies(benchmarks tessera-inference-bench)

add_library(region-timer MODULE region_timer.cpp)
set_target_properties(region-timer PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
add_dependencies(benchmarks region-timer)
