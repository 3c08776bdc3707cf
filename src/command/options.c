#include "command/options.h"

#include "base/quantity.h"
#include "holdfast/probe.h"
#include "live/process.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *number)
{
    char *rest = NULL;
    errno = 0;
    *number = strtoull(text, &rest, 10);
    return isdigit((unsigned char)*text) && !*rest && !errno && *number >= least && *number <= most;
}

static bool parse_positive(const char *text, uint32_t most, uint32_t *result)
{
    uint64_t number = 0;
    bool valid = parse_number(text, 1, most, &number);
    *result = (uint32_t)number;
    return valid;
}

/* `choices` are separated by bars, in the order of their values. */
static bool parse_choice(const char *text, const char *choices, unsigned *choice)
{
    for (*choice = 0; *choices; ++*choice) {
        size_t length = strcspn(choices, "|");
        if (strlen(text) == length && strncmp(text, choices, length) == 0)
            return true;
        choices += length + (choices[length] == '|');
    }
    return false;
}

#define GROUPINGS "class|package|loader"
#define ORDERINGS "shallow|retained|count|name"
#define REFERENCES "strong|all"
#define EVENT_KINDS "lines|branches|invokes|fields|exceptions" /* in the order of their bits */
#define LISTS "all|entries|fields|referrers"
#define EXPORT_FORMATS "pprof|folded|heapsnapshot|csv|chrome"
#define MEASURES "retained|live|allocated|time"
#define SPACES "app|zygote|image|all"

#define SWITCH(function, member, setting)                            \
    static bool function(struct command *command, const char *value) \
    {                                                                \
        (void)value;                                                 \
        command->member = (setting);                                 \
        return true;                                                 \
    }

SWITCH(set_json, output, OUTPUT_JSON)
SWITCH(set_csv, output, OUTPUT_CSV)
SWITCH(set_unreachable, request.unreachable, true)
SWITCH(set_together, request.together, true)
SWITCH(set_no_cache, request.no_cache, true)
SWITCH(set_gzip, request.gzip, true)
SWITCH(set_no_gc, request.no_gc, true)
SWITCH(set_force, request.force, true)
SWITCH(set_refs, request.settings.refs, true)
SWITCH(set_allocs, request.settings.allocs, true)
SWITCH(set_full_stacks, request.settings.full_stacks, true)
SWITCH(set_bounded, request.settings.bounded, true)
SWITCH(set_reads, request.settings.reads, true)
SWITCH(set_raw_events, request.raw_events, true)
SWITCH(set_stream, request.stream, true)
SWITCH(set_counts, request.counts, true)
SWITCH(set_strings, request.strings, true)
SWITCH(set_all, request.all, true)
SWITCH(set_unfold, request.unfolded, true)
SWITCH(set_timings, timings, true)
SWITCH(set_help, action, ACTION_HELP)
SWITCH(set_version, action, ACTION_VERSION)

static bool set_limit(struct command *command, const char *value)
{
    command->request.limit_given = true;
    return parse_number(value, 0, UINT64_MAX, &command->request.limit);
}

static bool set_depth(struct command *command, const char *value)
{
    return parse_positive(value, MAX_DEPTH, &command->request.depth);
}

static bool set_dump(struct command *command, const char *value)
{
    return parse_positive(value, UINT32_MAX, &command->request.read.dump);
}

static bool set_threads(struct command *command, const char *value)
{
    return parse_positive(value, MAX_THREADS, &command->threads);
}

static bool set_grouping(struct command *command, const char *value)
{
    return parse_choice(value, GROUPINGS, &command->request.grouping);
}

static bool set_ordering(struct command *command, const char *value)
{
    return parse_choice(value, ORDERINGS, &command->request.ordering);
}

static bool set_references(struct command *command, const char *value)
{
    return parse_choice(value, REFERENCES, &command->request.read.all_references);
}

bool set_space(struct command *command, const char *value)
{
    return parse_choice(value, SPACES, &command->request.read.space);
}

static bool set_mapping(struct command *command, const char *value)
{
    command->request.read.mapping = value;
    return *value;
}

static bool set_output(struct command *command, const char *value)
{
    command->request.output = value;
    return *value;
}

static bool set_from(struct command *command, const char *value)
{
    return parse_number(value, 0, INT64_MAX, &command->request.from);
}

