#include "python/heap/references.h"

#include "python/heap/frames.h"

#define SHORT_LIST 16

void walker_free(struct walker *walker)
{
    layouts_free(&walker->layouts);
    pointers_free(&walker->listed);
}

static void note_as_listed(struct walker *walker, void *target)
{
    walker->failed |= walker->is_listing && target && !pointers_push(&walker->listed, target);
}

static void walk_items(struct walker *walker, PyObject *const *items, Py_ssize_t count)
{
    for (Py_ssize_t i = 0; i < count; i++)
        report(walker, (struct reference){items[i], HF_REF_ARRAY_ELEMENT, .index_plus_one = i + 1});
}

void walk_entries(struct walker *walker, PyObject *dict, hf_kind kind)
{
    bool owns_keys = !((PyDictObject *)dict)->ma_values;
    PyObject *key, *value;
    for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &key, &value);) {
        report(walker, (struct reference){value, kind, .key = key});
        if (owns_keys)
            report(walker, (struct reference){.target = key, HF_REF_KEY});
    }
}

static void walk_set(struct walker *walker, const PySetObject *set)
{
    Py_ssize_t count = 0;
    /* A deleted entry has the hash that no object has. */
    for (const setentry *entry = set->table; entry <= set->table + set->mask; entry++)
        if (entry->key && entry->hash != -1)
            report(walker,
                   (struct reference){entry->key, HF_REF_ARRAY_ELEMENT, .index_plus_one = ++count});
}

static PyObject *if_unshared(PyObject *part, const PyTypeObject *type)
{
    return part && Py_REFCNT(part) == 1 && Py_TYPE(part) == type ? part : NULL;
}

/* The bytes or the string in which a BytesIO or a StringIO has its contents; NULL if none. */
static PyObject *buffer_of(PyObject *object, const struct layout *layout)
{
#if PYTHON_FROM(12)
    if (layout->contents == HAS_STRING_IO) {
        const _PyUnicodeWriter *writer = ((struct string_io *)object)->writer;
        return writer ? writer->buffer : NULL;
    }
#endif
    return layout->contents == HAS_BYTES_IO ? ((struct bytes_io *)object)->bytes : NULL;
}

struct parts parts_of(PyObject *object, const struct layout *layout)
{
    if (layout->contents == HAS_MODULE)
        return (struct parts){0};
    PyObject *closure = layout->contents == HAS_FUNCTION ? PyFunction_GET_CLOSURE(object) : NULL;
    PyObject *defaults = layout->contents == HAS_FUNCTION ? PyFunction_GET_DEFAULTS(object) : NULL;
    PyObject *buffer = buffer_of(object, layout);
    return (struct parts){if_unshared(attributes_of(object).dict, &PyDict_Type),
                          if_unshared(closure, &PyTuple_Type), if_unshared(defaults, &PyTuple_Type),
                          buffer ? if_unshared(buffer, Py_TYPE(buffer)) : NULL};
}

/* True if the part's own references are to follow. */
static bool enter_part(struct walker *walker, PyObject *part)
{
    if (walker->enters_parts)
        note_as_listed(walker, part);
    else
        report(walker, (struct reference){part, HF_REF_INTERNAL, .traits = TO_PART});
    return walker->enters_parts;
}

static void walk_attributes(struct walker *walker, PyObject *object, const struct layout *layout)
{
    struct attributes attributes = attributes_of(object);
    if (attributes.values) {
        const PyDictUnicodeEntry *keys = DK_UNICODE_ENTRIES(shared_keys(layout->type));
        for (Py_ssize_t i = 0; i < value_count(layout->type, attributes.values); i++)
            report(walker, (struct reference){attributes.values->values[i], HF_REF_FIELD,
                                              .key = keys[i].me_key});
    } else if (attributes.dict && !parts_of(object, layout).dict) {
        report(walker, (struct reference){attributes.dict, HF_REF_FIELD,
                                          layout->contents == HAS_MODULE ? TO_GLOBALS : 0,
                                          .name = "__dict__"});
    } else if (attributes.dict && enter_part(walker, attributes.dict)) {
        bool was_listing = walker->is_listing;
        walker->is_listing = false;
        walk_entries(walker, attributes.dict,
                     layout->contents == HAS_TYPE ? HF_REF_STATIC_FIELD : HF_REF_FIELD);
        walker->is_listing = was_listing;
    }
}

