fleetmark_library(fleetmark_import
  SOURCES
    babelstream.cc
    babelstream_header.cc
    benchmark_name.cc
    csv_table.cc
    google_benchmark.cc
    google_benchmark_text.cc
    harp.cc
    import.cc
    intake.cc
    json_formats.cc
    json_stream.cc
    lines.cc
    nvbench.cc
    own_rows.cc
    work.cc
  LINK fleetmark_output fleetmark_statistics)
