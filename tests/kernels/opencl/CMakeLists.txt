if(NOT TARGET fleetmark_opencl)
  return()
endif()

find_package(OpenCL REQUIRED)
set(backend ${PROJECT_SOURCE_DIR}/kernels/backends/opencl)
fleetmark_test(opencl_backend_test
  SOURCES compiler_test.cc device_test.cc made_up_gpu_test.cc
    ${backend}/api.cc ${backend}/program.cc ${backend}/queue.cc
  LINK fleetmark_core OpenCL::OpenCL ${CMAKE_DL_LIBS} NEEDS fleetmark_opencl)
target_include_directories(opencl_backend_test SYSTEM PRIVATE ${FLEETMARK_OPENCL_BINDINGS_DIR})

# It takes the name of NVIDIA's driver, in a folder of its own that only its test loads from.
add_library(made_up_opencl_driver SHARED made_up_driver.cc)
target_link_libraries(made_up_opencl_driver PRIVATE fleetmark_options)
target_include_directories(made_up_opencl_driver SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
set_target_properties(made_up_opencl_driver PROPERTIES OUTPUT_NAME nvidia-opencl SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/made_up)
add_dependencies(opencl_backend_test made_up_opencl_driver)
target_compile_definitions(opencl_backend_test PRIVATE
  MADE_UP_DRIVER="$<TARGET_FILE:made_up_opencl_driver>")
