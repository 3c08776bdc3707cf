/* What a class's name alone says about who wrote it. */
#pragma once

#include "base/map.h"

/* The bytes of the name, with a dot, that tell its maker: `com.acme.`, `org.apache.kafka.` or
 * `shop.`. None in the default package. */
size_t java_namespace_length(const char *class_name);

struct package_facts {
    uint64_t maker;  /* a hash of that much of the name */
    bool is_default; /* it is in no package */
    bool has_domain; /* it begins with a domain name, reversed */
    bool is_library; /* a well-known one */
    bool is_shaded;  /* a library that was moved under another's name */
};

/* The well-known libraries, for `read_package`. */
bool index_known_libraries(struct map *libraries, struct error *error);
struct package_facts read_package(const struct map *libraries, const char *class_name);

/* Whether a main class only starts other people's code: a server, a test runner or the like. */
bool is_launcher(const char *class_name);
