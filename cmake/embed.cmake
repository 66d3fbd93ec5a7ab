# Writes OUTPUT, a C++ file that holds the text of each of FILES under its path relative to ROOT.
set(text "#include \"device/kernel_source.hpp\"\n\nnamespace brisk {\n\nstatic constexpr EmbeddedFile kFiles[] = {\n")
foreach(file IN LISTS FILES)
  file(READ ${file} content)
  file(RELATIVE_PATH path ${ROOT} ${file})
  string(APPEND text "{\"${path}\", R\"embedded(${content})embedded\"},\n")
endforeach()
string(APPEND text "};\n\nstd::span<const EmbeddedFile> embeddedFiles() { return kFiles; }\n\n}  // namespace brisk\n")
file(WRITE ${OUTPUT} "${text}")
