/* A type's `tp_alloc` sees most births. For PyObject_New there is only the allocator, where a block
 * of the right size is a candidate until the next allocation or line shows what it has become. */
#include "python/ledger/instances.h"

#include "common/event_names.h"
#include "common/notes.h"
#include "python/allocator.h"
#include "python/allocs/sampling.h"
#include "python/ledger/watches.h"
#include "python/names.h"
#include "python/recorder.h"

#define MOST_TYPES 16
#define MOST_MEMBERS 64

static struct followed {
    PyTypeObject *type;
    allocfunc allocate;
    size_t header_size;
} types[MOST_TYPES];

static size_t type_count;
static bool is_on;
static bool may_have_new_type;
static bool is_inside; /* tp_alloc, or our own work */
static uint64_t created_count;
static uint64_t watched_count;

static struct {
    char *block;
    size_t size;
    struct change_place place;
} candidate;

static void take_place(struct change_place *place, const void *from)
{
    sampling_mute();
    place->count = hf_native_stack(from, place->addresses, Py_ARRAY_LENGTH(place->addresses), NULL);
    sampling_unmute();
    place->stack = 0;
}

static void adopt(PyObject *object, struct change_place *birth)
{
    created_count++;
    if (birth && watches_have_room_for_instance() && watch_begin(object, birth))
        watched_count++;
    else
        watches_miss_instance();
}

static bool has_room_for(const struct followed *followed, size_t size)
{
    size_t least = followed->header_size + (size_t)followed->type->tp_basicsize;
    return followed->type->tp_itemsize ? size >= least : size == least;
}

static void judge_candidate(void)
{
    char *block = candidate.block;
    candidate.block = NULL;
    for (size_t i = 0; block && i < type_count; i++) {
        PyObject *object = (PyObject *)(block + types[i].header_size);
        if (has_room_for(&types[i], candidate.size) && Py_TYPE(object) == types[i].type &&
            *(uintptr_t *)object - 1 < UINT16_MAX && !watch_of(object))
            adopt(object, candidate.place.count ? &candidate.place : NULL);
    }
}

static PyObject *allocate(PyTypeObject *type, Py_ssize_t length)
{
    /* A subtype that is written in C inherits this function. */
    const struct followed *followed = NULL;
    for (const PyTypeObject *base = type; base && !followed; base = base->tp_base)
        for (size_t i = 0; i < type_count; i++)
            followed = types[i].type == base ? &types[i] : followed;
    judge_candidate();
    bool was_inside = is_inside;
    is_inside = true;
    PyObject *object = (followed ? followed->allocate : PyType_GenericAlloc)(type, length);
    is_inside = was_inside;
    if (object && is_on && followed && followed->type == type &&
        PyInterpreterState_Get() == PyInterpreterState_Main()) {
        struct change_place birth;
        bool has_room = watches_have_room_for_instance();
        if (has_room)
            take_place(&birth, __builtin_return_address(0));
        adopt(object, has_room ? &birth : NULL);
    }
    return object;
}

static void on_made(void *block, size_t size)
{
    if (!is_on || is_inside)
        return;
    judge_candidate();
    size_t beyond_type = size - sizeof(PyGC_Head) - sizeof(PyHeapTypeObject);
    if (beyond_type <= MOST_MEMBERS * sizeof(PyMemberDef) &&
        beyond_type % sizeof(PyMemberDef) == 0) {
        may_have_new_type = true;
        watches_settle_soon();
    }
    for (size_t i = 0; i < type_count && !candidate.block; i++) {
        /* Only a class statement's types have managed dicts, and those all use tp_alloc. */
        if (types[i].type->tp_flags & Py_TPFLAGS_MANAGED_DICT || !has_room_for(&types[i], size))
            continue;
        candidate.block = block;
        candidate.size = size;
        candidate.place.count = 0;
        if (!watches_have_room_for_instance())
            continue;
        take_place(&candidate.place, NULL);
        candidate.place.stack = intern_stack(candidate.place.addresses, candidate.place.count);
        watches_settle_soon();
    }
}

static void on_freed(void *block, bool is_readable)
{
    if (block != candidate.block)
        return;
    /* It has lived and died unseen. */
    for (size_t i = 0; is_readable && i < type_count; i++)
        created_count +=
            has_room_for(&types[i], candidate.size) &&
            Py_TYPE((PyObject *)(candidate.block + types[i].header_size)) == types[i].type;
    candidate.block = NULL;
}

/* In full, or without its module or outer class. */
static bool is_wanted(const char *name)
{
    size_t length = strlen(name);
    for (const char *rest = recorder.settings.type; *rest; rest += *rest == ',') {
        size_t wanted = strcspn(rest, ",");
        if (wanted <= length && memcmp(name + length - wanted, rest, wanted) == 0 &&
            (wanted == length || name[length - wanted - 1] == '.'))
            return true;
        rest += wanted;
    }
    return false;
}

static void follow_if_wanted(PyTypeObject *type)
{
    name_buffer name;
    for (size_t i = 0; i < type_count; i++)
        if (types[i].type == type)
            return;
    if (type_count == MOST_TYPES || !is_wanted(type_name(type, name)))
        return;
    allocfunc own = type->tp_alloc;
    for (const PyTypeObject *base = type->tp_base; own == allocate; base = base->tp_base)
        for (size_t i = 0; i < type_count; i++)
            own = types[i].type == base ? types[i].allocate : own;
    types[type_count++] =
        (struct followed){(PyTypeObject *)Py_NewRef(type), own, _PyType_PreHeaderSize(type)};
    type->tp_alloc = allocate;
}

void instances_find_types(void)
{
    may_have_new_type = false;
    OWNED *list = is_on ? Py_BuildValue("[O]", &PyBaseObject_Type) : NULL;
    OWNED *method =
        list ? PyObject_GetAttrString((PyObject *)&PyType_Type, "__subclasses__") : NULL;
    for (Py_ssize_t i = 0; method && i < PyList_GET_SIZE(list); i++) {
        PyTypeObject *type = (PyTypeObject *)PyList_GET_ITEM(list, i);
        OWNED *subclasses = PyObject_CallOneArg(method, (PyObject *)type);
        for (Py_ssize_t j = 0; subclasses && j < PyList_GET_SIZE(subclasses); j++)
            if (((PyTypeObject *)PyList_GET_ITEM(subclasses, j))->tp_base == type)
                PyList_Append(list, PyList_GET_ITEM(subclasses, j));
        follow_if_wanted(type);
    }
    PyErr_Clear();
}

void instances_settle(void)
{
    judge_candidate();
    if (may_have_new_type)
        instances_find_types();
}

void instances_start(void)
{
    static const struct allocator_listener LISTENER = {on_made, on_freed};
    is_on = true;
    watches_expect_instances();
    allocator_listen(&LISTENER);
    instances_find_types();
}

void instances_stop(void)
{
    static const struct hf_column COLUMNS[] = {{"type", HF_AS_NAME},
                                               {"has_matched", HF_AS_UNSIGNED},
                                               {"created", HF_AS_UNSIGNED},
                                               {"watched", HF_AS_UNSIGNED}};
    if (!is_on)
        return;
    judge_candidate();
    is_on = false;
    NOTE(recorder.recording, INSTANCES_EVENT, COLUMNS,
         noted_name(recorder.recording, recorder.settings.type), type_count > 0, created_count,
         watched_count);
}
