if(TARGET fleetmark_sycl)
  fleetmark_test(sycl_test SOURCES gpu_paths_test.cc LINK fleetmark_core NEEDS fleetmark_sycl)
endif()
