tessera_tests(tessera-campaign-tests
  SOURCES campaign.cpp examples_test.cpp file_test.cpp queue_test.cpp runs_test.cpp scripts_test.cpp studies_test.cpp
  LIBRARIES tessera_campaign_file tessera_slurm)

# These share one private Slurm, so CTest sees them as one test.
add_executable(tessera-slurm-tests campaign.cpp slurm_test.cpp)
target_link_libraries(tessera-slurm-tests PRIVATE tessera_test_support)
add_test(NAME Slurm.RunsCampaigns COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with-slurm $<TARGET_FILE:tessera-slurm-tests>)
set_tests_properties(Slurm.RunsCampaigns PROPERTIES
  TIMEOUT 900 SKIP_RETURN_CODE 77 COST 1000 ENVIRONMENT "MAX_ARRAY_SIZE=3;OMP_WAIT_POLICY=passive")
