
fleetmark_library(fleetmark_process SOURCES file_lock.cc files.cc signals.cc subprocess.cc)

find_package(tomlplusplus CONFIG REQUIRED)
fleetmark_library(fleetmark_rpc
  SOURCES channel.cc connection.cc grpc_status.cc server_options.cc
  LINK fleetmark_common fleetmark_process PkgConfig::grpc tomlplusplus::tomlplusplus)

fleetmark_library(fleetmark_common
  SOURCES durations.cc hostlist.cc imported_result.cc names.cc rates.cc selector.cc
    selector_match.cc sizes.cc text.cc timestamps.cc
  LINK fleetmark_types_proto)
