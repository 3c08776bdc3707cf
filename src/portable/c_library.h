/* Tells which C library a program will have. */
#pragma once

enum c_library { C_LIBRARY_GLIBC, C_LIBRARY_MUSL };

/* `program` is looked for on the PATH. A script or a static program is taken to start programs of
 * the system's own kind. */
enum c_library c_library_of_program(const char *program);
