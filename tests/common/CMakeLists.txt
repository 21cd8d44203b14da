
fleetmark_test(plumbing_test SOURCES connection_test.cc process_test.cc
  LINK fleetmark_harness fleetmark_rpc)

fleetmark_test(parsers_test SOURCES hostlist_test.cc selector_test.cc sizes_test.cc words_test.cc
  LINK fleetmark_common)
