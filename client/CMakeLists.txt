find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

# Formats, which need no coordinator.
fleetmark_library(fleetmark_output
  SOURCES
    output/csv.cc
    output/job_text.cc
    output/json.cc
    output/layout.cc
    output/result_columns.cc
    output/table.cc
  LINK fleetmark_common fleetmark_jobs_proto nlohmann_json::nlohmann_json ${CSV_LIBRARY})

fleetmark_library(fleetmark_client
  SOURCES
    arguments.cc
    commands/all.cc
    commands/cancel.cc
    commands/jobs.cc
    local_services.cc
    session.cc
    settings.cc
  LINK fleetmark_history_grpc fleetmark_jobs_grpc fleetmark_output fleetmark_rpc)

fleetmark_program(benchctl SOURCES main.cc LINK CLI11::CLI11 fleetmark_client)
