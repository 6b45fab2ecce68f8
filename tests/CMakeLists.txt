find_package(GTest REQUIRED)
include(GoogleTest)
set(test_seconds 600)
include(sanitize/plain_tests.cmake)

tessera_library(test_support PUBLIC tessera_app tessera_simd GTest::gmock_main)
# The tests' own code only has to compile quickly; the references have to run quickly.
target_compile_options(tessera_test_support PUBLIC -O0)
tessera_unit(tessera_test_support source_folder FILES support/source_folder.cpp
  DEFINITIONS TESSERA_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
tessera_unit(tessera_test_support support
  FILES support/cubes.cpp support/folder.cpp support/images.cpp support/program.cpp support/result.cpp
        campaign/campaign.cpp nn/training_data.cpp)
# Where multiply-adds are fused, as on aarch64, a reference would round otherwise than the kernels that forbid it.
tessera_unit(tessera_test_support references OPTIONS -O2 -ffp-contract=off
  FILES reference/reference.cpp dpm/reference.cpp faces/reference.cpp nn/reference.cpp stereo/reference.cpp
        stereo/scene.cpp)

# tessera_tests(SUBJECT FILES file... [LIBRARIES target...] [DEFINITIONS macro...]) makes tessera-SUBJECT-tests.
function(tessera_tests subject)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FILES;LIBRARIES;DEFINITIONS")
  set(program tessera-${subject}-tests)
  add_executable(${program})
  tessera_unit(${program} ${subject}_tests FILES ${arg_FILES} DEFINITIONS ${arg_DEFINITIONS})
  target_link_libraries(${program} PRIVATE tessera_test_support ${arg_LIBRARIES})
  add_dependencies(${program} tessera)
  # Tests run side by side, and OpenMP threads that spin would starve one another.
  gtest_discover_tests(${program} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES TIMEOUT ${test_seconds} ENVIRONMENT OMP_WAIT_POLICY=passive)
endfunction()

# Debian's h5py, xarray and GDAL belong to the system's interpreter, which bootstrap extends by tests/requirements.txt.
find_program(TESSERA_PYTHON python3 HINTS /usr/bin)

# tessera_python_test(NAME SCRIPT [ARGUMENT...]) runs a script that finds the program in $TESSERA_PROGRAM.
function(tessera_python_test name script)
  add_test(NAME ${name} COMMAND ${TESSERA_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(${name} PROPERTIES
    TIMEOUT ${test_seconds} ENVIRONMENT "TESSERA_PROGRAM=$<TARGET_FILE:tessera>;OMP_WAIT_POLICY=passive;PYTHONPATH=${PROJECT_SOURCE_DIR}/.deps/test-python:${PROJECT_SOURCE_DIR}/tests/support")
endfunction()

tessera_tests(base
  FILES base/base_test.cpp engine/memory_inputs_test.cpp engine/options_test.cpp engine/stream_test.cpp
        learn/learn_test.cpp linalg/dense_test.cpp result/image_sets_test.cpp result/maps_test.cpp result/tables_test.cpp)

# The engine. The second program has one more job: the example of docs/architecture.md.
add_executable(tessera-with-example ../app/main.cpp)
target_link_libraries(tessera-with-example PRIVATE tessera_process)
tessera_job(sharpness TARGET tessera-with-example FILES ../docs/examples/sharpness.cpp)
tessera_job_table(tessera-with-example)
tessera_python_test(Engine.TheExampleJobGetsFlagsRanksCampaignsExportAndReport engine/example_test.py)

# Cubes and spectra
tessera_tests(cube FILES io/chunks_test.cpp io/cubes_test.cpp io/spectra_test.cpp archive/spectra_test.cpp LIBRARIES PkgConfig::matio)
tessera_python_test(Cubes.ArraysAreReadAsMissionsAndUsersLayThemOut io/arrays_test.py)
tessera_python_test(Cubes.RastersAreReadWithTheirHeadersAndOverrides io/rasters_test.py)
tessera_python_test(Cubes.ChunksAreDecodedAsHdf5AndGdalDecodeThem io/chunks_test.py)
tessera_python_test(Cubes.RandomOnesAreReadAsNetcdf4AndGdalReadThem io/random_cubes_test.py)
tessera_python_test(Spectra.LibrariesAreReadAsTheyAreSaved io/libraries_test.py)
tessera_python_test(Interop.OtherToolsReadAndWriteOurFiles interop/other_tools_test.py)
tessera_python_test(Interop.MissionFormatsAndExportsLieInTheRightPlace archive/places_test.py)

# Unmixing
tessera_tests(hsi FILES hsi/abundances_test.cpp hsi/endmembers_test.cpp hsi/statistics_test.cpp)
tessera_tests(unmix
  FILES archive/extractors_test.cpp archive/pool_test.cpp runs/bad_input_test.cpp runs/commands_test.cpp
        runs/machine_shape_test.cpp runs/real_scenes_test.cpp)
foreach(subject screening counts spectra pooling archive)
  tessera_python_test(Unmixing.${subject} unmixing/${subject}_test.py)
endforeach()

# Cover
tessera_python_test(Cover.EqualsPlainSolutionsAndReadsLibraries cover/cover_test.py)

# Products of a covariance
foreach(subject methods defaults real_scenes)
  tessera_python_test(Products.${subject} products/${subject}_test.py)
endforeach()

# Images and stereo
tessera_tests(image FILES images/images_test.cpp images/video_test.cpp LIBRARIES JPEG::JPEG TIFF::TIFF)
# The tests try each instruction set that the kernels were built for.
tessera_tests(stereo DEFINITIONS HWY_BROKEN_EMU128=0 HWY_WANT_AVX3_DL
  FILES stereo/calibration_test.cpp stereo/kernels_test.cpp stereo/real_pairs_test.cpp stereo/runs_test.cpp)
tessera_python_test(Stereo.ReadsEachToolsCalibration stereo/calibrations_test.py)
tessera_python_test(Stereo.IsRightWithNoFlags stereo/defaults_test.py)
tessera_python_test(Stereo.SharesOnePairAmongRanksAndThreads stereo/sharing_test.py)
tessera_python_test(Stereo.ExportsWhatWasMeasured stereo/exports_test.py)

# Plumes and regions
tessera_tests(regions FILES plumes/regions_test.cpp)
tessera_python_test(Plumes.EqualFloat64AndRecoverWhatWasInjected plumes/plumes_test.py)

# Detection and faces
tessera_tests(detect LIBRARIES JPEG::JPEG
  FILES dpm/annotations_test.cpp dpm/bad_input_test.cpp dpm/expected_test.cpp dpm/kernels_test.cpp dpm/pruning_test.cpp
        dpm/runs.cpp dpm/runs_test.cpp dpm/training_test.cpp)
tessera_python_test(Interop.DetectReadsSciPyModelsAndXarrayReadsItsResults dpm/other_tools_test.py)
tessera_python_test(Detect.IsRightByDefaultAndPycocotoolsAgrees dpm/defaults_test.py)
tessera_python_test(Detect.TrainsResumesAndExports dpm/training_test.py)
tessera_tests(faces
  FILES faces/bad_input_test.cpp faces/files_test.cpp faces/kernels_test.cpp faces/runs.cpp faces/runs_test.cpp
        faces/training_test.cpp)
tessera_python_test(Faces.AKilledTrainingResumesToTheSameModel faces/resume_test.py)
tessera_python_test(Faces.TwoDozenFacesTrainAUsefulModel faces/few_faces_test.py)

# Networks
tessera_tests(neural
  FILES nn/classify_test.cpp nn/falls_test.cpp nn/networks_test.cpp nn/rules_test.cpp nn/training_test.cpp)
tessera_python_test(Classes.KeepTheirShareSeeColourAndRejectBlanks nn/classes_test.py)
tessera_python_test(Interop.OnnxRuntimeAndACompilerReadExportedNetworks nn/export_test.py)
tessera_python_test(Recordings.AreReadAsPhonesSaveThemAndWornAnyWay nn/recordings_test.py)

# Emulators
tessera_tests(ipu FILES ipu/machine_test.cpp ipu/program_test.cpp ipu/runs_test.cpp)
tessera_python_test(Ipu.Table72IsTheSameOnOneRankOnTwoAndThroughSlurm ipu/campaigns_test.py)
tessera_python_test(Ipu.PricesWhatSetChanges ipu/area_test.py)
if(TARGET tessera-mcu)
  tessera_tests(mcu FILES mcu/firmware_test.cpp mcu/timing_test.cpp)
  tessera_python_test(Kits.BuildAsTheyStandAndDecideAsTheHostOnArm nn/kit_test.py)
  tessera_python_test(Mcu.GivesTheHostsEventsAndIsJudgedAtItsStride mcu/board_test.py)
endif()

# Campaigns
tessera_tests(campaign
  FILES campaign/examples_test.cpp campaign/file_test.cpp campaign/queue_test.cpp campaign/runs_test.cpp
        campaign/scripts_test.cpp campaign/studies_test.cpp)
foreach(subject reruns findings users_files inputs_table)
  tessera_python_test(Campaign.${subject} campaign/${subject}_test.py)
endforeach()

# These share one private Slurm, so CTest sees them as one test.
add_executable(tessera-slurm-tests campaign/slurm_test.cpp)
target_link_libraries(tessera-slurm-tests PRIVATE tessera_test_support)
add_test(NAME Slurm.RunsCampaigns COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/campaign/with-slurm $<TARGET_FILE:tessera-slurm-tests>)
set_tests_properties(Slurm.RunsCampaigns PROPERTIES
  TIMEOUT 900 SKIP_RETURN_CODE 77 COST 1000 ENVIRONMENT "MAX_ARRAY_SIZE=3;OMP_WAIT_POLICY=passive")

# Ranks, hosts and sites
tessera_tests(team FILES cluster/team_test.cpp)
tessera_python_test(Teams.OneHost cluster/one_host_test.py)
tessera_python_test(Teams.Nccl cluster/nccl_test.py)
set_tests_properties(Teams.Nccl PROPERTIES SKIP_REGULAR_EXPRESSION "skipped=")
tessera_python_test(Slurm.OtherSitesCommands cluster/site_commands_test.py)
# Each of these starts itself again within a private cluster.
tessera_python_test(Slurm.UsersHabits cluster/slurm_habits_test.py)
tessera_python_test(Hosts.JobsUnderMpirunEqualOneRanks cluster/mpirun_hosts_test.py)
tessera_python_test(Hosts.CampaignsRunThroughSlurm cluster/slurm_hosts_test.py)
set_tests_properties(Slurm.UsersHabits Hosts.JobsUnderMpirunEqualOneRanks Hosts.CampaignsRunThroughSlurm
  PROPERTIES SKIP_RETURN_CODE 77)

# Faults
foreach(kind Disk Inputs Processes Memory Gpu)
  tessera_python_test(Faults.${kind} faults/commands_test.py)
  set_property(TEST Faults.${kind} APPEND PROPERTY ENVIRONMENT FAULTS=${kind})
endforeach()
# It takes all of the card's memory.
set_tests_properties(Faults.Gpu PROPERTIES RUN_SERIAL ON SKIP_REGULAR_EXPRESSION "skipped=")
tessera_python_test(Faults.Campaigns faults/campaigns_test.py)
add_library(bad-host MODULE faults/bad_host.c)
target_compile_options(bad-host PRIVATE -Wall -Wextra -fno-sanitize=all)
set_target_properties(bad-host PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
tessera_python_test(Faults.Workers faults/workers_test.py)
tessera_python_test(Hosts.CampaignsOutliveLostHosts cluster/lost_hosts_test.py)
set_tests_properties(Hosts.CampaignsOutliveLostHosts PROPERTIES SKIP_RETURN_CODE 77)
tessera_python_test(Limits.RefusalsAreQuick faults/limits_test.py)

# Parsers
tessera_library(fuzz_targets PUBLIC tessera_jobs tessera_slurm PRIVATE hdf5::hdf5 MPI::MPI_CXX ZLIB::ZLIB)
tessera_unit(tessera_fuzz_targets fuzz_targets OPTIONS -O0
  FILES fuzz/campaign_targets.cpp fuzz/chunk_targets.cpp fuzz/hdf5_sketch.cpp fuzz/hdf5_targets.cpp
        fuzz/image_targets.cpp fuzz/system_targets.cpp fuzz/targets.cpp)
tessera_tests(parser FILES fuzz/properties_test.cpp fuzz/saved_files_test.cpp fuzz/text_test.cpp LIBRARIES tessera_fuzz_targets)
# The fuzzer needs the instruments of the `sanitize` preset, and Clang's runtime, but not Clang.
if(TARGET tessera_coverage)
  file(GLOB clang_runtimes /usr/lib/llvm-*/lib/clang/*/lib/linux)
  find_library(TESSERA_LIBFUZZER clang_rt.fuzzer-${CMAKE_SYSTEM_PROCESSOR} HINTS ${clang_runtimes} REQUIRED)
  add_executable(tessera-fuzz fuzz/fuzzer.cpp)
  target_link_libraries(tessera-fuzz PRIVATE tessera_fuzz_targets "$<LINK_LIBRARY:WHOLE_ARCHIVE,${TESSERA_LIBFUZZER}>")
endif()

# The Python package
if(TESSERA_WITH_PYTHON)
  foreach(subject arrays gpu jobs process stubs wheel)
    tessera_python_test(Python.${subject} python/${subject}_test.py)
    set_property(TEST Python.${subject} PROPERTY ENVIRONMENT_MODIFICATION
      PYTHONPATH=path_list_append:${PROJECT_BINARY_DIR}/python PYTHONPATH=path_list_append:${CMAKE_CURRENT_SOURCE_DIR}/python)
  endforeach()
endif()

# The command line
foreach(subject help printing configs)
  tessera_python_test(CommandLine.${subject} command_line/${subject}_test.py)
endforeach()

# The manual
tessera_python_test(Manual.EveryLinkResolves release/links_test.py)
foreach(page Scene Archive Stereo Detector)
  tessera_python_test(Tutorials.${page} tutorials/tutorials_test.py ${page})
endforeach()

# The release
tessera_tests(release LIBRARIES tessera_manual hdf5::hdf5 MPI::MPI_CXX DEFINITIONS TESSERA_PYTHON="${TESSERA_PYTHON}"
  FILES release/attributes.cpp release/doctor_test.cpp release/drawings.cpp release/examples_test.cpp
        release/in_memory_test.cpp release/names_test.cpp release/released_files_test.cpp release/sample_inputs.cpp)
tessera_python_test(Install.AMovedTreeWorksAndNeedsNoCheckout release/install_test.py)
set_property(TEST Install.AMovedTreeWorksAndNeedsNoCheckout APPEND PROPERTY ENVIRONMENT CMAKE=${CMAKE_COMMAND})
# Never built here: the target gives the linter its flags.
add_library(kokkos-probe OBJECT EXCLUDE_FROM_ALL ../cmake/kokkos-probe/probe.cpp)
target_link_libraries(kokkos-probe PRIVATE Kokkos::kokkos)
find_program(TESSERA_DPKG_DEB dpkg-deb)
if(TESSERA_DPKG_DEB)
  tessera_python_test(Install.AnUnusableKokkosIsRefusedWithOtherWays release/debian_kokkos_test.py)
endif()
tessera_python_test(Lint.FindsIncludesThatRunTheWrongWay release/includes_test.py)
tessera_python_test(Faults.AlteredResultsAreRefusedWithTheCause release/altered_results_test.py)
tessera_python_test(Interop.ReportsShowInABrowserAndExportsAreReadBack report/jobs_test.py)
tessera_python_test(Export.DrawsOnImagesAndVideo report/drawing_test.py)
tessera_python_test(Export.WritesCogsMosaicsAndGeoJson archive/mosaic_test.py)
