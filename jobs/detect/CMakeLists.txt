tessera_jobs(detect
  JOBS detect prefilter_train tune
  SOURCES detect.cpp detection_table.cpp evaluation.cpp parameters.cpp prefilter_batch.cpp prefilter_train.cpp search.cpp survey.cpp
          tune.cpp
  LIBRARIES tessera_annotations tessera_dpm tessera_dpm_files)
