find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

# Formats, which need no coordinator.
fleetmark_library(fleetmark_output
  SOURCES
    output/csv.cc
    output/job_summary.cc
    output/job_text.cc
    output/json.cc
    output/junit.cc
    output/layout.cc
    output/result_columns.cc
    output/result_sheet.cc
    output/result_writer.cc
    output/table.cc
  LINK fleetmark_common fleetmark_jobs_proto nlohmann_json::nlohmann_json)

add_subdirectory(import)

fleetmark_library(fleetmark_client
  SOURCES
    arguments.cc
    commands/all.cc
    commands/backup.cc
    commands/cancel.cc
    commands/changes.cc
    commands/compare.cc
    commands/completion.cc
    commands/exclude.cc
    commands/import.cc
    commands/jobs.cc
    commands/kernels.cc
    commands/nodes.cc
    commands/outliers.cc
    commands/report.cc
    commands/results.cc
    commands/retire.cc
    commands/show.cc
    commands/submit.cc
    commands/token.cc
    commands/watch.cc
    download.cc
    follow.cc
    interruption.cc
    local_services.cc
    progress.cc
    request/point_options.cc
    request/submit_options.cc
    request/suite.cc
    session.cc
    settings.cc
  LINK fleetmark_admin_grpc fleetmark_analysis_grpc fleetmark_history_grpc fleetmark_import
    fleetmark_jobs_grpc fleetmark_output fleetmark_reports_grpc fleetmark_rpc)

fleetmark_program(benchctl SOURCES main.cc LINK CLI11::CLI11 fleetmark_client)
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME benchctl)
