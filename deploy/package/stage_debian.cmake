# Adds what only the .deb has, and works out what it depends on.

set(deploy ${CMAKE_CURRENT_LIST_DIR}/..)
set(stage ${CPACK_TEMPORARY_DIRECTORY})
set(modes FILE_PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
file(COPY ${deploy}/systemd/ DESTINATION ${stage}/usr/lib/systemd/system ${modes})
file(COPY ${deploy}/debian/benchd.env ${deploy}/debian/config.toml ${deploy}/debian/workerd.env
  DESTINATION ${stage}/etc/fleetmark ${modes})
file(COPY_FILE ${deploy}/../LICENSE ${stage}/usr/share/doc/fleetmark/copyright)

# CPack's own scan would make every node install each GPU module's runtime. A module that lacks its
# runtime just says so, and the other backends work.
set(modules ${stage}/usr/lib/fleetmark)
file(GLOB scanned ${stage}/usr/bin/* ${modules}/libfleetmark*.so ${modules}/fleetmark-cpu.so
  ${modules}/fleetmark-opencl.so)
file(WRITE ${CPACK_TOPLEVEL_DIRECTORY}/debian/control "")
file(MAKE_DIRECTORY ${stage}/DEBIAN)
execute_process(COMMAND dpkg-shlibdeps -O --ignore-missing-info --warnings=0 ${scanned}
  WORKING_DIRECTORY ${CPACK_TOPLEVEL_DIRECTORY} OUTPUT_VARIABLE found
  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE_RECURSE ${stage}/DEBIAN)
string(REPLACE "shlibs:Depends=" "" found "${found}")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "${found}, libopenblas0, passwd")
