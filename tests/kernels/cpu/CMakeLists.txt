if(NOT TARGET fleetmark_cpu)
  return()
endif()

set(backend ${PROJECT_SOURCE_DIR}/kernels/backends/cpu)
fleetmark_test(cpu_backend_test
  SOURCES device_test.cc team_test.cc topology_test.cc widths_test.cc
    ${backend}/team.cc ${backend}/topology.cc
  LINK fleetmark_core NEEDS fleetmark_cpu)
target_compile_options(cpu_backend_test PRIVATE -Wno-psabi)
