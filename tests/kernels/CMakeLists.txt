add_subdirectory(faulty)
add_subdirectory(modules)
add_subdirectory(sensors)
add_subdirectory(sycl)
