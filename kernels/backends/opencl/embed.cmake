# Writes OUTPUT, a C++ file that holds the text of each of SOURCES under its path from ROOT.
set(entries "")
foreach(source IN LISTS SOURCES)
  file(READ ${source} text)
  file(RELATIVE_PATH name ${ROOT} ${source})
  string(APPEND entries "      {\"${name}\", R\"source(#line 1 \"${name}\"\n${text})source\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"kernels/backends/opencl/sources.h\"

#include <map>

std::string_view fleetmark::kernels::opencl::EmbeddedSource(std::string_view name) {
  static const std::map<std::string_view, std::string_view> sources = {
${entries}  };
  return sources.at(name);
}
")
