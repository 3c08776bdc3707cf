/* The options of `holdfast record`, most of which are the settings that a binding is given. */
#pragma once

#include "common/settings.h"
#include "views/view.h"

struct record_options {
    struct settings settings;
    pid_t pid;         /* 0 if a program is to be run */
    uint64_t duration; /* in nanoseconds */
    bool stream;
    bool unfolded;
};
DEFINE_OPTIONS(record_options)

extern const struct option_spec RECORD_OPTIONS[];
