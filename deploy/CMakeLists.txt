add_subdirectory(suites)
