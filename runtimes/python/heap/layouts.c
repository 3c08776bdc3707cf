#include "python/heap/layouts.h"

#include "python/modules.h"

#define AT(type, member) offsetof(type, member)

/* References that a type has no member for. */
static const struct unlisted {
    const char *type;
    struct slot slot;
} UNLISTED[] = {
    {"BaseException", {"args", AT(PyBaseExceptionObject, args), HF_REF_FIELD}},
    {"BaseException", {"__traceback__", AT(PyBaseExceptionObject, traceback), HF_REF_FIELD}},
    {"BaseException", {"__context__", AT(PyBaseExceptionObject, context), HF_REF_FIELD}},
    {"BaseException", {"__cause__", AT(PyBaseExceptionObject, cause), HF_REF_FIELD}},
    {"traceback", {"tb_next", AT(PyTracebackObject, tb_next), HF_REF_FIELD}},
    {"function", {"__code__", AT(PyFunctionObject, func_code), HF_REF_FIELD}},
    {"function", {"__defaults__", AT(PyFunctionObject, func_defaults), HF_REF_FIELD}},
    {"function", {"__kwdefaults__", AT(PyFunctionObject, func_kwdefaults), HF_REF_FIELD}},
    {"function", {"__annotations__", AT(PyFunctionObject, func_annotations), HF_REF_FIELD}},
    {"function", {"__name__", AT(PyFunctionObject, func_name), HF_REF_FIELD}},
    {"function", {"__qualname__", AT(PyFunctionObject, func_qualname), HF_REF_FIELD}},
    {"cell", {"cell_contents", AT(PyCellObject, ob_ref), HF_REF_INTERNAL}},
    {"builtin_function_or_method", {"__self__", AT(PyCFunctionObject, m_self), HF_REF_FIELD}},
    {"code", {"variable names", AT(PyCodeObject, co_localsplusnames), HF_REF_INTERNAL}},
    {"code", {"variable kinds", AT(PyCodeObject, co_localspluskinds), HF_REF_INTERNAL}},
    {"numpy.ndarray", {"base", AT(struct numpy_array, base), HF_REF_FIELD}},
    {"numpy.ndarray", {"dtype", AT(struct numpy_array, element), HF_REF_FIELD}},
    {LRU_LINK_NAME, {"key", AT(struct lru_link, key), HF_REF_FIELD}},
    {LRU_LINK_NAME, {"result", AT(struct lru_link, result), HF_REF_FIELD}},
};

/* Types that are written in C. A subtype is like the nearest. Those that are `measured` have a
 * `__sizeof__` that is safe to call, and those that are `complete` no reference that we miss. */
