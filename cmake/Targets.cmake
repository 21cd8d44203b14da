# How every target of the project is compiled and where it lands. The build tree has the installed
# layout, so programs find their modules and data the same way in both.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

set(FLEETMARK_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(FLEETMARK_MODULE_DIR ${PROJECT_BINARY_DIR}/lib/fleetmark)
set(FLEETMARK_DATA_DIR ${PROJECT_BINARY_DIR}/share/fleetmark)

find_package(Threads REQUIRED)
include(${CMAKE_CURRENT_LIST_DIR}/FleetmarkModules.cmake)

add_library(fleetmark_options INTERFACE)
target_include_directories(fleetmark_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(fleetmark_options INTERFACE FLEETMARK_VERSION="${PROJECT_VERSION}")
# GCC 12 reports overlaps in std::string concatenation that cannot happen (its bug 105651).
target_compile_options(fleetmark_options INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>"
  $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict>
  $<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${FLEETMARK_WERROR}>>:-Werror>)

# fleetmark_library(NAME SOURCES file... [LINK library...]) is a static library of the services.
function(fleetmark_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  add_library(${name} STATIC ${arg_SOURCES})
  target_link_libraries(${name} PUBLIC fleetmark_options fleetmark_basics ${arg_LINK})
  if(FLEETMARK_PCH)
    target_precompile_headers(${name} REUSE_FROM fleetmark_pch)
  endif()
endfunction()

# fleetmark_program(NAME SOURCES file... [LINK library...]) is a program that users run.
function(fleetmark_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE fleetmark_options fleetmark_basics ${arg_LINK})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${FLEETMARK_BIN_DIR})
  fleetmark_set_run_path(${name} "$ORIGIN/../lib/fleetmark")
  install(TARGETS ${name} RUNTIME DESTINATION bin)
  if(FLEETMARK_PCH)
    target_precompile_headers(${name} REUSE_FROM fleetmark_pch)
  endif()
endfunction()
