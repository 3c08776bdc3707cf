#include "python/ledger/watches.h"

#include "common/event_names.h"
#include "common/notes.h"
#include "python/allocs/sampling.h"
#include "python/hooks.h"
#include "python/ledger/audit.h"
#include "python/ledger/instances.h"
#include "python/modules.h"
#include "python/names.h"
#include "python/recorder.h"

#include <stdatomic.h>

#define MISSES_BEFORE_EVICTION 64

struct watch watches[MOST_WATCHES];

static size_t polled_count;
static size_t hardware_count;
static size_t missed_count;
static bool is_hardware_refused;
static bool keeps_polling; /* for instances to come */
static pid_t switched_on_in;

/* Our own use of a watched object, or an extension's without the GIL, must not come in between. */
static atomic_bool is_recording;

/* Again in a forked child, whose file has none of the parent's events. */
void watches_prepare(void)
{
    modules_record_runtime(recorder.recording);
    hf_ledger_switch(recorder.recording, false);
    hf_ledger_switch(recorder.recording, true);
    switched_on_in = getpid();
}

static void name_own_thread(void)
{
    static _Thread_local pid_t named_in;
    const PyThreadState *thread = named_in == switched_on_in ? NULL : running_thread();
    name_buffer buffer;
    const char *name = thread ? thread_name(thread, buffer) : NULL;
    if (name && hf_record_thread_name(recorder.recording, name) == HF_OK)
        named_in = switched_on_in;
}

static void release(struct watch *watch)
{
    *(watch->is_polled ? &polled_count : &hardware_count) -= 1;
    watchpoint_clear(&watch->watchpoint);
    *watch = (struct watch){0};
    if (!polled_count && !keeps_polling)
        hooks_set_profile(NULL);
}

/* Polling needs a reference, which must not go to an object that has too few already. */
static void let_go(struct watch *watch)
{
    PyObject *owned = watch->is_polled && watch->unexplained >= 0 ? watch->object : NULL;
    release(watch);
    Py_XDECREF(owned);
}

static void record_change(struct watch *watch, Py_ssize_t count, struct change_place *place)
{
    struct hf_ledger_entry entry = HF_LEDGER_ENTRY_INIT;
    name_own_thread();
    if (!place->stack)
        place->stack = intern_stack(place->addresses, place->count);
    entry.change = !watch->count          ? HF_CREATED
                   : !count               ? HF_DELETED
                   : count > watch->count ? HF_INCREMENTED
                                          : HF_DECREMENTED;
    entry.stack = place->stack;
    entry.object = (uintptr_t)watch->object;
    entry.class_name = watch->class_name;
    entry.kind = noted_name(recorder.recording, "counted");
    entry.count = count;
    entry.managed = !place->count || is_runtime_address(place->addresses[0]);
    hf_ledger_add(recorder.recording, &entry);
    if (audit_note_change(watch, count - watch->count, place))
        watches_settle_soon();
    watch->count = count;
}

static void on_write(const void *context)
{
    if (atomic_exchange(&is_recording, true))
        return;
    sampling_mute(); /* a thread's first native stack calls malloc, from inside the recorder */
    for (struct watch *watch = watches; watch < watches + MOST_WATCHES; watch++) {
        if (!watch->object || watch->is_polled || Py_REFCNT(watch->object) == watch->count)
            continue;
        struct change_place place = {0};
        place.count =
            hf_interrupted_stack(context, place.addresses, Py_ARRAY_LENGTH(place.addresses));
        if (!is_immortal(watch->object))
            record_change(watch, Py_REFCNT(watch->object), &place);
        if (!watch->count)
            audit_death(watch);
        if (!watch->count || is_immortal(watch->object))
            release(watch);
    }
    sampling_unmute();
    is_recording = false;
}

/* ---- Polling ---- */

/* `function` has just returned, or is NULL. */
static void poll_watch(struct watch *watch, PyCFunction function)
{
    PyObject *object = watch->object;
    Py_ssize_t count = is_immortal(object) ? 0 : Py_REFCNT(object);
    if (count == watch->count && count > 1)
        return;
    struct change_place place = {{(char *)function + 1}, function != NULL, 0};
    sampling_mute();
    place.count += hf_native_stack(NULL, place.addresses + place.count,
                                   Py_ARRAY_LENGTH(place.addresses) - place.count, NULL);
    sampling_unmute();
    if (count != watch->count && count > 1)
        record_change(watch, count, &place);
    if (count > 1)
        return;
    /* Only our own reference is left. If others should be, keeping it saves the program. */
    record_change(watch, 0, &place);
    bool is_premature = audit_death(watch);
    release(watch);
    if (count && !is_premature)
        Py_DECREF(object);
}

static void poll_watches(PyCFunction function)
{
    for (struct watch *watch = watches; polled_count && watch < watches + MOST_WATCHES; watch++)
        if (watch->object && watch->is_polled)
            poll_watch(watch, function);
}

static int on_profile(UNUSED PyObject *nothing, UNUSED PyFrameObject *frame, int what,
                      PyObject *callee)
{
    bool has_returned = what == PyTrace_C_RETURN || what == PyTrace_C_EXCEPTION;
    poll_watches(has_returned && PyCFunction_Check(callee) ? PyCFunction_GET_FUNCTION(callee)
                                                           : NULL);
    return 0;
}

