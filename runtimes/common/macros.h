/* The small macros that every binding wants, since none may include Holdfast's own headers. */
#pragma once

#include <stdint.h> /* for __GLIBC__ */

#define COUNT_OF(items) (sizeof(items) / sizeof((items)[0]))
#define UNUSED __attribute__((unused))

/* Calls `release` with the variable's address when the variable goes out of scope. */
#define SCOPED(release) __attribute__((cleanup(release)))

/* glibc keeps room for a few such bytes even in libraries that come by dlopen. */
#ifdef __GLIBC__
#define QUICK_THREAD_LOCAL __attribute__((tls_model("initial-exec"))) _Thread_local
#else
#define QUICK_THREAD_LOCAL _Thread_local
#endif
