# The headers that modules are built against, and the version that is derived from them.

set(FLEETMARK_INTERFACE_HEADERS "")
foreach(name check device errors kernel module parallel pattern problem shared_library)
  set(header ${PROJECT_SOURCE_DIR}/kernels/core/${name}.h)
  if(EXISTS ${header})
    list(APPEND FLEETMARK_INTERFACE_HEADERS ${header})
  endif()
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${FLEETMARK_INTERFACE_HEADERS})

# Comments and layout are left out, so that rewording a header does not refuse users' modules.
set(declarations "")
foreach(header IN LISTS FLEETMARK_INTERFACE_HEADERS)
  file(READ ${header} text)
  string(REGEX REPLACE "//[^\n]*|[ \r\n]+" "" text "${text}")
  string(APPEND declarations "${text}")
endforeach()
string(SHA256 abi "${declarations}")
string(SUBSTRING ${abi} 0 12 abi)

set(FLEETMARK_GENERATED_DIR ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(CONFIGURE OUTPUT ${FLEETMARK_GENERATED_DIR}/kernels/core/abi.h CONTENT [[
// Generated: a hash of the headers that modules are built against.
#pragma once
#define FLEETMARK_ABI "@abi@"
]] @ONLY)