static void start_polling(void)
{
    if (!hooks_set_profile(on_profile))
        warn("a profiler is running, so the ledger cannot see native calls");
}

static bool prepare_to_settle(void)
{
    if (!recorder.recording)
        return false;
    instances_settle();
    if (is_hardware_refused && *recorder.settings.type && !keeps_polling)
        watches_expect_instances();
    return audit_is_due() || (missed_count >= MISSES_BEFORE_EVICTION && audit_is_affordable());
}

void watches_settle(void)
{
    poll_watches(NULL);
    audit_all();
    if (missed_count < MISSES_BEFORE_EVICTION)
        return;
    missed_count = 0;
    /* One that native code holds must stay, since that may yet give it back. */
    for (struct watch *watch = watches; watch < watches + MOST_WATCHES; watch++)
        if (watch->object && watch->is_instance && !watch->unexplained && !watch->native_net)
            let_go(watch);
}

void watches_miss_instance(void)
{
    if (++missed_count % MISSES_BEFORE_EVICTION == 0)
        watches_settle_soon();
}

void watches_settle_soon(void)
{
    static const struct errand ERRAND = {prepare_to_settle, watches_settle};
    hooks_run_soon(&ERRAND);
}

/* ---- Beginnings and ends ---- */

static bool try_hardware(struct watchpoint *watchpoint, const void *address)
{
    if (is_hardware_refused || hardware_count == WATCHPOINT_COUNT)
        return false;
    int failure = watchpoint_set(watchpoint, address, on_write);
    /* Another tool may have some of the four. */
    if ((is_hardware_refused = failure && (failure != ENOSPC || !hardware_count)))
        warn("there are no hardware watchpoints here (%s), so counts are compared around native "
             "calls",
             strerror(failure));
    return !failure;
}

/* An instance is born inside an allocation, which is too late to set a hook. */
void watches_expect_instances(void)
{
    static uint32_t never_written;
    struct watchpoint trial = {0};
    keeps_polling = !try_hardware(&trial, &never_written);
    watchpoint_clear(&trial);
    if (keeps_polling)
        start_polling();
}

static bool choose_method(struct watch *watch)
{
    watch->is_polled = !try_hardware(&watch->watchpoint, watch->object);
    if (watch->is_polled && watch->is_instance && !keeps_polling)
        return false;
    *(watch->is_polled ? &polled_count : &hardware_count) += 1;
    if (watch->is_polled)
        Py_INCREF(watch->object);
    return true;
}

uint64_t watch_begin(PyObject *object, struct change_place *birth)
{
    static const struct hf_column COLUMNS[] = {{"object", HF_AS_OBJECT},
                                               {"class", HF_AS_NAME},
                                               {"count", HF_AS_UNSIGNED},
                                               {"is_polled", HF_AS_UNSIGNED},
                                               {"is_new", HF_AS_UNSIGNED}};
    static uint64_t last_serial;
    struct watch *watch = watch_of(NULL);
    name_buffer name;
    if (!watch)
        return 0;
    if (switched_on_in != getpid())
        watches_prepare();
    is_recording = true;
    *watch = (struct watch){object, ++last_serial,
                            noted_name(recorder.recording, type_name(Py_TYPE(object), name)),
                            .is_instance = birth, .is_audited = birth};
    if (!choose_method(watch)) {
        *watch = (struct watch){0};
        is_recording = false;
        watches_settle_soon();
        return 0;
    }
    Py_ssize_t count = Py_REFCNT(object);
    watch->count = birth ? 0 : count;
    NOTE(recorder.recording, WATCH_EVENT, COLUMNS, (uintptr_t)object, watch->class_name,
         (uint64_t)watch->count, watch->is_polled, birth != NULL);
    if (birth)
        record_change(watch, count - watch->is_polled, birth);
    if (birth && watch->is_polled)
        record_change(watch, count, &(struct change_place){0});
    is_recording = false;
    if (watch->is_polled && polled_count == 1 && !keeps_polling)
        start_polling();
    if (!birth)
        watches_settle_soon();
    return last_serial;
}

struct watch *watch_numbered(uint64_t serial)
{
    for (struct watch *watch = watches; watch < watches + MOST_WATCHES; watch++)
        if (watch->object && watch->serial == serial)
            return watch;
    return NULL;
}

struct watch *watch_of(const PyObject *object)
{
    for (struct watch *watch = watches; watch < watches + MOST_WATCHES; watch++)
        if (watch->object == object)
            return watch;
    return NULL;
}

void watch_end(struct watch *watch)
{
    uint64_t serial = watch->serial;
    watches_settle();
    if (watch_numbered(serial))
        let_go(watch);
}

void watches_end_all(void)
{
    watches_settle();
    for (struct watch *watch = watches; watch < watches + MOST_WATCHES; watch++)
        if (watch->object)
            let_go(watch);
}

void watches_forget(void)
{
    for (struct watch *watch = watches; watch < watches + MOST_WATCHES; watch++)
        if (watch->object)
            let_go(watch);
}

bool watches_have_room_for_instance(void)
{
    return hardware_count + polled_count < (keeps_polling ? MOST_WATCHES / 2 : WATCHPOINT_COUNT);
}
