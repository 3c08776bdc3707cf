#include "views/live/record_options.h"

#include "holdfast/probe.h"
#include "live/process.h"

#include <string.h>

static bool add_names(const char *names, void *member)
{
    char *list = member;
    size_t length = strlen(list);
    size_t room = LONGEST_LIST + 1 - length;
    return *names && *names != ',' && !strpbrk(names, " \t\n=") &&
           (size_t)snprintf(list + length, room, "%s%s", length ? "," : "", names) < room;
}

static bool add_fields(const char *names, void *list)
{
    for (const char *name = names; *name; name += *name == ',') {
        size_t length = strcspn(name, ",");
        const char *dot = memrchr(name, '.', length);
        if (!dot || dot == name || dot == name + length - 1)
            return false;
        name += length;
    }
    return !strpbrk(names, "*?") && add_names(names, list);
}

static bool add_events(const char *kinds, void *member)
{
    static const char IN_ORDER_OF_BITS[] = "lines|branches|invokes|fields|exceptions";
    uint32_t *events = member;
    for (const char *rest = kinds;; rest++) {
        char kind[16];
        unsigned place = 0;
        size_t length = strcspn(rest, ",");
        snprintf(kind, sizeof kind, "%.*s", (int)length, rest);
        if (strcmp(kind, "all") == 0)
            *events = TRACE_CALLS - 1;
        else if (parse_choice(kind, IN_ORDER_OF_BITS, &place))
            *events |= 1U << place;
        else
            return false;
        if (!*(rest += length))
            return true;
    }
}

static bool set_pid(const char *text, void *pid)
{
    return parse_pid(text, pid);
}

const struct option_spec RECORD_OPTIONS[] = {
    REQUIRED_OUTPUT,
    {"refs", NULL, "keep a ledger of JNI or Node-API references, or of Python's watched counts",
     AS_FLAG(struct record_options, settings.refs)},
    {"type", "NAMES", "in Python, keep the ledger for new instances of these types",
     AS_PARSED(struct record_options, settings.type, add_names), .with = "refs", .without = "pid"},
    {"allocs", NULL, "sample allocations, and follow which survive",
     AS_FLAG(struct record_options, settings.allocs)},
    {"roots", "N", "keep the roots of the last 10 collections, or of up to 1000",
     AS_NUMBER(struct record_options, settings.roots, 1, HF_MOST_COLLECTIONS), .implied = "10"},
    {"trace", "PATTERNS", "trace the methods that match, as 'com.acme.*' does; commas separate",
     AS_PARSED(struct record_options, settings.trace, add_names)},
    {"events", "KINDS", "also trace any of lines,branches,invokes,fields,exceptions; or all",
     AS_PARSED(struct record_options, settings.events, add_events), .with = "trace"},
    {"watch", "FIELDS", "record each write of a field, and each add to its collection",
     AS_PARSED(struct record_options, settings.watch, add_fields)},
    {"reads", NULL, "record each read of a watched field too",
     AS_FLAG(struct record_options, settings.reads), .with = "watch"},
    {"bounded", NULL, "drop traced events, and count them, rather than wait for the file",
     AS_FLAG(struct record_options, settings.bounded), .with = "trace|watch"},
    {"full-stacks", NULL, "take 128 managed frames, rather than from 1 to 32",
     AS_FLAG(struct record_options, settings.full_stacks), .with = "refs|allocs|trace|watch"},
    {"stream", NULL, "print the ledger's entries as they happen",
     AS_FLAG(struct record_options, stream), .with = "refs"},
    {"unfold", NULL, "include the runtime's own references",
     AS_FLAG(struct record_options, unfolded), .with = "stream"},
    {"interval", "SIZE", "the mean distance between samples, from 1K to 1G; 512K by default",
     AS_SIZE(struct record_options, settings.interval, KIB, GIB), .with = "allocs"},
    {"max-size", "SIZE", "stop recording when the file is this large; at least 1M",
     AS_SIZE(struct record_options, settings.file_limit, MIB, UINT64_MAX)},
    {"pid", "PID", "attach to this JVM; -p for short",
     AS_PARSED(struct record_options, pid, set_pid), .letter = 'p'},
    {"for", "TIME", "detach after a time such as 30s, 5m or 2h",
     AS_DURATION(struct record_options, duration), .with = "pid"},
    {0},
};
