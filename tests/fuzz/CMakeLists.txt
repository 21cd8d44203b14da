# Every build compiles the targets, so that they keep up with the parsers. run.sh links them.
fleetmark_library(fleetmark_fuzz_targets SOURCES fuzzer.cc LINK fleetmark_import)

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  # The suites' reader comes without the rest of the client, which would bring gRPC.
  find_package(tomlplusplus CONFIG REQUIRED)
  set(requests ${PROJECT_SOURCE_DIR}/client/request)
  add_executable(fuzzer ${requests}/point_options.cc ${requests}/suite.cc)
  target_link_libraries(fuzzer PRIVATE
    -fsanitize=fuzzer fleetmark_fuzz_targets fleetmark_process tomlplusplus::tomlplusplus)
endif()