static void walk_closure(struct walker *walker, PyObject *function, PyObject *closure)
{
    const PyCodeObject *code = (PyCodeObject *)PyFunction_GET_CODE(function);
    if (!enter_part(walker, closure))
        return;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(closure); i++) {
        Py_ssize_t place = code->co_nlocalsplus - code->co_nfreevars + i;
        PyObject *name =
            i < code->co_nfreevars ? PyTuple_GET_ITEM(code->co_localsplusnames, place) : NULL;
        report(walker, (struct reference){PyTuple_GET_ITEM(closure, i), HF_REF_CELL, .key = name});
    }
}

/* They belong to the last of the positional parameters. */
static void walk_defaults(struct walker *walker, PyObject *function, PyObject *defaults)
{
    const PyCodeObject *code = (PyCodeObject *)PyFunction_GET_CODE(function);
    if (!enter_part(walker, defaults))
        return;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(defaults); i++) {
        Py_ssize_t place = code->co_argcount - PyTuple_GET_SIZE(defaults) + i;
        PyObject *name = place >= 0 ? PyTuple_GET_ITEM(code->co_localsplusnames, place) : NULL;
        report(walker,
               (struct reference){PyTuple_GET_ITEM(defaults, i), HF_REF_UPVALUE, .key = name});
    }
}

static void walk_slots(struct walker *walker, PyObject *object, const struct layout *layout)
{
    bool is_function = layout->contents == HAS_FUNCTION;
    for (const struct slot *slot = layout->slots; slot < layout->slots + layout->slot_count;
         slot++) {
        PyObject *target = *(PyObject **)((char *)object + slot->offset);
        if (is_function && target && target == parts_of(object, layout).closure)
            walk_closure(walker, object, target);
        else if (is_function && target && target == parts_of(object, layout).defaults)
            walk_defaults(walker, object, target);
        else
            report(walker,
                   (struct reference){
                       target, slot->kind,
                       is_function && target == PyFunction_GET_GLOBALS(object) ? TO_GLOBALS : 0,
                       .name = slot->name});
    }
}

static void walk_type(struct walker *walker, PyTypeObject *type)
{
    report_internal(walker, "bases", type->tp_bases);
#if PYTHON_FROM(12)
    /* The interpreter's own types have a number there. */
    if (!(type->tp_flags & _Py_TPFLAGS_STATIC_BUILTIN))
        report_internal(walker, "subclasses", type->tp_subclasses);
    report_internal(walker, "mro", type->tp_mro);
#else
    report_internal(walker, "subclasses", type->tp_subclasses);
#endif
    if (!(type->tp_flags & Py_TPFLAGS_HEAPTYPE))
        return;
    const PyHeapTypeObject *class = (PyHeapTypeObject *)type;
    report_internal(walker, "name", class->ht_name);
    report_internal(walker, "qualname", class->ht_qualname);
    report_internal(walker, "slots", class->ht_slots);
    for (Py_ssize_t i = 0; class->ht_cached_keys && i < class->ht_cached_keys->dk_nentries; i++)
        report(walker,
               (struct reference){.target = DK_UNICODE_ENTRIES(class->ht_cached_keys)[i].me_key,
                                  HF_REF_KEY});
}

static void walk_code(struct walker *walker, const PyCodeObject *code)
{
#if PYTHON_FROM(12)
    const _PyCoCached *cached = code->_co_cached;
    PyObject *const kept[] = {
        cached ? cached->_co_code : NULL, cached ? cached->_co_varnames : NULL,
        cached ? cached->_co_cellvars : NULL, cached ? cached->_co_freevars : NULL};
#else
    PyObject *const kept[] = {code->_co_code};
#endif
    for (size_t i = 0; i < Py_ARRAY_LENGTH(kept); i++)
        report_internal(walker, "cached", kept[i]);
}