static bool set_list(struct command *command, const char *value)
{
    return parse_choice(value, LISTS, &command->request.list);
}

static bool set_memory(struct command *command, const char *value)
{
    return parse_size(value, &command->memory) && command->memory >= 128 * MIB;
}

static bool set_port(struct command *command, const char *value)
{
    uint64_t port = 0;
    bool is_port = parse_number(value, 0, UINT16_MAX, &port);
    command->request.port = (uint16_t)port;
    return is_port;
}

static bool set_start(struct command *command, const char *value)
{
    command->request.start = value;
    return *value;
}

static bool set_class(struct command *command, const char *value)
{
    command->request.class_pattern = value;
    return *value;
}

static bool set_fail_over(struct command *command, const char *value)
{
    return parse_size(value, &command->request.fail_over);
}

static bool set_threshold(struct command *command, const char *value)
{
    struct request *request = &command->request;
    char *rest = NULL;
    double share = strtod(value, &rest) / 100;
    request->threshold_bytes = 0;
    request->threshold_share = strcmp(rest, "%") == 0 ? share : 0;
    if (strcmp(rest, "%") == 0)
        return share > 0 && share <= 1;
    return parse_size(value, &request->threshold_bytes) && request->threshold_bytes;
}

static bool set_pid(struct command *command, const char *value)
{
    return parse_pid(value, &command->request.pid);
}

static bool set_duration(struct command *command, const char *value)
{
    return parse_duration(value, &command->request.duration);
}

static bool set_interval(struct command *command, const char *value)
{
    uint64_t *bytes = &command->request.settings.interval;
    return parse_size(value, bytes) && *bytes >= KIB && *bytes <= GIB;
}

static bool set_max_size(struct command *command, const char *value)
{
    uint64_t *bytes = &command->request.settings.file_limit;
    return parse_size(value, bytes) && *bytes >= MIB;
}

static bool set_object(struct command *command, const char *value)
{
    char *rest = NULL;
    command->request.object = strtoull(value, &rest, 16);
    return isxdigit((unsigned char)*value) && !*rest && command->request.object;
}

static bool set_symbols(struct command *command, const char *value)
{
    command->request.symbols = value;
    return *value;
}

static bool add_to_list(char list[LONGEST_LIST + 1], const char *names)
{
    size_t length = strlen(list);
    size_t room = LONGEST_LIST + 1 - length;
    return *names && *names != ',' && !strpbrk(names, " \t\n=") &&
           (size_t)snprintf(list + length, room, "%s%s", length ? "," : "", names) < room;
}

static bool add_patterns(struct command *command, const char *value)
{
    return add_to_list(command->request.settings.trace, value);
}

static bool set_roots(struct command *command, const char *value)
{
    return parse_positive(value ? value : "10", HF_MOST_COLLECTIONS,
                          &command->request.settings.roots);
}

static bool set_thread(struct command *command, const char *value)
{
    command->request.thread_pattern = value;
    return *value;
}

static bool add_types(struct command *command, const char *value)
{
    return add_to_list(command->request.settings.type, value);
}

static bool add_fields(struct command *command, const char *value)
{
    for (const char *name = value; *name; name += *name == ',') {
        size_t length = strcspn(name, ",");
        const char *dot = memrchr(name, '.', length);
        if (!dot || dot == name || dot == name + length - 1)
            return false;
        name += length;
    }
    return !strpbrk(value, "*?") && add_to_list(command->request.settings.watch, value);
}

static bool add_events(struct command *command, const char *value)
{
    for (const char *rest = value;; rest++) {
        char kind[16];
        unsigned place = 0;
        size_t length = strcspn(rest, ",");
        snprintf(kind, sizeof kind, "%.*s", (int)length, rest);
        if (strcmp(kind, "all") == 0)
            command->request.settings.events = TRACE_CALLS - 1;
        else if (parse_choice(kind, EVENT_KINDS, &place))
            command->request.settings.events |= 1U << place;
        else
            return false;
        if (!*(rest += length))
            return true;
    }
}

static bool set_format(struct command *command, const char *value)
{
    command->request.format = value;
    return parse_choice(value, EXPORT_FORMATS, &(unsigned){0});
}

