foreach(kind Disk Inputs Processes Memory Gpu)
  tessera_python_test(Faults.${kind} commands_test.py)
  set_property(TEST Faults.${kind} APPEND PROPERTY ENVIRONMENT FAULTS=${kind})
endforeach()
# It takes all of the card's memory.
set_tests_properties(Faults.Gpu PROPERTIES RUN_SERIAL ON SKIP_REGULAR_EXPRESSION "skipped=")

tessera_python_test(Faults.Campaigns campaigns_test.py)
tessera_python_test(Limits.RefusalsAreQuick limits_test.py)
