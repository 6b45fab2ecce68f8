tessera_jobs(pool JOBS pool SOURCES pool.cpp scenes.cpp LIBRARIES tessera_campaign tessera_unmix_jobs)
target_compile_options(tessera_pool_jobs PRIVATE -O1)
