fleetmark_test(import_test SOURCES own_formats_test.cc tools_test.cc LINK fleetmark_import)
