tessera_library(app PUBLIC tessera_jobs tessera_slurm PRIVATE tessera_simd CLI11::CLI11)
tessera_unit(tessera_app command_line FILES commands/command_line.cpp OPTIONS ${glue})
tessera_unit(tessera_app commands OPTIONS ${glue}
  FILES commands/help.cpp commands/info.cpp commands/single_task.cpp commands/terminal.cpp doctor/build.cpp
        doctor/command.cpp doctor/examination.cpp doctor/findings.cpp doctor/trials.cpp
  DEFINITIONS TESSERA_KOKKOS_VERSION="${Kokkos_VERSION}" TESSERA_HDF5_VERSION="${HDF5_VERSION}")
tessera_unit(tessera_app campaign OPTIONS ${glue}
  FILES campaign/open_campaign.cpp campaign/plan.cpp campaign/results.cpp campaign/run.cpp campaign/scaling_table.cpp
        campaign/selection_table.cpp campaign/status.cpp campaign/status_text.cpp campaign/submit.cpp
        campaign/summary.cpp)
tessera_unit(tessera_app export OPTIONS ${glue}
  FILES export/archive.cpp export/boxes.cpp export/command.cpp export/tables.cpp report/campaign.cpp report/charts.cpp
        report/command.cpp report/figures.cpp report/images.cpp report/scenes.cpp)

tessera_join(tessera_app all_commands UNITS commands campaign export)

# What only a process of our own may do.
tessera_library(process PUBLIC tessera_app)
tessera_unit(tessera_process process FILES process.cpp)

add_executable(tessera main.cpp)
target_link_libraries(tessera PRIVATE tessera_process)
install(TARGETS tessera DESTINATION ${program_folder})

tessera_library(manual PUBLIC tessera_app)
tessera_unit(tessera_manual manual FILES manual/manual.cpp OPTIONS -O0)
add_executable(tessera-manual EXCLUDE_FROM_ALL manual/main.cpp)
target_link_libraries(tessera-manual PRIVATE tessera_manual)
add_custom_target(manual COMMAND tessera-manual ${PROJECT_SOURCE_DIR}/docs COMMENT "Writing the generated files of docs/")
