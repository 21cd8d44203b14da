# find_package(Fleetmark) gives what it takes to build a kernel outside Fleetmark's own tree.
# Everything is found from this file, so the installation can be moved.
if(CMAKE_VERSION VERSION_LESS 3.22)
  message(FATAL_ERROR "Fleetmark's package needs CMake 3.22 or later, not ${CMAKE_VERSION}")
endif()
cmake_policy(VERSION 3.22)

if(NOT TARGET Fleetmark::core)
  file(REAL_PATH ${CMAKE_CURRENT_LIST_DIR}/../../.. _fleetmark_prefix)
  add_library(Fleetmark::core SHARED IMPORTED GLOBAL)
  set_target_properties(Fleetmark::core PROPERTIES
    IMPORTED_LOCATION ${_fleetmark_prefix}/lib/fleetmark/libfleetmark_core.so
    IMPORTED_SONAME libfleetmark_core.so
    INTERFACE_INCLUDE_DIRECTORIES ${_fleetmark_prefix}/include/fleetmark
    INTERFACE_COMPILE_FEATURES cxx_std_20
    INTERFACE_LINK_LIBRARIES "${CMAKE_DL_LIBS};pthread")
endif()
include(${CMAKE_CURRENT_LIST_DIR}/FleetmarkModules.cmake)

# fleetmark_add_kernel(NAME SOURCES file... [LINK library...] [DIRECTORY folder])
#
# Builds a module with every CUDA and HIP toolkit that is found. Files named *.cu go through the
# toolkit's compiler, and the rest, such as the definition, through the host's. With files named
# cpu*.cc it also builds a module for the CPU. All go to DIRECTORY, by default modules/ in the build
# folder.
function(fleetmark_add_kernel name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "DIRECTORY" "SOURCES;LINK")
  if(NOT name MATCHES "^[a-z][a-z0-9_]*$" OR arg_UNPARSED_ARGUMENTS OR NOT arg_SOURCES)
    message(FATAL_ERROR "Write fleetmark_add_kernel(NAME SOURCES file...), with a NAME of a-z, 0-9 "
      "and _, not fleetmark_add_kernel(${ARGV})")
  endif()
  set(shared "")
  set(for_cpu "")
  set(for_gpu "")
  foreach(source IN LISTS arg_SOURCES)
    if(source MATCHES "\\.(cu|hip)$")
      list(APPEND for_gpu ${source})
    elseif(source MATCHES "(^|/)cpu[^/]*\\.(cc|cpp|cxx)$")
      list(APPEND for_cpu ${source})
    else()
      list(APPEND shared ${source})
    endif()
  endforeach()

  set(common NAME ${name} DIRECTORY ${arg_DIRECTORY} LINK ${arg_LINK})
  set(built "")
  if(for_cpu)
    fleetmark_add_module(cpu ${common} SOURCES ${shared} ${for_cpu})
    list(APPEND built cpu)
  endif()
  foreach(backend cuda hip)
    if(NOT for_gpu)
      break()
    endif()
    fleetmark_find_toolkits(${backend} toolkits problem)
    if(NOT toolkits)
      message(STATUS "Not building ${name} for ${backend}: ${problem}")
    endif()
    foreach(toolkit IN LISTS toolkits)
      fleetmark_add_module(${toolkit} ${common} SOURCES ${shared} DEVICE_SOURCES ${for_gpu})
      list(APPEND built ${toolkit})
    endforeach()
  endforeach()
  if(NOT built)
    message(FATAL_ERROR "Nothing can be built for ${name}: it needs a .cu file and nvcc or hipcc, "
      "or a file named cpu.cc")
  endif()
  list(JOIN built ", " built)
  message(STATUS "Building ${name} for ${built}")
endfunction()
