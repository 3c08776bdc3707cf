/* The functions of libarchive that archive.c looks up. */
#pragma once

#include <archive.h>
#include <archive_entry.h>

// clang-format off
#define ARCHIVE_FUNCTIONS(X) \
    X(read_new) X(read_free) X(read_open1) X(read_next_header) X(read_data) \
    X(read_set_callback_data) X(read_set_read_callback) X(read_set_seek_callback) \
    X(read_support_filter_xz) X(read_support_filter_bzip2) X(read_support_filter_lz4) \
    X(read_support_format_raw) X(read_support_format_zip) X(read_support_format_7zip) \
    X(read_support_format_tar) X(read_has_encrypted_entries) \
    X(entry_pathname) X(entry_filetype) X(entry_is_encrypted) X(errno) X(error_string)
// clang-format on
