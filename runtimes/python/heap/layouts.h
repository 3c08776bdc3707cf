/* Where the instances of each type keep their references, worked out once for each walk. */
#pragma once

#include "python/names.h"
#include "python/table.h"

/* What an object has beyond its slots and attributes. */
enum contents {
    HAS_NO_MORE,
    HAS_DICT,
    HAS_LIST,
    HAS_TUPLE,
    HAS_SET,
    HAS_TYPE,
    HAS_MODULE,
    HAS_FUNCTION,
    HAS_CODE,
    HAS_GENERATOR,
    HAS_FRAME,
    HAS_REFERENT,
    HAS_ARRAY, /* NumPy's */
    HAS_LRU_CACHE,
    HAS_BYTES_IO,
    HAS_STRING_IO,
    HAS_MEMO,       /* a Pickler's */
    HAS_C_DATA,     /* ctypes' */
    HAS_COMPRESSOR, /* zlib's, as is the next */
    HAS_DECOMPRESSOR,
    HAS_CONTEXT_PAIRS, /* a node of a Context's trie */
    HAS_GREENLET,
    HAS_THREAD_DICTS, /* a threading.local's attributes, with a dict for each thread */
    HAS_UNTRAVERSED,  /* members that its tp_traverse leaves out, since they are in no cycle */
};

struct slot {
    const char *name;
    Py_ssize_t offset;
    hf_kind kind;
};

struct layout {
    PyTypeObject *type;
    enum contents contents;
    hf_role role;
    traverseproc traverse; /* if it may know of references that the rest does not */
    PyCFunction measure;   /* a `__sizeof__` that is known to run no Python code */
    getter top_frame;      /* a greenlet's, if the frames behind that one may be followed */
    size_t opaque_size;    /* of a C struct that may have references which nothing declares */
    name_buffer name;
    size_t slot_count;
    struct slot slots[];
};

struct layouts {
    struct table by_type;
};

bool layouts_prepare(void);

const struct layout *layouts_add(struct layouts *layouts, PyTypeObject *type);

/* NULL without memory. */
static inline const struct layout *layout_of(struct layouts *layouts, PyTypeObject *type)
{
    const struct layout *known =
        (const struct layout *)table_get(&layouts->by_type, (uintptr_t)type);
    return known ? known : layouts_add(layouts, type);
}

void layouts_free(struct layouts *layouts);

/* The beginnings of structs that have been the same in every release, but are in no header here. */
struct numpy_type {
    PyObject head;
    PyTypeObject *scalar;
    char kind;
};

struct numpy_array {
    PyObject head;
    PyObject **data;
    int dimension_count;
    Py_ssize_t *dimensions;
    Py_ssize_t *strides;
    PyObject *base;
    struct numpy_type *element;
    int flags;
};

#define NUMPY_OWNS_DATA 0x4

static inline Py_ssize_t numpy_length(const struct numpy_array *array)
{
    Py_ssize_t count = 1;
    for (int i = 0; i < array->dimension_count; i++)
        count *= array->dimensions[i];
    return count;
}

struct bytes_io {
    PyObject head;
    PyObject *bytes;
};

/* Until it is read or seeks, it gathers its text in objects, and then it has `characters`. */
struct string_io {
    PyObject head;
    Py_UCS4 *characters;
    Py_ssize_t position;
    Py_ssize_t length;
    size_t capacity;
    int state;
#if PYTHON_FROM(14)
    _PyUnicodeWriter *writer;
#elif PYTHON_FROM(12)
    _PyUnicodeWriter writer[1];
#else
    PyObject *joined_pieces; /* lists of strings */
    PyObject *pieces;
#endif
};

struct pickler {
    PyObject head;
    struct {
        size_t mask;
        size_t used;
        size_t capacity;
        struct {
            PyObject *object;
            Py_ssize_t number;
        } * entries;
    } * memo;
};

struct c_data {
    PyObject head;
    char *memory;
    int owns_memory;
    PyObject *base;
    Py_ssize_t size;
};

/* A z_stream follows the head. */
struct zlib_object {
    PyObject head;
    void *buffers_and_message[7];
    void *state; /* NULL once the stream has ended */
};

struct context_node {
    PyVarObject head;
    uint32_t bitmap_or_hash;
    PyObject *pairs[]; /* a variable and its value, or NULL and another node */
};

struct context_variable {
    PyObject head;
    PyObject *name;
};

struct greenlet {
    PyObject head;
    PyObject *weak_references_and_dict[2];
    void *state; /* NULL while it is being made or freed */
};

struct lru_link {
    PyObject head;
    struct lru_link *previous;
    struct lru_link *next;
    Py_hash_t hash;
    PyObject *key;
    PyObject *result;
};

#define LRU_LINK_NAME "functools._lru_list_elem"
