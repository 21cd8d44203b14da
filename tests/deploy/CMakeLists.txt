# The other scripts here need root and minutes each, so run.sh runs them.
add_test(NAME QuickStart.InstallsTheCudaThatTheDriverNeedsOrSaysWhatToDo
  COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/quickstart_cuda.sh)
set_tests_properties(QuickStart.InstallsTheCudaThatTheDriverNeedsOrSaysWhatToDo PROPERTIES
  LABELS deploy TIMEOUT 120)
