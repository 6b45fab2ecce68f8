tessera_library(commands
  SOURCES command_line.cpp info.cpp report.cpp single_task.cpp
          campaign/local_study.cpp campaign/open_campaign.cpp campaign/plan.cpp campaign/run.cpp
          campaign/scaling_table.cpp campaign/selection_table.cpp campaign/slurm_settings.cpp campaign/standing.cpp
          campaign/status.cpp campaign/submit.cpp campaign/summary.cpp campaign/task_table.cpp
  PUBLIC tessera_jobs
  PRIVATE tessera_campaign_file tessera_doctor tessera_export tessera_report tessera_slurm tessera_unmix_jobs CLI11::CLI11)
# Nothing here is a hot loop, and CLI11 and JSON take twice as long to compile at -O3.
target_compile_options(tessera_commands PRIVATE -O1)