static void walk_array(struct walker *walker, const struct numpy_array *array)
{
    if (!(array->flags & NUMPY_OWNS_DATA) || array->element->kind != 'O' || !array->data)
        return;
    walk_items(walker, array->data, numpy_length(array));
}

struct dict_search {
    PyObject *own;
    PyObject *last;
};

static int note_dict(PyObject *target, void *context)
{
    struct dict_search *search = context;
    if (PyDict_CheckExact(target) && target != search->own)
        search->last = target;
    return 0;
}

/* A bounded one has its links in a list as well as in the cache. It traverses what they hold as if
 * that were its own, and then the cache. */
static void walk_lru_cache(struct walker *walker, PyObject *wrapper, const struct layout *layout)
{
    struct dict_search search = {attributes_of(wrapper).dict, NULL};
    if (layout->traverse)
        layout->traverse(wrapper, note_dict, &search);
    report_internal(walker, "cache", search.last);
    PyObject *value;
    for (Py_ssize_t at = 0; search.last && PyDict_Next(search.last, &at, NULL, &value) &&
                            strcmp(Py_TYPE(value)->tp_name, LRU_LINK_NAME) == 0;) {
        report(walker, (struct reference){value, HF_REF_INTERNAL, .traits = UNSPOKEN});
        note_as_listed(walker, ((struct lru_link *)value)->key);
        note_as_listed(walker, ((struct lru_link *)value)->result);
        note_as_listed(walker, Py_TYPE(value));
    }
}

struct thread_dicts {
    struct walker *walker;
    void (*visit)(struct walker *walker, PyObject *dict);
};

/* The constructor's keywords are in a dict too, under strings. */
static int visit_if_by_thread(PyObject *target, void *context)
{
    const struct thread_dicts *dicts = context;
    PyObject *key, *value;
    for (Py_ssize_t at = 0; PyDict_CheckExact(target) && PyDict_Next(target, &at, &key, &value);)
        if (!PyUnicode_Check(key) && PyDict_CheckExact(value))
            dicts->visit(dicts->walker, value);
    return 0;
}

void visit_thread_dicts(struct walker *walker, PyObject *local, const struct layout *layout,
                        void (*visit)(struct walker *walker, PyObject *dict))
{
    if (layout->traverse && PyObject_GC_IsTracked(local))
        layout->traverse(local, visit_if_by_thread, &(struct thread_dicts){walker, visit});
}

static void walk_stream(struct walker *walker, PyObject *stream, const struct layout *layout)
{
    if (parts_of(stream, layout).buffer)
        enter_part(walker, buffer_of(stream, layout));
    else
        report_internal(walker, "buffer", buffer_of(stream, layout));
#if !PYTHON_FROM(12)
    if (layout->contents == HAS_STRING_IO) {
        report_internal(walker, "buffer", ((struct string_io *)stream)->joined_pieces);
        report_internal(walker, "buffer", ((struct string_io *)stream)->pieces);
    }
#endif
}

/* Only later releases traverse it. */
static void walk_memo(struct walker *walker, const struct pickler *pickler)
{
    for (size_t i = 0; pickler->memo && i < pickler->memo->capacity; i++)
        report_internal(walker, "memo", pickler->memo->entries[i].object);
}

/* What this leaves out is found by tp_traverse. */
static void walk_context_pairs(struct walker *walker, const struct context_node *node)
{
    for (Py_ssize_t i = 0; i + 1 < node->head.ob_size; i += 2)
        if (node->pairs[i] && PyContextVar_CheckExact(node->pairs[i]))
            report(walker,
                   (struct reference){node->pairs[i + 1], HF_REF_CELL,
                                      .key = ((struct context_variable *)node->pairs[i])->name});
}

