fleetmark_test(import_test SOURCES limits_test.cc own_formats_test.cc tools_test.cc
  LINK fleetmark_import)