static const struct known {
    const char *type;
    enum contents contents;
    hf_role role;
    bool is_measured;
    bool is_complete;
} KNOWN[] = {
    {"object", HAS_NO_MORE, HF_ROLE_PLAIN, false, true},
    {"dict", HAS_DICT, HF_ROLE_MAP, true, true},
    {"list", HAS_LIST, HF_ROLE_SEQUENCE, true, true},
    {"tuple", HAS_TUPLE, HF_ROLE_SEQUENCE, false, true},
    {"set", HAS_SET, HF_ROLE_SEQUENCE, true, true},
    {"frozenset", HAS_SET, HF_ROLE_SEQUENCE, true, true},
    {"str", HAS_NO_MORE, HF_ROLE_DATA, true, true},
    {"int", HAS_NO_MORE, HF_ROLE_DATA, true, true},
    {"bool", HAS_NO_MORE, HF_ROLE_DATA, true, true},
    {"float", HAS_NO_MORE, HF_ROLE_DATA, false, true},
    {"bytes", HAS_NO_MORE, HF_ROLE_DATA, false, true},
    {"bytearray", HAS_NO_MORE, HF_ROLE_DATA, true, true},
    {"type", HAS_TYPE, HF_ROLE_CLASS, false, false},
    {"module", HAS_MODULE, HF_ROLE_MODULE, false, false},
    {"function", HAS_FUNCTION, HF_ROLE_FUNCTION, false, false},
    {"code", HAS_CODE, HF_ROLE_PLAIN, true, true},
    {"cell", HAS_NO_MORE, HF_ROLE_INTERNAL, false, true},
    {"generator", HAS_GENERATOR, HF_ROLE_STACK, true, true},
    {"coroutine", HAS_GENERATOR, HF_ROLE_STACK, true, true},
    {"async_generator", HAS_GENERATOR, HF_ROLE_STACK, true, true},
    {"frame", HAS_FRAME, HF_ROLE_STACK, true, true},
    {"weakref.ReferenceType", HAS_REFERENT, HF_ROLE_PLAIN, false, false},
    {"collections.OrderedDict", HAS_DICT, HF_ROLE_MAP, true, false},
    {"collections.deque", HAS_NO_MORE, HF_ROLE_SEQUENCE, true, false},
    {"array.array", HAS_NO_MORE, HF_ROLE_PLAIN, true, false},
    {"_io.BufferedReader", HAS_NO_MORE, HF_ROLE_PLAIN, true, false},
    {"_io.BufferedWriter", HAS_NO_MORE, HF_ROLE_PLAIN, true, false},
    {"_io.BufferedRandom", HAS_NO_MORE, HF_ROLE_PLAIN, true, false},
    {"_io.BytesIO", HAS_BYTES_IO, HF_ROLE_PLAIN, false, false},
    {"_io.StringIO", HAS_STRING_IO, HF_ROLE_PLAIN, false, false},
    {"_io.TextIOWrapper", HAS_UNTRAVERSED, HF_ROLE_PLAIN, false, false},
    {"_ctypes._CData", HAS_C_DATA, HF_ROLE_PLAIN, false, false},
    {"_pickle.Pickler", HAS_MEMO, HF_ROLE_PLAIN, true, false},
    {"_pickle.Unpickler", HAS_NO_MORE, HF_ROLE_PLAIN, true, false},
    {"_sre.SRE_Scanner", HAS_UNTRAVERSED, HF_ROLE_PLAIN, false, false},
    {"_thread._local", HAS_THREAD_DICTS, HF_ROLE_PLAIN, false, false},
    {"_struct.Struct", HAS_NO_MORE, HF_ROLE_PLAIN, true, false},
    {"xml.etree.ElementTree.Element", HAS_NO_MORE, HF_ROLE_PLAIN, true, false},
    {"zlib.Compress", HAS_COMPRESSOR, HF_ROLE_PLAIN, false, false},
    {"zlib.Decompress", HAS_DECOMPRESSOR, HF_ROLE_PLAIN, false, false},
#if PYTHON_FROM(13)
    {"_queue.SimpleQueue", HAS_NO_MORE, HF_ROLE_SEQUENCE, false, false},
#endif
    {"decimal.Decimal", HAS_NO_MORE, HF_ROLE_PLAIN, true, false},
    {"functools._lru_cache_wrapper", HAS_LRU_CACHE, HF_ROLE_PLAIN, false, false},
    {"hamt_bitmap_node", HAS_CONTEXT_PAIRS, HF_ROLE_PLAIN, false, false},
    {"hamt_collision_node", HAS_CONTEXT_PAIRS, HF_ROLE_PLAIN, false, false},
    {"greenlet.greenlet", HAS_GREENLET, HF_ROLE_STACK, false, false},
    {"numpy.ndarray", HAS_ARRAY, HF_ROLE_PLAIN, true, true},
};

/* What every class statement's type has. */
static destructor class_dealloc;
static traverseproc class_traverse;

bool layouts_prepare(void)
{
    OWNED *class = PyObject_CallFunction((PyObject *)&PyType_Type, "s(){}", "Example");
    if (class) {
        class_dealloc = ((PyTypeObject *)class)->tp_dealloc;
        class_traverse = ((PyTypeObject *)class)->tp_traverse;
        PyType_Type.tp_clear(class); /* or its cycles would leave it in the snapshot */
    }
    return class;
}

static bool is_written_in_c(const PyTypeObject *type)
{
    return type->tp_dealloc != class_dealloc || type->tp_traverse != class_traverse;
}

/* A class statement may have chosen any name. */
static bool is_called(const PyTypeObject *type, const char *name)
{
    return strcmp(type->tp_name, name) == 0 && (!(type->tp_flags & Py_TPFLAGS_HEAPTYPE) ||
                                                (is_written_in_c(type) && strchr(name, '.')));
}

static void add_slot(struct layout *layout, struct slot slot)
{
    const PyTypeObject *type = layout->type;
    for (size_t i = 0; i < layout->slot_count; i++)
        if (layout->slots[i].offset == slot.offset)
            return;
    if (slot.offset != type->tp_dictoffset && slot.offset != type->tp_weaklistoffset)
        layout->slots[layout->slot_count++] = slot;
}

/* A subtype in C may have moved a member, as mypyc's do with `__dict__`. */
static bool is_overridden(const struct layout *layout, const PyTypeObject *owner, const char *name)
{
    for (const PyTypeObject *type = layout->type; type != owner; type = type->tp_base)
        for (const PyMemberDef *member = type->tp_members; member && member->name; member++)
            if (is_written_in_c(type) && strcmp(member->name, name) == 0)
                return true;
    return strcmp(name, "__dict__") == 0 || strcmp(name, "__weakref__") == 0;
}

