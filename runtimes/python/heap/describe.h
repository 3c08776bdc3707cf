/* An object's class, size, name and value, for a snapshot. */
#pragma once

#include "python/heap/references.h"

#define LONGEST_STRING 65536

/* Where the text of a description is kept. */
struct wording {
    name_buffer name;
    name_buffer file;
    char string[LONGEST_STRING];
};

void describe_object(PyObject *object, struct layouts *layouts, const struct layout *layout,
                     struct wording *wording, struct hf_object *described);

/* Of a dict that has a module's variables, after `describe_object`. */
void describe_globals(PyObject *dict, struct wording *wording, struct hf_object *described);

void report_value(PyObject *object, const struct layout *layout, struct wording *wording,
                  hf_sink *sink);
void report_figure(hf_sink *sink, const char *name, int64_t value);
