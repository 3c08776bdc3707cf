/* What a runtime embeds to write heap snapshots and recordings of events, both as .hfr files. It
 * describes its heap with `struct hf_binding`, and walk.h's rules on growth apply here too.
 *
 * The library needs only libc. It starts no thread, installs no signal handler, raises no signal
 * and leaves errno alone, except as noted. Its files can be read only by their owner.
 *
 * Threads. Any thread may call any function. A call from a signal handler that has interrupted
 * another on the same thread gives HF_BUSY, and what it would have recorded is counted as lost.
 *
 * Text is UTF-8, and is cut at HF_LONGEST_NAME bytes. */
#ifndef HOLDFAST_PROBE_H
#define HOLDFAST_PROBE_H

#include "walk.h"

#ifdef __cplusplus
extern "C" {
#endif

#define HF_LONGEST_NAME 4096

/* Such as "1.0.0", in static storage. */
const char *hf_probe_version(void);

/* ---- Snapshots ---- */

struct hf_snapshot_options {
    size_t size;
    const char *path;     /* required, unless there is a `descriptor` */
    const char *runtime;  /* for people: "Lua 5.4.4" */
    const char *language; /* for programs, in lower case: "lua" */
    int descriptor;       /* above 0: an empty file, open to read and write, to use instead */
    int pid;              /* in a forked copy, that of the process whose heap it is; otherwise 0 */
};

/* Writes the heap to a file of its own, with the runtime stopped. The file appears only when it is
 * whole, and replaces any regular file of that name. HF_IO_ERROR leaves the cause in errno.
 *
 * It takes under 10 MiB, and up to 48 bytes an object more if the binding lacks `objects`. Of a
 * string it keeps the first 64 KiB; of a larger array of numbers, only the length. */
hf_status hf_snapshot(hf_heap *heap, const struct hf_snapshot_options *options);

/* For a binding's `roots`: says that a sampled allocation which is still live was made at those
 * frames, innermost first, and stands for so many bytes. `object` is the one whose size includes
 * it, or 0 if there is none. With no frames, they are those of the sample before. Only a snapshot
 * takes any notice. False means that no more is wanted. Since 1.1. */
bool hf_report_sample(hf_sink *sink, hf_id object, uint64_t bytes, const struct hf_frame *frames,
                      size_t frame_count);

/* ---- Recordings ----
 *
 * What a call has recorded is in the file when it returns, even if the process is then killed.
 *
 * If the file cannot grow, the recording stops and says so once on standard error. From then on
 * calls that would add to it give HF_IO_ERROR, and events are counted as lost.
 *
 * After fork() the handle and all its numbers are good in the child too, which starts a file of
 * its own when it first records. */

typedef struct hf_recording hf_recording;

/* Take the name from an earlier file, unless a live process is still recording to that. */
#define HF_RECORDING_REPLACE 0x1U

/* A trace drops events, and counts them, rather than wait for the file. Each thread's buffer is
 * 256 KiB, and some thread of the runtime's own must call hf_recording_drain(). */
#define HF_RECORDING_BOUNDED 0x2U

struct hf_recording_options {
    size_t size;
    const char *path; /* required. If app.hfr is taken, the file is app.PID.hfr. */
    const char *runtime;
    const char *language;
    uint64_t flags;
    uint64_t file_limit;   /* in bytes, at least 256 KiB; 0 for half of the disk's free space */
    uint64_t memory_limit; /* for all that is interned, from 64 KiB to 4 GiB; 0 for 64 MiB */
};

/* HF_IO_ERROR leaves the cause in errno, and says it on standard error. */
hf_status hf_recording_open(const struct hf_recording_options *options, hf_recording **recording);

/* This process's file, as an absolute path that lasts until a fork or the close; NULL if none. */
const char *hf_recording_path(hf_recording *recording);

/* Marks the file as finished while other threads may still be using the handle, as at exit. Later
 * calls that would add to it give HF_FAILED. HF_IO_ERROR if it had stopped early. */
hf_status hf_recording_stop(hf_recording *recording);

/* Stops the recording, with the same result, and frees it. No other call on it may be under way or
 * follow. Does nothing for NULL. */
hf_status hf_recording_close(hf_recording *recording);

/* Empties the buffers of a bounded recording. How often it is called bounds a trace's rate. Any
 * recording that has stopped early gives HF_IO_ERROR. */
hf_status hf_recording_drain(hf_recording *recording);

/* Adds a snapshot like hf_snapshot()'s. A recording may hold any number. */
hf_status hf_record_snapshot(hf_recording *recording, hf_heap *heap);

/* Gives the calling thread a name in the recording. */
hf_status hf_record_thread_name(hf_recording *recording, const char *name);

/* ---- Interning ----
 *
 * Each function gives the same number for the same input, and takes no lock to find it again. On
 * failure the number is 0, which events may carry and which means unknown. HF_NO_MEMORY means that
 * `memory_limit` is reached; the recording goes on. */

typedef uint32_t hf_name;
typedef uint32_t hf_method;
typedef uint32_t hf_stack;
typedef uint32_t hf_event;

/* NULL and the empty string are 0. */
hf_status hf_intern_name(hf_recording *recording, const char *text, hf_name *name);

/* Any of the three may be NULL. */
hf_status hf_intern_method(hf_recording *recording, const char *class_name, const char *name,
                           const char *file, hf_method *method);

/* A managed frame, with the members of `struct hf_frame`. It will never grow. */
struct hf_site {
    hf_method method;
    int32_t line;
    int64_t location;
};

#define HF_MOST_ADDRESSES 1024
#define HF_MOST_SITES 2048

/* A native stack of return addresses, a managed one, or both; each innermost first. A deeper one
 * is marked as cut. The loaded modules are recorded with their build ids, so that the addresses
 * can be given names later. */
hf_status hf_intern_stack(hf_recording *recording, void *const *addresses, size_t address_count,
                          const struct hf_site *sites, size_t site_count, hf_stack *stack);

/* Fills in the calling thread's return addresses, innermost first, and gives their number. It
 * begins at `from`, such as a hook's __builtin_return_address(0), or with NULL at the caller. It
 * ends at code that is in no module, such as a JIT's, and where unwind tables fail it. It reads
 * nothing outside the thread's stack. Not for signal handlers.
 *
 * `rest`, unless NULL, gets the stack pointer of the frame where it ended. */
size_t hf_native_stack(const void *from, void **addresses, size_t most, const void **rest);

/* The same for the code that a handler of this thread interrupted, from its `ucontext_t`. It may
 * call malloc and take the loader's lock, so the signal must be one that the code itself raised,
 * as at a watchpoint. */
size_t hf_interrupted_stack(const void *context, void **addresses, size_t most);

/* Says that the modules whose paths begin so are the runtime's own, and not the user's. */
hf_status hf_record_runtime_path(hf_recording *recording, const char *prefix);

/* ---- Events ---- */

typedef enum hf_meaning {
    HF_AS_UNSIGNED = 0,
    HF_AS_SIGNED = 1, /* an int64_t, cast */
    HF_AS_OBJECT = 2, /* an hf_id */
    HF_AS_NAME = 3,
    HF_AS_METHOD = 4,
    HF_AS_STACK = 5,
    HF_MEANING_LIMIT = HF_ENUM_LIMIT
} hf_meaning;

/* One of an event's values. It will never grow. */
struct hf_column {
    const char *name;
    hf_meaning meaning;
};

#define HF_MOST_COLUMNS 12

/* A kind of event. A recording has room for 1,024. Names that begin with "holdfast." are those of
 * the recording format. */
hf_status hf_intern_event(hf_recording *recording, const char *name,
                          const struct hf_column *columns, size_t column_count, hf_event *event);

/* Appends an event, with the time and the thread, to the thread's own buffer of 64 KiB. It needs a
 * value for each column. While 4,096 live threads have buffers, another gets HF_NO_MEMORY and its
 * events are counted as lost. */
hf_status hf_record(hf_recording *recording, hf_event event, const uint64_t *values, size_t count);

/* ---- The reference ledger ----
 *
 * The history of the references that code takes to objects, which `holdfast refs` balances. It
 * goes straight to the file, so it takes no memory. Leave out the collector's own marking. */

typedef enum hf_change {
    HF_CREATED = 0, /* with its first reference */
    HF_INCREMENTED = 1,
    HF_DECREMENTED = 2,
    HF_DELETED = 3, /* with whatever references it had left */
    HF_CHANGE_LIMIT = HF_ENUM_LIMIT
} hf_change;

struct hf_ledger_entry {
    size_t size;
    hf_change change;
    hf_stack stack; /* the native frames, and at least the top managed one */
    hf_id object;   /* may be 0 in a decrement that has a handle */
    hf_name class_name;
    hf_name kind;    /* of reference, such as "global" */
    uint64_t handle; /* the reference itself, where they can be told apart; otherwise 0 */
    int64_t count;   /* afterwards; HF_UNKNOWN to have the entries counted instead */
    bool managed;    /* the change was made by the runtime for managed code, not by native code */
};
#define HF_LEDGER_ENTRY_INIT                                                             \
    {                                                                                    \
        sizeof(struct hf_ledger_entry), HF_INCREMENTED, 0, 0, 0, 0, 0, HF_UNKNOWN, false \
    }

/* It starts off. After a time off, references from before are no longer taken to be outstanding,
 * since their release may have been missed. */
hf_status hf_ledger_switch(hf_recording *recording, bool on);

/* Saves taking a stack for nothing. */
bool hf_ledger_is_on(hf_recording *recording);

/* Does nothing while it is off. Add a release before the handle can be given out again. */
hf_status hf_ledger_add(hf_recording *recording, const struct hf_ledger_entry *entry);

/* ---- The flight recorder for roots ----
 *
 * A ring of the last few collections, as one of the collector's threads saw them, for `holdfast
 * roots`. It is a fixed part of the file, so it outlives SIGSEGV and SIGKILL. Between its opening
 * and its closing nothing here allocates, locks or calls the kernel. One thread at a time may use
 * it.
 *
 *     hf_roots_begin
 *         hf_roots_phase                  marking, and then fixing if objects move
 *             hf_roots_thread             whose stack follows
 *                 hf_roots_frame          innermost first
 *                     hf_roots_add
 *     hf_roots_end
 *
 * What does not fit is counted. Marking leaves half the room for fixing, and the first invalid
 * roots are also kept apart for good, with the collection before them. */

typedef struct hf_roots hf_roots;

#define HF_MOST_COLLECTIONS 1000

struct hf_roots_options {
    size_t size;
    uint32_t collections; /* 0 for 10 */
    uint32_t bytes; /* for each, at least 4 KiB; 0 for 64 KiB. All together get up to 15 MiB. */
};

/* `options` may be NULL. Close it before the recording. */
hf_status hf_roots_open(hf_recording *recording, const struct hf_roots_options *options,
                        hf_roots **roots);

/* What it holds stays in the file. Does nothing for NULL. */
hf_status hf_roots_close(hf_roots *roots);

/* The roots were read just after the collection, so they need not be those that it saw. */
#define HF_ROOTS_AFTERWARDS 0x1U

/* Takes the oldest collection's place. `kind` is such as "minor". Rings that give the same `number`
 * and kind saw one collection. HF_FAILED once the recording has stopped, or in a forked child,
 * which must open a ring of its own; the calls below then do nothing. */
hf_status hf_roots_begin(hf_roots *roots, uint64_t number, hf_name kind, uint32_t flags);

typedef enum hf_phase { HF_MARKING = 0, HF_FIXING = 1, HF_PHASE_LIMIT = HF_ENUM_LIMIT } hf_phase;

void hf_roots_phase(hf_roots *roots, hf_phase phase);
void hf_roots_thread(hf_roots *roots, int64_t id, hf_name name);

/* Any address may be 0. What is unknown of its function is looked up later, by `pc`. */
struct hf_root_frame {
    size_t size;
    uint32_t depth; /* the same in both phases */
    struct hf_site site;
    uint64_t start; /* of its function */
    uint64_t pc;    /* where it will go on */
    uint64_t return_address;
};

void hf_roots_frame(hf_roots *roots, const struct hf_root_frame *frame);

typedef enum hf_storage {
    HF_IN_STACK = 0,    /* `place` is an offset in bytes from the frame's stack pointer */
    HF_IN_REGISTER = 1, /* it is the register's hf_name */
    HF_IN_LOCAL = 2,    /* it is the index of a bytecode's variable */
    HF_STORAGE_LIMIT = HF_ENUM_LIMIT
} hf_storage;

/* All but the first four may be 0. */
struct hf_root {
    size_t size;
    hf_storage storage;
    int64_t place;
    uint64_t value;     /* before the collection */
    uint64_t new_value; /* in the fixing phase */
    uint64_t base;      /* of a derived pointer's object, before the collection */
    hf_name invalid;    /* why it is no pointer to an object */
    hf_name variable;
    hf_name class_name;
};

void hf_roots_add(hf_roots *roots, const struct hf_root *root);

/* `unscanned` is how many frames and roots the caller itself left out. */
void hf_roots_end(hf_roots *roots, uint64_t unscanned);

/* ---- Listeners ----
 *
 * A runtime tells a hub what its code does, and the hub tells the listeners. These functions may
 * call malloc, and are not for signal handlers. */

/* Each is one bit of a mask. The comments name the members of a notice that it adds. */
typedef enum hf_happening {
    HF_ENTERED = 0x1,
    HF_EXITED = 0x2,         /* `value`: the result */
    HF_UNWOUND = 0x4,        /* left by an exception: `value` */
    HF_MOVED = 0x8,          /* to another line or location */
    HF_FIELD_READ = 0x10,    /* `member` of `object` had `value`; `offset` is 0 or as below */
    HF_FIELD_WRITTEN = 0x20, /* `member` of `object` was given `value` */
    HF_THROWN = 0x40,        /* `value` */
    HF_CAUGHT = 0x80,        /* `value` */
    HF_BRANCHED = 0x100,     /* `offset` */
    HF_INVOKED = 0x200,      /* a virtual or interface call, which reaches `member` on `value` */
    HF_ALLOCATED = 0x400,    /* `value`, of `bytes` */
    HF_HAPPENING_LIMIT = HF_ENUM_LIMIT
} hf_happening;

/* As the `offset` of a read: the code goes on to add to the collection that it read; or it passes
 * that to other code, which may. */
#define HF_READ_TO_ADD 1
#define HF_READ_TO_PASS_ON 2

#define HF_CALLS (HF_ENTERED | HF_EXITED | HF_UNWOUND)

/* A method, field or class, known by its address. The runtime keeps it, and changes nothing in it,
 * until the hub is closed. Any text may be NULL, and a class has only its `class_name`. It will
 * never grow. */
struct hf_symbol {
    const char *class_name;
    const char *name;
    const char *file;
    uint64_t reserved; /* 0 at first; the library writes to it */
};

/* It will never grow. */
struct hf_value {
    hf_type type;
    __extension__ union {
        int64_t integer;
        double real;  /* of a float too */
        hf_id object; /* 0 is null */
    };
    struct hf_symbol *class_of; /* an object's, if known */
    const char *text;           /* a string's, or its beginning */
};

struct hf_notice {
    size_t size;
    hf_happening kind;
    bool synthetic;           /* the hub inferred this entry, exit or unwind */
    struct hf_symbol *method; /* but for an entry, a runtime may give NULL for the innermost */
    hf_id receiver;
    int64_t location;
    int32_t line;
    hf_stack stack; /* if the runtime has interned one, in the recording that it traces to */
    struct hf_value value;
    struct hf_symbol *member;
    hf_id object;   /* 0 for a static field */
    int64_t offset; /* from `location` to where it went; 0 if its condition failed */
    int64_t bytes;
};
#define HF_NOTICE_INIT(kind, method)                                                 \
    {                                                                                \
        sizeof(struct hf_notice), kind, false, method, 0, HF_UNKNOWN, HF_UNKNOWN, 0, \
            {HF_NO_VALUE, {0}, NULL, NULL}, NULL, 0, 0, HF_UNKNOWN                   \
    }

typedef enum hf_level {
    HF_LEVEL_NONE = 0,
    HF_LEVEL_CALLS = 1, /* entries, exits and unwinds */
    HF_LEVEL_FULL = 2,  /* all but allocations */
    HF_LEVEL_LIMIT = HF_ENUM_LIMIT
} hf_level;

/* The runtime's side. Any function may be NULL. */
struct hf_hub_options {
    size_t size;
    void *context;

    /* Called one at a time, in order, and only for a change. They may call the hub. */
    void (*set_level)(void *context, hf_level level);
    void (*set_method_full)(void *context, struct hf_symbol *method, bool full);
    void (*set_allocation_hooks)(void *context, bool installed);

    /* Called before and after a dispatch's listeners. The second gets what the first gave. */
    void *(*set_exception_aside)(void *strand_context);
    void (*restore_exception)(void *strand_context, void *exception);

    /* Fills in the strand's running methods, innermost first and only those whose calls it reports.
     * Returns how many there are, which may be more than `most`. */
    size_t (*list_frames)(void *strand_context, struct hf_symbol **methods, size_t most);
};

/* Only the library makes one. */
typedef struct hf_hub {
    uint32_t wanted;
} hf_hub;

/* What has a stack of its own: a thread, a virtual thread, a coroutine. One thread at a time may
 * use it. */
typedef struct hf_strand hf_strand;

hf_status hf_hub_open(const struct hf_hub_options *options, hf_hub **hub);

/* Closes the remaining strands and releases the remaining listeners, and tells the runtime nothing.
 * No other call on the hub may be under way or follow. Does nothing for NULL. */
hf_status hf_hub_close(hf_hub *hub);

/* `thread` is copied, with its name. A trace tells strands apart by its `id`. */
hf_status hf_strand_open(hf_hub *hub, const struct hf_thread *thread, void *context,
                         hf_strand **strand);

/* Its open frames get synthetic exits. HF_BUSY inside a listener. Does nothing for NULL. */
hf_status hf_strand_close(hf_strand *strand);

/* One load: ask it before making a notice. */
static inline bool hf_wanted(const hf_hub *hub, uint32_t kinds)
{
    return (__atomic_load_n(&hub->wanted, __ATOMIC_RELAXED) & kinds) != 0;
}

/* Tells the listeners. Inside a listener it gives HF_BUSY, so what listeners run is not heard.
 *
 * Every listener hears a strand's calls balanced. Frames that were running when it began to listen,
 * or when the level rose from none, get synthetic entries. Frames that are open when it is removed,
 * or when the level falls to none, get synthetic exits. An exit or a catch in an outer frame gives
 * synthetic unwinds to those inside it, and an exit that had no entry is given one. */
hf_status hf_dispatch(hf_strand *strand, const struct hf_notice *notice);

/* The same for notices that have no more than this, and quicker. `result` is any member of the
 * union in `struct hf_value`, as its bits. */
hf_status hf_dispatch_entry(hf_strand *strand, struct hf_symbol *method);
hf_status hf_dispatch_exit(hf_strand *strand, struct hf_symbol *method, hf_type type,
                           uint64_t result);

/* Asks `list_frames` again, for a runtime that may have missed an exit or that has just raised the
 * level. With `entering`, the innermost frame's entry is about to be dispatched. */
hf_status hf_strand_sync(hf_strand *strand, bool entering);

/* How many frames are open. 0 while nobody listens to calls. */
size_t hf_strand_depth(const hf_strand *strand);

typedef struct hf_listener hf_listener;

struct hf_listener_options {
    size_t size;
    uint32_t kinds;
    void *context;

    /* Required. It runs on the thread that dispatches, but for the synthetic exits of a removal,
     * and never on two threads for one strand. What it is given lasts until it returns. */
    void (*hear)(void *context, const struct hf_thread *thread, const struct hf_notice *notice);

    /* Called once, on any thread, after the last `hear`: the place to free `context`. */
    void (*release)(void *context);
};

#define HF_MOST_LISTENERS 32

/* Allowed inside a listener. It hears each strand from that strand's next dispatch. */
hf_status hf_listen(hf_hub *hub, const struct hf_listener_options *options, hf_listener **listener);

/* Outside a listener, this returns after `release`, so hold nothing that a listener may wait for.
 * Inside one it returns at once, and `hear` may still be called until `release` is. */
hf_status hf_unlisten(hf_listener *listener);

/* Adds a listener that writes those kinds to the recording, for `holdfast trace`. Remove it before
 * the recording is closed. A hub can have one: HF_BUSY for a second. */
hf_status hf_trace(hf_hub *hub, hf_recording *recording, uint32_t kinds, hf_listener **listener);

/* A client asks under a key of its own, such as an address, and the highest request wins. On return
 * the runtime has been told; but inside a callback, perhaps only of earlier changes. */
hf_status hf_request_level(hf_hub *hub, const void *key, hf_level level);

/* The method is at the full level while any client asks, whatever the hub's own level. */
hf_status hf_request_method(hf_hub *hub, const void *key, struct hf_symbol *method, bool full);

/* The hooks stay until each `true` has had its `false`. */
hf_status hf_request_allocations(hf_hub *hub, bool wanted);

#ifdef __cplusplus
}
#endif

#endif
