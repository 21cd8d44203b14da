# Writes OUTPUT, which defines the constants of page_parts.h. Each is the files that the variable of
# its name lists, joined.
set(source "#include \"server/web/page_parts.h\"\n")
foreach(name kPageMarkup kPageStyle kPageScript kChartLibrary)
  string(APPEND source "const char fleetmark::${name}[] = R\"embedded(")
  foreach(file IN LISTS ${name})
    file(READ ${file} text)
    string(APPEND source "${text}")
  endforeach()
  string(APPEND source ")embedded\";\n")
endforeach()
file(WRITE ${OUTPUT} "${source}")
