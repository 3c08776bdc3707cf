/* libmicrohttpd, loaded only to serve. It brings a TLS library with it, and linking the two doubles
 * the time in which every other command starts. */
#pragma once

#include "base/error.h"

#include <microhttpd.h>

// clang-format off
#define HTTP_FUNCTIONS(X) \
    X(start_daemon) \
    X(stop_daemon) \
    X(get_daemon_info) \
    X(get_connection_info) \
    X(get_connection_values_n) \
    X(lookup_connection_value) \
    X(create_response_from_buffer) \
    X(add_response_header) \
    X(queue_response) \
    X(destroy_response)
// clang-format on

#define HTTP_MEMBER(name) __typeof__(MHD_##name) *name;

extern struct http_library {
    HTTP_FUNCTIONS(HTTP_MEMBER)
} http;

bool http_load(struct error *error);