static void walk_contents(struct walker *walker, PyObject *object, const struct layout *layout)
{
    switch (layout->contents) {
    case HAS_DICT:
        walk_entries(walker, object, HF_REF_PROPERTY);
        break;
    case HAS_LIST:
        walk_items(walker, ((PyListObject *)object)->ob_item, Py_SIZE(object));
        break;
    case HAS_TUPLE:
        walk_items(walker, ((PyTupleObject *)object)->ob_item, Py_SIZE(object));
        break;
    case HAS_SET:
        walk_set(walker, (PySetObject *)object);
        break;
    case HAS_TYPE:
        walk_type(walker, (PyTypeObject *)object);
        break;
    case HAS_CODE:
        walk_code(walker, (PyCodeObject *)object);
        break;
    case HAS_GENERATOR:
        walk_generator(walker, (PyGenObject *)object);
        break;
    case HAS_FRAME:
        walk_frame_object(walker, (PyFrameObject *)object);
        break;
    case HAS_CONTEXT_PAIRS:
        walk_context_pairs(walker, (struct context_node *)object);
        break;
    case HAS_GREENLET:
        walk_greenlet(walker, object, layout);
        break;
    case HAS_REFERENT:
        if (((PyWeakReference *)object)->wr_object != Py_None)
            report(walker,
                   (struct reference){((PyWeakReference *)object)->wr_object, HF_REF_INTERNAL,
                                      UNCOUNTED | WEAK, .name = "referent"});
        break;
    case HAS_ARRAY:
        walk_array(walker, (struct numpy_array *)object);
        break;
    case HAS_LRU_CACHE:
        walk_lru_cache(walker, object, layout);
        break;
    case HAS_MEMO:
        walk_memo(walker, (struct pickler *)object);
        break;
    case HAS_BYTES_IO:
    case HAS_STRING_IO:
        walk_stream(walker, object, layout);
        break;
    default:
        break;
    }
}

/* ---- What only tp_traverse knows ---- */

struct remainder {
    struct walker *walker;
    bool is_sequence;
    Py_ssize_t count;
};

/* A match is struck off by setting its lowest bit, and from the end of its run, which keeps a long
 * list sorted. */
static bool strike_off(struct pointers *listed, uintptr_t target)
{
    size_t low = 0;
    size_t end = listed->count;
    while (listed->count > SHORT_LIST && low < end) {
        size_t middle = low + (end - low) / 2;
        if ((uintptr_t)listed->at[middle] <= target)
            low = middle + 1;
        else
            end = middle;
    }
    for (size_t i = low ? low - 1 : 0; i < end; i++) {
        if ((uintptr_t)listed->at[i] == target) {
            listed->at[i] = (void *)(target | 1);
            return true;
        }
    }
    return false;
}

static int report_if_new(PyObject *target, void *context)
{
    struct remainder *remainder = context;
    struct walker *walker = remainder->walker;
    if (!target || strike_off(&walker->listed, (uintptr_t)target))
        return 0;
    if (remainder->is_sequence)
        report(walker, (struct reference){target, HF_REF_ARRAY_ELEMENT,
                                          .index_plus_one = ++remainder->count});
    else
        report_internal(walker, name_for_unnamed(target), target);
    return 0;
}

void walk_object(struct walker *walker, PyObject *object, const struct layout *layout)
{
    /* An object that is not tracked may be half made. A greenlet that has begun only says that it
     * is not. */
    bool asks_type =
        layout->traverse && (layout->contents == HAS_GREENLET ? _PyObject_GC_IS_TRACKED(object)
                                                              : PyObject_GC_IsTracked(object));
    walker->is_listing = asks_type;
    walker->listed.count = 0;
    walk_slots(walker, object, layout);
    walk_attributes(walker, object, layout);
    if (layout->type->tp_flags & Py_TPFLAGS_HEAPTYPE)
        report(walker, (struct reference){.target = (PyObject *)layout->type, HF_REF_CLASS});
    walk_contents(walker, object, layout);
    walker->is_listing = false;
    if (!asks_type)
        return;
    if (walker->listed.count > SHORT_LIST)
        pointers_sort(&walker->listed);
    layout->traverse(object, report_if_new,
                     &(struct remainder){walker, layout->role == HF_ROLE_SEQUENCE, 0});
}
