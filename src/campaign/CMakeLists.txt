tessera_library(campaign
  SOURCES claims.cpp figures.cpp glob.cpp hash.cpp journal.cpp model.cpp presence.cpp queue.cpp scaling.cpp select.cpp
          store.cpp survey.cpp tasks.cpp worker.cpp
  PUBLIC tessera_team
  PRIVATE PkgConfig::xxhash)
