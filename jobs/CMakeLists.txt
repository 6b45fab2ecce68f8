tessera_library(jobs PUBLIC tessera_io PRIVATE OpenMP::OpenMP_CXX)
tessera_unit(tessera_jobs support OPTIONS ${glue}
  FILES campaign_results.cpp image_stream.cpp jobs.cpp named_files.cpp skipped_items.cpp summary_fields.cpp)
tessera_unit(tessera_jobs unmix OPTIONS ${glue}
  FILES unmix/chain.cpp unmix/datasets.cpp unmix/given_spectra.cpp unmix/input.cpp unmix/library_matches.cpp
        unmix/preloader.cpp unmix/request.cpp unmix/stored_moments.cpp unmix/summary.cpp unmix/truth.cpp unmix/unmix.cpp)
tessera_unit(tessera_jobs pool FILES pool/pool.cpp pool/scenes.cpp OPTIONS ${glue})
tessera_unit(tessera_jobs synth FILES unmix/synth.cpp)
tessera_unit(tessera_jobs stereo OPTIONS ${glue}
  FILES stereo/datasets.cpp stereo/recording.cpp stereo/request.cpp stereo/stereo.cpp stereo/summary.cpp
        stereo/survey.cpp stereo/truth.cpp stereo/left_colours.cpp)
tessera_unit(tessera_jobs detect OPTIONS ${glue}
  FILES detect/detect.cpp detect/detection_table.cpp detect/evaluation.cpp detect/parameters.cpp
        detect/prefilter_batch.cpp detect/prefilter_train.cpp detect/search.cpp detect/survey.cpp detect/tune.cpp)
tessera_unit(tessera_jobs faces OPTIONS ${glue}
  FILES faces/expression_train.cpp faces/face_table.cpp faces/landmarks.cpp faces/landmarks_train.cpp faces/pipeline.cpp)
tessera_unit(tessera_jobs classify OPTIONS ${glue}
  FILES neural/batcher.cpp neural/checkpoint.cpp neural/checkpoint_format.cpp neural/classify.cpp
        neural/classify_train.cpp neural/open_set_tally.cpp neural/pictures.cpp neural/training_pictures.cpp
        neural/training_run.cpp)
tessera_unit(tessera_jobs falls OPTIONS ${glue}
  FILES neural/fall_summary.cpp neural/fall_tables.cpp neural/falls.cpp neural/falls_train.cpp neural/recordings.cpp
        neural/subject_splits.cpp)
tessera_unit(tessera_jobs emulators FILES ipu/ipu.cpp ipu/summary.cpp mcu/bench.cpp mcu/mcu.cpp OPTIONS ${glue})
