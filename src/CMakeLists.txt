execute_process(COMMAND git describe --always --dirty WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(commit)
  set(commit +${commit})
endif()
if(EXISTS ${PROJECT_SOURCE_DIR}/.git/logs/HEAD)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/.git/logs/HEAD)
endif()

tessera_library(base
  PUBLIC Threads::Threads nlohmann_json::nlohmann_json fmt::fmt
  PRIVATE PkgConfig::xxhash MPI::MPI_CXX OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
target_include_directories(tessera_base SYSTEM PUBLIC ${RANDOM123_INCLUDE_DIR})
tessera_unit(tessera_base version FILES base/version.cpp DEFINITIONS TESSERA_VERSION="${PROJECT_VERSION}${commit}")
tessera_unit(tessera_base base
  FILES base/file.cpp base/folders.cpp base/image.cpp base/matrix.cpp base/memory_files.cpp base/module.cpp base/paths.cpp base/process.cpp
        base/progress.cpp base/pulse.cpp base/resample.cpp base/text.cpp base/timers.cpp base/wording.cpp base/workers.cpp)
tessera_unit(tessera_base parameters FILES base/job.cpp base/json.cpp base/options.cpp base/parameters.cpp base/toml_node.cpp base/utf8.cpp OPTIONS ${glue})
tessera_unit(tessera_base team OPTIONS ${glue}
  FILES team/launcher.cpp team/node.cpp team/shared_folder.cpp team/system_files.cpp
        team/team.cpp)

tessera_library(campaign PUBLIC tessera_core PRIVATE PkgConfig::xxhash)
tessera_unit(tessera_campaign campaign OPTIONS ${glue}
  FILES campaign/allowance.cpp campaign/backlog.cpp campaign/claims.cpp campaign/corrections.cpp campaign/glob.cpp
        campaign/hash.cpp campaign/identity.cpp campaign/journal.cpp campaign/model.cpp campaign/own_files.cpp
        campaign/presence.cpp campaign/queue.cpp campaign/scaling.cpp campaign/select.cpp campaign/store.cpp
        campaign/survey.cpp campaign/tasks.cpp campaign/watchdog.cpp campaign/worker.cpp)
tessera_unit(tessera_campaign definition OPTIONS ${glue}
  FILES campaign/definition.cpp campaign/sources.cpp campaign/study.cpp campaign/sweep.cpp)

# The files of one vendor. Only this library and the two that link Kokkos differ between the CPU and CUDA builds.
tessera_library(backend PUBLIC tessera_base PRIVATE tessera_lapack OpenMP::OpenMP_CXX)
tessera_unit(tessera_backend openblas FILES linalg/openblas_kernels.cpp)
if(Kokkos_ENABLE_CUDA)
  tessera_unit(tessera_backend backend FILES engine/backend_cuda.cpp engine/gpu_share.cpp engine/nccl_cuda.cpp linalg/blas_cuda.cpp)
  target_include_directories(tessera_backend SYSTEM PRIVATE ${NCCL_INCLUDE_DIR}
    $<TARGET_PROPERTY:CUDA::cublas,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(tessera_backend PRIVATE CUDA::cudart ${NCCL_LIBRARY} ${CMAKE_DL_LIBS})
  # cuBLAS is loaded on first use, by the run path. NVIDIA's HPC SDK keeps it apart from the runtime.
  cmake_path(GET CUDA_cublas_LIBRARY PARENT_PATH cublas_folder)
  target_link_directories(tessera_backend INTERFACE ${cublas_folder})
else()
  tessera_unit(tessera_backend backend FILES engine/backend_host.cpp engine/gpu_share.cpp engine/nccl_host.cpp linalg/blas_host.cpp)
endif()

tessera_library(device PUBLIC tessera_backend PRIVATE Kokkos::kokkos)
tessera_unit(tessera_device device FILES engine/device.cpp)

# Highway includes each of these files again for each instruction set, so they are compiled one by one.
tessera_library(simd PUBLIC PkgConfig::highway PRIVATE tessera_device OpenMP::OpenMP_CXX)
# AVX3_DL counts the bits of 64 bytes, and multiplies and adds 16-bit pairs, in one instruction.
set(wants_avx3_dl
  hsi/kernels/integer_gram_simd.cpp
  stereo/kernels/census_simd.cpp stereo/kernels/confidence_simd.cpp stereo/kernels/median_simd.cpp
  stereo/kernels/claims_simd.cpp stereo/kernels/runs_simd.cpp stereo/kernels/sgm_simd.cpp)
# These need several lanes. With GCC 12, Highway's fallback has one, for fear of a fault in alias analysis.
set(needs_lanes
  dpm/kernels/features_simd.cpp dpm/kernels/responses_simd.cpp dpm/kernels/rules_simd.cpp faces/kernels/stages_simd.cpp)
target_sources(tessera_simd PRIVATE ${wants_avx3_dl} ${needs_lanes}
  hsi/cover/mesma_simd.cpp
  hsi/kernels/extremes_simd.cpp hsi/kernels/solve_simd.cpp hsi/kernels/stored_product_simd.cpp hsi/kernels/widen_simd.cpp
  hsi/products/kernels/project_simd.cpp hsi/products/kernels/rings_simd.cpp
  nn/kernels/convolution_simd.cpp nn/kernels/recurrent_simd.cpp nn/kernels/winograd_simd.cpp)
set_property(SOURCE ${wants_avx3_dl} APPEND PROPERTY COMPILE_DEFINITIONS HWY_WANT_AVX3_DL)
set_property(SOURCE ${wants_avx3_dl} ${needs_lanes} APPEND PROPERTY COMPILE_DEFINITIONS HWY_BROKEN_EMU128=0)
set_property(SOURCE ${needs_lanes} APPEND PROPERTY COMPILE_OPTIONS -fno-strict-aliasing)
# The last bit of a shrunk pixel decides between orientations; see dpm/kernels/features.hpp.
set_property(SOURCE dpm/kernels/features_simd.cpp APPEND PROPERTY COMPILE_OPTIONS -ffp-contract=off)
target_compile_options(tessera_simd PRIVATE -fno-trapping-math)
# Vectors of no fixed size cannot be class members, and the oldest targets only cost build time.
target_compile_definitions(tessera_simd PUBLIC
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")

tessera_library(kernels PUBLIC tessera_device PRIVATE tessera_simd Kokkos::kokkos)
if(TESSERA_BOUNDS_CHECKS)
  target_compile_definitions(tessera_kernels PRIVATE KOKKOS_ENABLE_DEBUG_BOUNDS_CHECK)
  # GCC finds fault with the constructor of a checked view.
  target_compile_options(tessera_kernels PRIVATE -Wno-maybe-uninitialized)
endif()
tessera_unit(tessera_kernels cover_kernels FILES hsi/cover/draw_kernels.cpp hsi/cover/mesma_kernel.cpp)
tessera_unit(tessera_kernels dpm_kernels OPTIONS -ffp-contract=off
  FILES dpm/kernels/features.cpp dpm/kernels/responses.cpp dpm/kernels/rules.cpp)
tessera_unit(tessera_kernels faces_kernels FILES faces/kernels/stages.cpp)
tessera_unit(tessera_kernels plumes_kernels FILES hsi/plumes/kernels.cpp OPTIONS -fno-trapping-math)
tessera_unit(tessera_kernels hsi_kernels
  FILES hsi/kernels/extremes.cpp hsi/kernels/integer_gram.cpp hsi/kernels/line_sums.cpp hsi/kernels/purity.cpp
        hsi/kernels/resident_scan.cpp hsi/kernels/solve.cpp hsi/kernels/stored_product.cpp hsi/kernels/tallies.cpp hsi/kernels/widen.cpp
        hsi/products/kernels/project.cpp hsi/products/kernels/rings.cpp)
tessera_unit(tessera_kernels nn_kernels OPTIONS -fno-trapping-math
  FILES nn/kernels/adam.cpp nn/kernels/augment.cpp nn/kernels/convolution.cpp nn/kernels/dense.cpp
        nn/kernels/recurrent.cpp)
tessera_unit(tessera_kernels stereo_kernels OPTIONS -fno-trapping-math
  FILES stereo/kernels/census.cpp stereo/kernels/maps.cpp stereo/kernels/refine.cpp stereo/kernels/sgm.cpp)

# The shared LIBLINEAR brings a second BLAS, which takes 3 ms of every start.
find_library(LIBLINEAR_LIBRARY NAMES liblinear.a linear REQUIRED)
find_path(LIBLINEAR_INCLUDE_DIR linear.h PATH_SUFFIXES liblinear REQUIRED)

# The engine and the subjects.
tessera_library(core
  PUBLIC tessera_kernels
  PRIVATE tessera_simd ${LIBLINEAR_LIBRARY} tessera_lapack PkgConfig::xxhash OpenMP::OpenMP_CXX)
target_include_directories(tessera_core SYSTEM PRIVATE ${LIBLINEAR_INCLUDE_DIR})
tessera_unit(tessera_core engine
  FILES engine/budget.cpp engine/context.cpp engine/preloader.cpp engine/reducer.cpp engine/stream.cpp
        engine/tile_sink.cpp engine/tiles.cpp)
tessera_unit(tessera_core results OPTIONS ${glue}
  FILES engine/memory_store.cpp engine/result.cpp engine/result_writer.cpp engine/skipped_items.cpp engine/spool.cpp)
tessera_unit(tessera_core algebra
  FILES learn/average_precision.cpp learn/linear.cpp learn/wide_logistic.cpp linalg/assignment.cpp linalg/dense.cpp)
tessera_unit(tessera_core hsi_cover
  FILES hsi/cover/library.cpp hsi/cover/line_sample.cpp hsi/cover/mesma.cpp hsi/cover/monte_carlo.cpp)
tessera_unit(tessera_core hsi_screening
  FILES hsi/band_screen.cpp hsi/band_survey.cpp hsi/border_survey.cpp hsi/gap_filler.cpp hsi/pixel_sample.cpp
        hsi/pixel_screen.cpp hsi/resident_cube.cpp hsi/screening.cpp hsi/value_limits.cpp)
tessera_unit(tessera_core hsi_statistics
  FILES hsi/band_selection.cpp hsi/dimensionality.cpp hsi/divergence.cpp hsi/materials.cpp hsi/memory_plan.cpp
        hsi/moments.cpp hsi/noise.cpp hsi/raw_moments.cpp hsi/scene.cpp hsi/subspace.cpp)
tessera_unit(tessera_core hsi_products
  FILES hsi/products/background.cpp hsi/products/components.cpp hsi/products/detectors.cpp hsi/products/local_rx.cpp
        hsi/products/projector.cpp)
tessera_unit(tessera_core hsi_unmixing
  FILES hsi/analysis.cpp hsi/extractor.cpp hsi/mixture.cpp hsi/pool.cpp hsi/projected_pixels.cpp hsi/refiner.cpp
        hsi/simplex.cpp hsi/spectra_check.cpp hsi/spectral_match.cpp hsi/synthetic.cpp hsi/true_mixture.cpp
        hsi/cover_sums.cpp hsi/pool_materials.cpp hsi/unmixer.cpp)
# Without fused multiply-adds, every processor rounds the rectification maps alike.
tessera_unit(tessera_core stereo OPTIONS -ffp-contract=off
  FILES stereo/band.cpp stereo/cameras.cpp stereo/grey_pair.cpp stereo/matcher.cpp stereo/range.cpp stereo/row_errors.cpp
        stereo/sequence.cpp stereo/survey.cpp stereo/tally.cpp stereo/tone_curve.cpp)
tessera_unit(tessera_core dpm
  FILES dpm/detections.cpp dpm/detector.cpp dpm/layout.cpp dpm/model.cpp dpm/model_bytes.cpp dpm/planar_image.cpp
        dpm/program.cpp dpm/pyramid.cpp dpm/pyramid_plan.cpp dpm/scorer.cpp)
tessera_unit(tessera_core dpm_search
  FILES dpm/prefilter_trainer.cpp dpm/prefilter_training.cpp dpm/search.cpp dpm/threshold_grid.cpp dpm/tuning.cpp)
tessera_unit(tessera_core dpm_training
  FILES dpm/calibration.cpp dpm/example_cache.cpp dpm/mining.cpp dpm/mixture.cpp dpm/training.cpp learn/latent_svm.cpp)
tessera_unit(tessera_core hsi_regions OPTIONS -fno-trapping-math
  FILES hsi/regions/ground.cpp hsi/regions/regions.cpp hsi/regions/roc.cpp hsi/regions/score_map.cpp)
tessera_unit(tessera_core hsi_plumes
  FILES hsi/plumes/by_lapack.cpp hsi/plumes/column_filter.cpp hsi/plumes/noise.cpp hsi/plumes/spectra.cpp
        hsi/plumes/synthetic.cpp)
tessera_unit(tessera_core faces
  FILES faces/analyser.cpp faces/crop.cpp faces/expression.cpp faces/finder.cpp faces/fitter.cpp faces/model.cpp
        faces/points.cpp faces/tracker.cpp faces/workspace.cpp faces/training/cascade.cpp faces/training/check.cpp
        faces/training/detector.cpp faces/training/examples.cpp faces/training/experts.cpp
        faces/training/expressions.cpp faces/training/regression.cpp faces/training/shape_model.cpp
        faces/training/training.cpp)
tessera_unit(tessera_core nn
  FILES nn/calibration.cpp nn/cnn.cpp nn/cnn_training.cpp nn/image_classifier.cpp nn/lstm.cpp nn/model.cpp
        nn/open_set.cpp nn/open_set_tally.cpp nn/packing.cpp nn/square_image.cpp nn/stager.cpp nn/test_vectors.cpp
        nn/texture.cpp nn/trainer.cpp)
tessera_unit(tessera_core falls
  FILES nn/events.cpp nn/fall_detector.cpp nn/fall_training.cpp nn/posture.cpp nn/recording.cpp nn/resampler.cpp)
tessera_unit(tessera_core ipu
  FILES emulate/ipu/area.cpp emulate/ipu/core.cpp emulate/ipu/dma.cpp emulate/ipu/fragments.cpp emulate/ipu/lanes.cpp
        emulate/ipu/listing.cpp
        emulate/ipu/loop.cpp emulate/ipu/machine.cpp emulate/ipu/merged_kernels.cpp emulate/ipu/program.cpp
        emulate/ipu/registers.cpp emulate/ipu/scheduler.cpp emulate/ipu/separate_kernels.cpp)

include(emulate/mcu/firmware.cmake)
tessera_unit(tessera_core mcu OPTIONS ${glue} DEFINITIONS ${firmware_definitions} DEPENDS ${firmware_files}
  FILES emulate/mcu/board.cpp emulate/mcu/built_in.cpp emulate/mcu/profiler.cpp emulate/mcu/program.cpp
        emulate/mcu/tuned_weights.cpp)

tessera_join(tessera_base parameters_and_team UNITS parameters team)
tessera_join(tessera_core all_hsi UNITS hsi_screening hsi_statistics hsi_unmixing hsi_products hsi_plumes hsi_cover)
tessera_join(tessera_core all_detectors UNITS dpm dpm_search dpm_training faces)
tessera_join(tessera_core engine_and_networks UNITS engine algebra nn falls ipu)
