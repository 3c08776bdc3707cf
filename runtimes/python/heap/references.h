/* An object's references, each once, with their names. It allocates nothing on Python's heap. */
#pragma once

#include "python/heap/layouts.h"

enum reference_traits {
    UNCOUNTED = 1, /* the target's count does not include it */
    UNSPOKEN = 2,  /* it is counted, but another way to the target says more */
    WEAK = 4,
    TO_GLOBALS = 8,
    TO_PART = 16, /* to a dict or tuple that is only the holder's, and is shown as a part of it */
};

struct reference {
    PyObject *target; /* NULL is allowed, and is no reference */
    hf_kind kind;
    unsigned traits;
    const char *name;
    PyObject *key; /* that serves as the name */
    Py_ssize_t index_plus_one;
};

struct walker {
    void (*on_reference)(struct walker *walker, const struct reference *reference);

    /* Optional. The locals that follow are that frame's. */
    void (*on_frame)(struct walker *walker, frame_t *frame, int depth);

    /* Optional, for a slot of a running frame's stack that may be stale. */
    void (*on_doubtful)(struct walker *walker, PyObject *pointer);

    bool enters_parts;  /* rather than report the reference to one */
    frame_t *unsettled; /* it is in the middle of an instruction, so its stack is not to be read */
    bool failed;        /* for lack of memory */
    struct layouts layouts;
    bool is_listing;
    struct pointers listed; /* the targets so far, which tp_traverse will repeat */
};

void walker_free(struct walker *walker);

static inline void report(struct walker *walker, struct reference reference)
{
    if (!reference.target)
        return;
    if (walker->is_listing && !(reference.traits & UNCOUNTED))
        walker->failed |= !pointers_push(&walker->listed, reference.target);
    walker->on_reference(walker, &reference);
}

static inline void report_internal(struct walker *walker, const char *name, void *target)
{
    report(walker, (struct reference){target, HF_REF_INTERNAL, .name = name});
}

/* A reference that has no name goes by its target's type. */
static inline const char *name_for_unnamed(PyObject *target)
{
    const char *type = Py_TYPE(target)->tp_name;
    return strrchr(type, '.') ? strrchr(type, '.') + 1 : type;
}

void walk_object(struct walker *walker, PyObject *object, const struct layout *layout);

/* A dict's entries, as references of that kind. */
void walk_entries(struct walker *walker, PyObject *dict, hf_kind kind);

/* A threading.local has each thread's attributes in a dict, which a snapshot shows as empty: the
 * attributes are the object's own. */
void visit_thread_dicts(struct walker *walker, PyObject *local, const struct layout *layout,
                        void (*visit)(struct walker *walker, PyObject *dict));

/* The objects that `walk_object` would show as parts of the object; NULL where none. */
struct parts {
    PyObject *dict;
    PyObject *closure;
    PyObject *defaults;
    PyObject *buffer; /* of a stream in memory, whose end may never have been written */
};

struct parts parts_of(PyObject *object, const struct layout *layout);
