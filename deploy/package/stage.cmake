# Run by CPack on the installed files, before it packs them.

if(CPACK_GENERATOR STREQUAL "DEB")
  include(${CMAKE_CURRENT_LIST_DIR}/stage_debian.cmake)
else()
  execute_process(
    COMMAND ${CMAKE_CURRENT_LIST_DIR}/carry_libraries.sh ${CPACK_TEMPORARY_DIRECTORY}
      ${CPACK_FLEETMARK_OPENED_LIBRARIES}
    COMMAND_ERROR_IS_FATAL ANY)
endif()
