tessera_library(checkpoint_format SOURCES checkpoint_format.cpp PUBLIC tessera_campaign)

tessera_jobs(neural
  JOBS falls_train falls classify_train classify
  SOURCES batcher.cpp checkpoint.cpp classify.cpp classify_train.cpp fall_summary.cpp falls.cpp falls_train.cpp open_set_tally.cpp pictures.cpp recordings.cpp subject_splits.cpp training_run.cpp
  LIBRARIES tessera_checkpoint_format tessera_networks tessera_nn tessera_recordings)
# Their time goes to the libraries, and JSON takes twice as long to compile at -O3.
target_compile_options(tessera_neural_jobs PRIVATE -O1)
