# Configures only if COMPILER, reached through a script in another folder, still leads to RUNTIME.
cmake_minimum_required(VERSION 3.22)
project(WrappedCompiler LANGUAGES CXX)
include(${CMAKE_CURRENT_SOURCE_DIR}/../../../../cmake/FleetmarkToolkits.cmake)

cmake_path(GET COMPILER FILENAME program)
set(script ${PROJECT_BINARY_DIR}/bin/${program})
file(WRITE ${script} "#!/bin/sh\nexec '${COMPILER}' \"$@\"\n")
file(CHMOD ${script} PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
string(TOUPPER FLEETMARK_${program} setting)
set(${setting} ${script})

fleetmark_find_toolkits(${BACKEND} toolkit problem)
get_target_property(libraries Fleetmark::${toolkit} INTERFACE_LINK_LIBRARIES)
if(NOT RUNTIME IN_LIST libraries)
  message(FATAL_ERROR "${script} led to ${libraries}, not ${RUNTIME}")
endif()
