tessera_library(jobs PUBLIC tessera_io PRIVATE OpenMP::OpenMP_CXX)
tessera_unit(tessera_jobs support OPTIONS ${glue}
  FILES band_wavelengths.cpp campaign_results.cpp checkpoint.cpp declaration.cpp image_source.cpp named_files.cpp
        summary_fields.cpp)

# Hyperspectral cubes
tessera_job(unmix ALSO pool synth
  FILES cube_cache.cpp cube_job.cpp cube_spectra.cpp pool/pool.cpp pool/scenes.cpp unmix/findings.cpp unmix/stored_moments.cpp
        unmix/synth.cpp unmix/truth.cpp unmix/unmix.cpp)

# Products of a cube's covariance
tessera_job(transform ALSO anomalies targets
  FILES products/anomalies.cpp products/product.cpp products/targets.cpp products/transform.cpp)

# Methane and cover
tessera_job(cover FILES cover/cover.cpp)
tessera_unit(tessera_jobs regions FILES regions.cpp OPTIONS ${glue})
tessera_job(plumes FILES plumes/plumes.cpp)

# Stereo
tessera_job(stereo FILES stereo/left_colours.cpp stereo/options.cpp stereo/recording.cpp stereo/stereo.cpp)

# Detection
tessera_job(detect ALSO detect_train prefilter_train tune
  FILES detect/detect.cpp detect/detection_table.cpp detect/inputs.cpp detect/models.cpp detect/prefilter_train.cpp
        detect/detect_train.cpp detect/tune.cpp)

# Faces
tessera_job(landmarks ALSO landmarks_train expression_train
  FILES faces/landmarks.cpp faces/trainings.cpp)

# Networks
tessera_job(classify ALSO classify_train FILES neural/classify.cpp neural/classify_train.cpp neural/training.cpp)
tessera_job(falls ALSO falls_train FILES neural/fall_results.cpp neural/falls.cpp neural/falls_train.cpp neural/recordings.cpp)

# Emulators
tessera_job(ipu ALSO mcu FILES ipu/ipu.cpp mcu/mcu.cpp)

# What the jobs add to `export` and `report`
tessera_unit(tessera_jobs presentations OPTIONS ${glue}
  FILES presentation.cpp detect/presentation.cpp faces/presentation.cpp neural/presentation.cpp stereo/presentation.cpp
        unmix/presentation.cpp)

tessera_join(tessera_jobs all_cube_jobs UNITS support regions unmix transform cover plumes)
tessera_join(tessera_jobs all_other_jobs UNITS stereo detect landmarks classify falls ipu presentations)
tessera_job_table(tessera_jobs)