static bool set_measure(struct command *command, const char *value)
{
    unsigned choice = 0;
    bool known = parse_choice(value, MEASURES, &choice);
    command->request.measure = (enum measure)(MEASURE_RETAINED + choice);
    return known;
}

static bool set_name(struct command *command, const char *value)
{
    command->request.name = value;
    return *value;
}

static bool set_method(struct command *command, const char *value)
{
    command->request.method_pattern = value;
    return *value;
}

/* Two may share a name if no view takes both. */
const struct option_spec OPTIONS[] = {
    {"output", "FILE", "the file to write; -o for short",
     TAKES_OUTPUT | TAKES_SNAPSHOT_OPTIONS | TAKES_EXPORT_OPTIONS, set_output},
    {"refs", NULL, "keep a ledger of JNI references, or of Python's watched counts",
     TAKES_RECORD_OPTIONS, set_refs},
    {"type", "NAMES", "in Python, keep the ledger for new instances of these types",
     TAKES_RECORD_OPTIONS, add_types},
    {"allocs", NULL, "sample allocations, and follow which survive", TAKES_RECORD_OPTIONS,
     set_allocs},
    {"roots", "[=N]", "keep the roots of the last 10 collections, or of up to 1000",
     TAKES_RECORD_OPTIONS, set_roots},
    {"follow", "ADDRESS", "tell the story of the object that was here", TAKES_ROOTS_OPTIONS,
     set_object},
    {"thread", "PATTERN", "only the threads with this name or id", TAKES_ROOTS_OPTIONS, set_thread},
    {"function", "PATTERN", "only the frames of the functions that match", TAKES_ROOTS_OPTIONS,
     set_method},
    {"trace", "PATTERNS", "trace the methods that match, as 'com.acme.*' does; commas separate",
     TAKES_RECORD_OPTIONS, add_patterns},
    {"events", "KINDS", "also trace any of lines,branches,invokes,fields,exceptions; or all",
     TAKES_RECORD_OPTIONS, add_events},
    {"watch", "FIELDS", "record each write of a field, such as com.acme.Cache.entries",
     TAKES_RECORD_OPTIONS, add_fields},
    {"reads", NULL, "record each read of a watched field too", TAKES_RECORD_OPTIONS, set_reads},
    {"bounded", NULL, "drop traced events, and count them, rather than wait for the file",
     TAKES_RECORD_OPTIONS, set_bounded},
    {"events", NULL, "list the events themselves, in order", TAKES_TRACE_OPTIONS, set_raw_events},
    {"method", "PATTERN", "only the methods that match", TAKES_TRACE_OPTIONS, set_method},
    {"format", EXPORT_FORMATS, "what to write", TAKES_EXPORT_OPTIONS, set_format},
    {"measure", MEASURES, "what pprof and folded show; by default, what the file has",
     TAKES_EXPORT_OPTIONS, set_measure},
    {"name", "NAME", "what csv calls the snapshot; by default, FILE", TAKES_EXPORT_OPTIONS,
     set_name},
    {"full-stacks", NULL, "take 128 managed frames, rather than from 1 to 32", TAKES_RECORD_OPTIONS,
     set_full_stacks},
    {"stream", NULL, "print the ledger's entries as they happen", TAKES_RECORD_OPTIONS, set_stream},
    {"interval", "SIZE", "the mean distance between samples, from 1K to 1G; 512K by default",
     TAKES_RECORD_OPTIONS, set_interval},
    {"max-size", "SIZE", "stop recording when the file is this large; at least 1M",
     TAKES_RECORD_OPTIONS, set_max_size},
    {"pid", "PID", "attach to this JVM; -p for short", TAKES_RECORD_OPTIONS, set_pid},
    {"for", "TIME", "detach after a time such as 30s, 5m or 2h", TAKES_RECORD_OPTIONS,
     set_duration},
    {"object", "ID", "give the history of the object with this id in the ledger",
     TAKES_LEDGER_OPTIONS, set_object},
    {"all", NULL, "give the history of every object", TAKES_LEDGER_OPTIONS, set_all},
    {"counts", NULL, "list the objects by their last count; in JSON, with counts over time",
     TAKES_LEDGER_OPTIONS, set_counts},
    {"unfold", NULL, "include the runtime's own references",
     TAKES_LEDGER_OPTIONS | TAKES_RECORD_OPTIONS, set_unfold},
    {"symbols", "FOLDER", "look for native libraries here too, by path or by name",
     TAKES_LEDGER_OPTIONS | TAKES_ROOTS_OPTIONS, set_symbols},
    {"threshold", "SIZE|N%", "the least that a suspect holds, down to 0.1%", TAKES_THRESHOLD,
     set_threshold},
    {"fail-over", "SIZE", "exit with status 3 if a suspect holds more than this", TAKES_THRESHOLD,
     set_fail_over},
    {"threshold", "SIZE|N%", "the least growth that makes a suspect", TAKES_GROWTH_OPTIONS,
     set_threshold},
    {"fail-over", "SIZE", "exit with status 3 if a suspect grew by more than this",
     TAKES_GROWTH_OPTIONS, set_fail_over},
    {"gzip", NULL, "have the JVM compress its dump, as a name with .gz does",
     TAKES_SNAPSHOT_OPTIONS, set_gzip},
    {"no-gc", NULL, "have the JVM dump its garbage too, and not collect first",
     TAKES_SNAPSHOT_OPTIONS, set_no_gc},
    {"force", NULL, "take the dump even if the disk seems too full", TAKES_SNAPSHOT_OPTIONS,
     set_force},
    {"from", "N", "the first element or entry to show, from 0", TAKES_FROM, set_from},
    {"list", LISTS, "give only this list, and count --from in it", TAKES_FROM, set_list},
    {"from", "N", "the first row to show, from 0", TAKES_TOP_OPTIONS, set_from},
    {"class", "CLASS", "list the instances of this class instead", TAKES_TOP_OPTIONS, set_class},
    {"strings", NULL, "include the text of the heap's strings", TAKES_STRINGS, set_strings},
    {"port", "N", "the port to listen on; any that is free by default", TAKES_PORT, set_port},
    {"from", "OBJECT", "start at this object instead of the roots", TAKES_WALK_OPTIONS, set_start},
    {"class", "CLASS", "report only references to objects of this class", TAKES_WALK_OPTIONS,
     set_class},
    {"depth", "N", "how many levels to show, from 1 to 200", TAKES_DEPTH, set_depth},
    {"by", GROUPINGS, "what a row is", TAKES_CLASS_OPTIONS, set_grouping},
    {"sort", ORDERINGS, "the order of the rows", TAKES_CLASS_OPTIONS, set_ordering},
    {"unreachable", NULL, "add garbage to the counts and shallow sizes", TAKES_CLASS_OPTIONS,
     set_unreachable},
    {"together", NULL, "also say what freeing all the instances at once would free",
     TAKES_CLASS_OPTIONS, set_together},
    {"limit", "N", "how many rows to show; 0 for all", TAKES_READ_OPTIONS, set_limit},
    {"json", NULL, "print the result as JSON", 0, set_json},
    {"csv", NULL, "print the table as CSV", TAKES_CSV, set_csv},
    {"references", REFERENCES, "with all, soft and weak references retain like any other",
     TAKES_HEAP_OPTIONS, set_references},
    {"dump", "N", "which of a file's dumps to read, from 1; the last by default",
     TAKES_HEAP_OPTIONS, set_dump},
    {"heap", SPACES, "which of Android's heaps to count; app by default", TAKES_HEAP_OPTIONS,
     set_space},
    {"mapping", "FILE", "restore names from an R8 or ProGuard mapping", TAKES_HEAP_OPTIONS,
     set_mapping},
    {"no-cache", NULL, "neither read nor write the cached index", TAKES_READ_OPTIONS, set_no_cache},
    {"threads", "N", "how many threads to use; one for each core by default", TAKES_READ_OPTIONS,
     set_threads},
    {"memory", "SIZE", "the most memory to use, from 128M; the rest spills to the cache folder",
     TAKES_READ_OPTIONS, set_memory},
    {"timings", NULL, "print each phase's time and peak memory on standard error",
     TAKES_READ_OPTIONS, set_timings},
    {"help", NULL, "show this help", 0, set_help},
    {"version", NULL, "show the version", 0, set_version},
    {0},
};

const struct option_spec *option_for(const struct view *view, const struct option_spec *first)
{
    for (const struct option_spec *option = first; view && option->name; option++)
        if (strcmp(option->name, first->name) == 0 && view_takes(view, option))
            return option;
    return first;
}
