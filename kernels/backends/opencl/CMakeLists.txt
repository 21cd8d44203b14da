find_package(OpenCL QUIET)
find_path(FLEETMARK_OPENCL_BINDINGS_DIR CL/opencl.hpp)
if(NOT OpenCL_FOUND OR NOT FLEETMARK_OPENCL_BINDINGS_DIR)
  fleetmark_leave_out(opencl "the ICD loader or the C++ bindings (CL/opencl.hpp) were not found")
  return()
endif()

set(kernels ${PROJECT_SOURCE_DIR}/kernels)
file(GLOB sources CONFIGURE_DEPENDS *.cc ${kernels}/*/opencl*.cc)
file(GLOB device_sources CONFIGURE_DEPENDS *.cl ${kernels}/*/*.cl)

set(embedded ${CMAKE_CURRENT_BINARY_DIR}/sources.cc)
add_custom_command(OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${embedded} -DROOT=${kernels} "-DSOURCES=${device_sources}"
    -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake ${device_sources} COMMENT "Embedding the OpenCL sources" VERBATIM)

fleetmark_add_module(opencl SOURCES ${sources} ${embedded} ../cpu/topology.cc LINK OpenCL::OpenCL)
target_include_directories(fleetmark_opencl SYSTEM PRIVATE ${FLEETMARK_OPENCL_BINDINGS_DIR})
# The sources are small and the bindings are not, so they are read once.
set_target_properties(fleetmark_opencl PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(${embedded} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Not linked, so that a node without it still has the other variants.
find_path(FLEETMARK_CLBLAST_INCLUDE_DIR clblast_c.h)
find_library(FLEETMARK_CLBLAST_LIBRARY clblast)
if(FLEETMARK_CLBLAST_INCLUDE_DIR AND FLEETMARK_CLBLAST_LIBRARY)
  target_include_directories(fleetmark_opencl SYSTEM PRIVATE ${FLEETMARK_CLBLAST_INCLUDE_DIR})
  target_compile_definitions(fleetmark_opencl PRIVATE FLEETMARK_CLBLAST_SONAME="libclblast.so.1")
else()
  message(STATUS "The opencl module lacks the vendor variants, which need CLBlast")
endif()