static void add_slots(struct layout *layout, const PyTypeObject *type)
{
    for (const PyMemberDef *member = type->tp_members; member && member->name; member++)
        if ((member->type == T_OBJECT || member->type == T_OBJECT_EX) &&
            !is_overridden(layout, type, member->name))
            add_slot(layout, (struct slot){member->name, member->offset, HF_REF_FIELD});
    for (size_t i = 0; i < Py_ARRAY_LENGTH(UNLISTED); i++)
        if (is_called(type, UNLISTED[i].type))
            add_slot(layout, UNLISTED[i].slot);
}

static PyCFunction find_measure(const PyTypeObject *type)
{
    for (; type; type = type->tp_base)
        for (const PyMethodDef *method = type->tp_methods; method && method->ml_name; method++)
            if (strcmp(method->ml_name, "__sizeof__") == 0)
                return method->ml_flags == METH_NOARGS || method->ml_flags == METH_VARARGS
                           ? method->ml_meth
                           : NULL;
    return NULL;
}

/* From Python 3.12 some frames lie on the C stack, which a suspended greenlet has lost. Since its
 * release 3.0.3 it takes those out of the chain. */
static getter find_top_frame(const PyTypeObject *type)
{
    name_buffer buffer;
    const char *version = text_of(module_global("greenlet", "__version__"), buffer);
    bool is_chain_whole = (version && strverscmp(version, "3.0.3") >= 0) || !PYTHON_FROM(12);
    for (const PyGetSetDef *member = type->tp_getset; member && member->name; member++)
        if (is_chain_whole && strcmp(member->name, "gr_frame") == 0)
            return member->get;
    return NULL;
}

/* A tuple whose members are its items. */
static bool is_struct_sequence(const PyTypeObject *type)
{
    return type->tp_base == &PyTuple_Type && type->tp_members && type->tp_members->name &&
           type->tp_members->offset == AT(PyTupleObject, ob_item);
}

static void adopt_nearest_known(struct layout *layout, const PyTypeObject *struct_type)
{
    for (const PyTypeObject *type = struct_type; type; type = type->tp_base) {
        for (const struct known *known = KNOWN; known < KNOWN + Py_ARRAY_LENGTH(KNOWN); known++) {
            if (!is_called(type, known->type))
                continue;
            bool is_same = type == struct_type;
            bool keeps_role = type == layout->type || known->role != HF_ROLE_DATA;
            bool has_members = is_struct_sequence(struct_type);
            layout->contents = has_members ? HAS_NO_MORE : known->contents;
            layout->role = keeps_role && !has_members ? known->role : HF_ROLE_PLAIN;
            layout->measure = known->is_measured ? find_measure(type) : NULL;
            layout->top_frame = known->contents == HAS_GREENLET ? find_top_frame(type) : NULL;
            if (is_same && known->is_complete)
                return;
            layout->traverse = struct_type->tp_traverse;
            if (!layout->traverse || layout->contents == HAS_UNTRAVERSED ||
                !is_runtime_address((void *)layout->traverse))
                layout->opaque_size = (size_t)struct_type->tp_basicsize;
            return;
        }
    }
}

__attribute__((nonnull)) const struct layout *layouts_add(struct layouts *layouts,
                                                          PyTypeObject *type)
{
    size_t most_slots = Py_ARRAY_LENGTH(UNLISTED);
    for (const PyTypeObject *base = type; base; base = base->tp_base)
        for (const PyMemberDef *member = base->tp_members; member && member->name; member++)
            most_slots++;
    uintptr_t *place = table_place(&layouts->by_type, (uintptr_t)type);
    struct layout *layout =
        place ? calloc(1, sizeof *layout + most_slots * sizeof(struct slot)) : NULL;
    if (!layout)
        return NULL;
    *place = (uintptr_t)layout;
    layout->type = type;
    name_buffer name;
    snprintf(layout->name, sizeof layout->name, "%s", type_name(type, name));
    const PyTypeObject *struct_type = type;
    while (!is_written_in_c(struct_type) && struct_type->tp_base)
        struct_type = struct_type->tp_base;
    adopt_nearest_known(layout, struct_type);
    for (const PyTypeObject *base = type; base; base = base->tp_base)
        add_slots(layout, base);
    /* Some of its items may have no names. */
    Py_ssize_t last = is_struct_sequence(type) && layout->slot_count
                          ? layout->slots[layout->slot_count - 1].offset
                          : 0;
    for (Py_ssize_t offset = AT(PyTupleObject, ob_item);
         offset < last && layout->slot_count < most_slots; offset += (Py_ssize_t)sizeof(void *))
        add_slot(layout, (struct slot){NULL, offset, HF_REF_INTERNAL});
    return layout;
}

void layouts_free(struct layouts *layouts)
{
    for (size_t i = 0; i < layouts->by_type.capacity; i++)
        free((void *)layouts->by_type.rows[i].value);
    table_free(&layouts->by_type);
}
