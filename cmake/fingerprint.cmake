# Writes OUTPUT, a C file that defines a hash of the sources under SOURCE_DIR.
file(GLOB_RECURSE sources "${SOURCE_DIR}/*.[ch]")
set(hashes "")
foreach(source IN LISTS sources)
  file(SHA1 "${source}" hash)
  string(APPEND hashes "${hash}")
endforeach()
string(SHA1 fingerprint "${hashes}")
string(SUBSTRING "${fingerprint}" 0 16 fingerprint)
file(WRITE "${OUTPUT}" "#include \"snapshot/build_fingerprint.h\"\n"
                       "const uint64_t BUILD_FINGERPRINT = 0x${fingerprint}U;\n")
