fleetmark_add_module(fake NAME sample SOURCES sample_module.cc DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_options(fleetmark_fake_sample PRIVATE LINKER:--build-id=0x0123456789abcdef)
target_compile_options(fleetmark_fake_sample PRIVATE -O0)

fleetmark_test(catalog_test SOURCES catalog_test.cc LINK fleetmark_core NEEDS fleetmark_fake_sample)
target_compile_definitions(catalog_test PRIVATE SAMPLE_MODULE="$<TARGET_FILE:fleetmark_fake_sample>")
