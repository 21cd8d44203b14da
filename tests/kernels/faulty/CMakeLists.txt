# Tests name this folder in --kernel-dir.
fleetmark_add_module(cpu NAME faulty SOURCES faulty.cc DIRECTORY ${PROJECT_BINARY_DIR}/tests/faulty)
