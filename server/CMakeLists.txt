find_package(SQLite3 REQUIRED)

fleetmark_library(fleetmark_store
  SOURCES
    store/file_system.cc
    store/history_file.cc
    store/imports.cc
    store/jobs.cc
    store/nodes.cc
    store/queue.cc
    store/results.cc
    store/scan.cc
    store/schema.cc
    store/selector_sql.cc
    store/series.cc
    store/sqlite.cc
    store/store.cc
    store/tokens.cc
  LINK fleetmark_admin_proto fleetmark_common fleetmark_history_proto fleetmark_process fleetmark_records_proto
    SQLite::SQLite3)

add_subdirectory(analysis)
fleetmark_library(fleetmark_answers SOURCES answers.cc import_spool.cc importer.cc
  LINK fleetmark_analysis fleetmark_store)

fleetmark_library(fleetmark_scheduler
  SOURCES
    ledger.cc
    scheduler/choices.cc
    scheduler/fleet.cc
    scheduler/job_book.cc
    scheduler/listings.cc
    scheduler/name_check.cc
    scheduler/node_points.cc
    scheduler/planner.cc
    scheduler/queued_task.cc
    scheduler/request.cc
    scheduler/sanitize.cc
    scheduler/scheduler.cc
    scheduler/targets.cc
    scheduler/task_attempts.cc
    scheduler/task_queue.cc
  LINK fleetmark_dispatch_proto fleetmark_store)
# A test replaces this one object, to show that the simulation notices.
set_source_files_properties(scheduler/queued_task.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_subdirectory(web)

find_package(OpenSSL 3 REQUIRED)
find_library(GRPC_REFLECTION grpc++_reflection HINTS ${grpc_LIBRARY_DIRS} REQUIRED)
fleetmark_library(fleetmark_server
  SOURCES
    coordinator.cc
    dashboard.cc
    lifetime.cc
    listen_address.cc
    security/authenticator.cc
    security/certificate.cc
    security/gate.cc
    security/init.cc
    server.cc
    services/admin_service.cc
    services/analysis_service.cc
    services/dispatch_service.cc
    services/history_service.cc
    services/jobs_service.cc
    services/reports_service.cc
  LINK
    fleetmark_admin_grpc
    fleetmark_analysis_grpc
    fleetmark_answers
    fleetmark_dispatch_grpc
    fleetmark_history_grpc
    fleetmark_jobs_grpc
    fleetmark_reports_grpc
    fleetmark_rpc
    fleetmark_scheduler
    fleetmark_web
    ${GRPC_REFLECTION}
    OpenSSL::Crypto)

fleetmark_program(benchd SOURCES main.cc LINK fleetmark_server)
