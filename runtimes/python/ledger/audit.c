#include "python/ledger/audit.h"

#include "common/event_names.h"
#include "common/monotonic.h"
#include "common/notes.h"
#include "python/heap/object_scan.h"
#include "python/modules.h"
#include "python/recorder.h"

#define FREE_SECONDS 0.25
#define SHARE_OF_TIME 0.05
#define AUDITS_OF_A_SITE 3
#define MOST_EXTENSIONS 16

static struct table audits_by_site;
static double first_moment;
static double seconds_spent;

/* A pointer to a freed object is in the graph, so it can no longer be walked. */
static bool is_heap_damaged;

/* Of the extensions that have changed a count. */
static struct variables extensions[MOST_EXTENSIONS];

static void meet_extension(const void *address)
{
    struct variables found = variables_near(address);
    struct variables *place = extensions;
    while (place < extensions + MOST_EXTENSIONS - 1 && place->begin && place->begin != found.begin)
        place++;
    *place = found;
}

bool audit_is_affordable(void)
{
    return !is_heap_damaged &&
           seconds_spent < FREE_SECONDS + SHARE_OF_TIME * (monotonic_seconds() - first_moment);
}

static bool is_due(const struct watch *watch)
{
    return !is_heap_damaged &&
           (!watch->is_audited || (watch->native_net && (watch->site || audit_is_affordable())));
}

bool audit_note_change(struct watch *watch, Py_ssize_t change, const struct change_place *place)
{
    /* A helper may be called by many functions, so a site is its two innermost addresses. */
    uintptr_t site = 0;
    const void *innermost = NULL;
    for (size_t i = 0, taken = 0; i < place->count && taken < 2; i++) {
        if (is_runtime_address(place->addresses[i]))
            continue;
        innermost = taken++ ? innermost : place->addresses[i];
        site = site * 31 + (uintptr_t)place->addresses[i];
    }
    if (!site)
        return false;
    uintptr_t *audits = table_place(&audits_by_site, site);
    if (audits && !*audits) {
        meet_extension(innermost);
        *audits = 1;
    }
    if (audits && *audits <= AUDITS_OF_A_SITE && (change > 0) == (watch->native_net + change > 0))
        watch->site = (void *)site;
    watch->native_net += change;
    if (!watch->native_net)
        watch->site = NULL;
    return is_due(watch);
}

bool audit_is_due(void)
{
    for (const struct watch *watch = watches; watch < watches + MOST_WATCHES; watch++)
        if (watch->object && is_due(watch))
            return true;
    return false;
}

/* A sanitizer would object to the gaps between variables. */
__attribute__((no_sanitize("address", "thread"))) static Py_ssize_t
count_pointers(struct variables range, const void *object)
{
    Py_ssize_t count = 0;
    for (void *const *word = range.begin; word < range.end; word++)
        count += *word == object;
    return count;
}

/* What extensions' own structs have of one object. */
struct in_structs {
    struct walker walker;
    const PyObject *object;
    Py_ssize_t declared;
    Py_ssize_t undeclared; /* which may be borrowed */
};

static void count_declared(struct walker *walker, const struct reference *reference)
{
    struct in_structs *found = (struct in_structs *)walker;
    found->declared += reference->target == found->object && !(reference->traits & UNCOUNTED);
}

static struct in_structs look_in_structs(struct object_scan *scan, const PyObject *object)
{
    struct in_structs found = {{.on_reference = count_declared}, object, 0, 0};
    for (size_t i = 0; i < scan->opaque.count; i++) {
        PyObject *holder = scan->opaque.at[i];
        const struct layout *layout = layout_of(&scan->walker.layouts, Py_TYPE(holder));
        void *const *words = (void *const *)holder;
        Py_ssize_t pointers =
            count_pointers((struct variables){(void *const *)(holder + 1),
                                              words + layout->opaque_size / sizeof *words},
                           object);
        Py_ssize_t before = found.declared;
        if (pointers)
            walk_object(&found.walker, holder, layout);
        found.undeclared += Py_MAX(pointers - (found.declared - before), 0);
    }
    walker_free(&found.walker);
    return found;
}

static void record_audit(struct watch *watch, Py_ssize_t unexplained)
{
    static const struct hf_column COLUMNS[] = {
        {"object", HF_AS_OBJECT}, {"unexplained", HF_AS_SIGNED}, {"parked", HF_AS_UNSIGNED}};
    Py_ssize_t parked = 0;
    for (size_t i = 0; i < MOST_EXTENSIONS; i++)
        parked += count_pointers(extensions[i], watch->object);
    NOTE(recorder.recording, AUDIT_EVENT, COLUMNS, (uintptr_t)watch->object, (uint64_t)unexplained,
         (uint64_t)parked);
    uintptr_t *audits = watch->site ? table_place(&audits_by_site, (uintptr_t)watch->site) : NULL;
    if (audits)
        ++*audits;
    watch->is_audited = true;
    watch->unexplained = unexplained;
    watch->native_net = 0;
    watch->site = NULL;
}

static bool take_scan(struct object_scan *scan)
{
    if (is_heap_damaged)
        return false;
    double start = monotonic_seconds();
    first_moment = first_moment > 0 ? first_moment : start;
    bool taken = object_scan_take(scan);
    seconds_spent += monotonic_seconds() - start;
    return taken;
}

void audit_all(void)
{
    SCOPED(object_scan_free) struct object_scan scan = {0};
    bool has_scan = false;
    for (struct watch *watch = watches; watch < watches + MOST_WATCHES; watch++) {
        if (!watch->object || !(has_scan = has_scan || take_scan(&scan)))
            continue;
        Py_ssize_t unexplained =
            watch->count - watch->is_polled - object_scan_references_to(&scan, watch->object);
        if (unexplained > 0)
            unexplained = Py_MAX(unexplained - look_in_structs(&scan, watch->object).undeclared, 0);
        record_audit(watch, unexplained);
    }
}

/* An extension may release what a field has before it clears the field, and no harm done. So only
 * what the interpreter's own objects hold counts as remaining. */
bool audit_death(struct watch *watch)
{
    const PyThreadState *thread = running_thread();
    if (!thread || (watch->is_instance && watch->unexplained >= 0 && !is_due(watch)))
        return false;
    SCOPED(object_scan_free) struct object_scan scan = {.walker.unsettled = top_frame(thread)};
    if (!take_scan(&scan))
        return false;
    Py_ssize_t remaining = object_scan_references_to(&scan, watch->object) -
                           look_in_structs(&scan, watch->object).declared;
    record_audit(watch, -remaining);
    is_heap_damaged = remaining > 0 && !watch->is_polled;
    return remaining > 0;
}
