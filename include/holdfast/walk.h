/* Tags and reference walking, with the meaning that the JVMTI specification gives them, over any
 * heap: a dump from hf_open() in heap.h, or a live runtime that fills in a `struct hf_binding`.
 *
 * Growth. A struct that begins with `size` may gain members at its end. Set `size` to the sizeof
 * that you were compiled with: members that you lack take their defaults, and ones that the
 * library lacks must be zero in options and are ignored in reports. Enums may gain values, so
 * expect unknown ones. Limits may rise, and figures of memory are only this release's.
 *
 * Unknown values. An unknown number is HF_UNKNOWN, an unknown object 0, unknown text NULL.
 *
 * Threads. Any thread may call any function. Calls on one heap take turns, so one that is made
 * during another thread's walk waits for its end. Callbacks run on the calling thread, and must
 * return: no longjmp or exception may cross the library.
 *
 * Nothing here exits or aborts, and nothing keeps a pointer that it was given, but for `context`.
 */
#ifndef HOLDFAST_WALK_H
#define HOLDFAST_WALK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Of these headers. A minor version only adds. */
#define HF_VERSION_MAJOR 1
#define HF_VERSION_MINOR 1

/* The last value of every enum, which keeps it 32 bits wide. */
#define HF_ENUM_LIMIT 0x7fffffff

typedef enum hf_status {
    HF_OK = 0,
    HF_BAD_ARGUMENT = 1,
    HF_NO_MEMORY = 2,
    HF_NOT_FOUND = 3,   /* there is no such object */
    HF_UNSUPPORTED = 4, /* this heap cannot do that, or this library is too old for an option */
    HF_BUSY = 5,        /* not allowed inside this callback */
    HF_IO_ERROR = 6,
    HF_FAILED = 7,
    HF_STATUS_LIMIT = HF_ENUM_LIMIT
} hf_status;

/* A few words, in static storage; never NULL. */
const char *hf_status_text(hf_status status);

/* An object; 0 is none. In a dump it is the id that the commands print. In a live heap it is
 * whatever the runtime chooses, usually an address, and is good until the object moves or dies. */
typedef uint64_t hf_id;

/* A client's mark on an object; 0 is none. */
typedef int64_t hf_tag;

typedef struct hf_heap hf_heap;
typedef struct hf_tags hf_tags;
typedef struct hf_sink hf_sink;

#define HF_UNKNOWN (-1)

/* ---- What a heap is made of ---- */

typedef enum hf_role {
    HF_ROLE_PLAIN = 0,
    HF_ROLE_DATA = 1,     /* text or numbers */
    HF_ROLE_SEQUENCE = 2, /* an array, list or set of references */
    HF_ROLE_MAP = 3,
    HF_ROLE_CLASS = 4,
    HF_ROLE_FUNCTION = 5,
    HF_ROLE_MODULE = 6,   /* a namespace of global variables */
    HF_ROLE_STACK = 7,    /* a thread, coroutine or generator */
    HF_ROLE_INTERNAL = 8, /* the runtime's own, which the program never sees */
    HF_ROLE_LIMIT = HF_ENUM_LIMIT
} hf_role;

struct hf_object {
    size_t size;
    hf_id id;
    hf_id class_id;         /* 0 where classes are not objects */
    const char *class_name; /* as in source: `byte[]`, `table` */
    int64_t bytes;          /* shallow */
    int64_t length;         /* of an array; a runtime may also count a collection's entries */
    const char *name;       /* its own, as a class, function or module has */
    const char *file;       /* where a function or class is defined */
    int32_t line;
    hf_role role;
};
#define HF_OBJECT_INIT                                                                        \
    {                                                                                         \
        sizeof(struct hf_object), 0, 0, NULL, HF_UNKNOWN, HF_UNKNOWN, NULL, NULL, HF_UNKNOWN, \
            HF_ROLE_PLAIN                                                                     \
    }

/* Values below 64 are JVMTI's. */
typedef enum hf_kind {
    HF_REF_CLASS = 1,
    HF_REF_FIELD = 2,
    HF_REF_ARRAY_ELEMENT = 3,
    HF_REF_LOADER = 4,
    HF_REF_SIGNERS = 5,
    HF_REF_PROTECTION_DOMAIN = 6,
    HF_REF_INTERFACE = 7,
    HF_REF_STATIC_FIELD = 8,
    HF_REF_CONSTANT_POOL = 9,
    HF_REF_SUPERCLASS = 10,

    HF_ROOT_JNI_GLOBAL = 21, /* in any runtime, a lasting reference held by native code */
    HF_ROOT_SYSTEM_CLASS = 22,
    HF_ROOT_MONITOR = 23,
    HF_ROOT_STACK_LOCAL = 24, /* also from a suspended coroutine, where it is no root */
    HF_ROOT_JNI_LOCAL = 25,   /* in any runtime, held by a native frame */
    HF_ROOT_THREAD = 26,
    HF_ROOT_OTHER = 27,

    HF_REF_PROPERTY = 64, /* to a map's value; its key is in `name`, `key` or, if from 0 to
                           * INT32_MAX, `index` */
    HF_REF_KEY = 65,      /* to an object that serves as a map's key */
    HF_REF_CELL = 66,     /* to a variable of a closure's scope */
    HF_REF_UPVALUE = 67,
    HF_REF_INTERNAL = 68, /* any other link that the runtime keeps, such as a metatable */

    HF_ROOT_GLOBAL = 96, /* a module, or a table of globals */
    HF_KIND_LIMIT = HF_ENUM_LIMIT
} hf_kind;

/* Such as "static-field", in static storage; "unknown" for a kind that this library lacks. */
const char *hf_kind_name(hf_kind kind);

typedef enum hf_strength {
    HF_STRONG = 0,
    HF_SOFT = 1,
    HF_WEAK = 2,
    HF_FINALIZER = 3,
    HF_PHANTOM = 4,
    HF_STRENGTH_LIMIT = HF_ENUM_LIMIT
} hf_strength;

/* A reference, as its holder sees it. */
struct hf_edge {
    size_t size;
    hf_kind kind;
    hf_strength strength;
    hf_id target;
    const char *name;  /* of the field, key, variable or root */
    int64_t index;     /* of the element or constant; the slot of a local */
    hf_id declared_in; /* the class that declares the field */
    hf_id key;         /* of a property, if that is an object */
};
#define HF_EDGE_INIT                                                                  \
    {                                                                                 \
        sizeof(struct hf_edge), HF_REF_INTERNAL, HF_STRONG, 0, NULL, HF_UNKNOWN, 0, 0 \
    }

struct hf_thread {
    size_t size;
    int64_t id; /* the runtime's own number for it */
    hf_id object;
    const char *name;
};
#define HF_THREAD_INIT                                \
    {                                                 \
        sizeof(struct hf_thread), HF_UNKNOWN, 0, NULL \
    }

/* In place of a line: the frame is running native code. */
#define HF_LINE_NATIVE (-3)

struct hf_frame {
    size_t size;
    int32_t depth; /* 0 is the innermost */
    int32_t line;
    int64_t location;       /* the index of the current bytecode */
    const char *class_name; /* or the module's */
    const char *method;
    const char *file;
};
#define HF_FRAME_INIT                                                                 \
    {                                                                                 \
        sizeof(struct hf_frame), HF_UNKNOWN, HF_UNKNOWN, HF_UNKNOWN, NULL, NULL, NULL \
    }

/* The letters are JVMTI's. Each comment gives the type of an array's elements. */
typedef enum hf_type {
    HF_BOOLEAN = 'Z', /* uint8_t */
    HF_BYTE = 'B',    /* int8_t */
    HF_CHAR = 'C',    /* uint16_t */
    HF_SHORT = 'S',   /* int16_t */
    HF_INT = 'I',     /* int32_t */
    HF_LONG = 'J',    /* int64_t */
    HF_FLOAT = 'F',   /* float */
    HF_DOUBLE = 'D',  /* double */
    HF_OBJECT = 'L',  /* this and the next only in a `struct hf_value` */
    HF_NO_VALUE = 0,
    HF_TYPE_LIMIT = HF_ENUM_LIMIT
} hf_type;

/* A field, element or property that holds a number rather than a reference. */
struct hf_field {
    size_t size;
    hf_kind kind; /* as for a reference in the same place */
    hf_type type;
    const char *name;
    int64_t index;
    hf_id declared_in;
    int64_t integer; /* the value, unless it is a float or a double */
    double real;     /* the value, if it is */
};
#define HF_FIELD_INIT                                                             \
    {                                                                             \
        sizeof(struct hf_field), HF_REF_FIELD, HF_LONG, NULL, HF_UNKNOWN, 0, 0, 0 \
    }

/* ---- Heaps ---- */

/* Frees the heap and its remaining tag tables. No other call on them may be under way or follow.
 * Does nothing for NULL. HF_BUSY inside a callback. */
hf_status hf_close(hf_heap *heap);

/* Fills in `*object`, whose `size` the caller has set. Its text is the heap's, and lasts until the
 * next call on that heap; a dump's lasts until it is closed. Allowed inside a walk's callback. */
hf_status hf_describe(hf_heap *heap, hf_id id, struct hf_object *object);

/* Runs a full collection, and returns after the deaths of tagged objects have been reported.
 * HF_UNSUPPORTED if the heap cannot, as a dump cannot. HF_BUSY inside a callback. */
hf_status hf_collect(hf_heap *heap);

/* ---- Tags ---- */

struct hf_tags_options {
    size_t size;
    /* Called once when a tagged object has died, on the thread that reports the death, perhaps in
     * the middle of a collection. It must not use the runtime; calls on the heap give HF_BUSY. */
    void (*on_free)(void *context, hf_tag tag);
    void *context;
};

/* Makes an empty table, which no other table's tags show in. Tags keep nothing alive, and stay
 * with an object that moves. `options` may be NULL. */
hf_status hf_tags_create(hf_heap *heap, const struct hf_tags_options *options, hf_tags **tags);

/* No other call on the table may be under way or follow. Does nothing for NULL. HF_BUSY inside a
 * callback. */
hf_status hf_tags_destroy(hf_tags *tags);

/* Setting 0 removes the tag. A dump gives HF_NOT_FOUND for an id that it lacks; a live heap is not
 * asked, so there the caller vouches for the id. Both are allowed inside a walk's callback. */
hf_status hf_tag_get(hf_tags *tags, hf_id object, hf_tag *tag);
hf_status hf_tag_set(hf_tags *tags, hf_id object, hf_tag tag);

struct hf_tagged {
    hf_id object;
    hf_tag tag;
};

/* Finds the objects that have any of the wanted tags, each once and in no set order. Wanting 0 is
 * HF_BAD_ARGUMENT. The caller releases `*found` with free(); it is NULL if there are none. */
hf_status hf_tags_find(hf_tags *tags, const hf_tag *wanted, size_t wanted_count,
                       struct hf_tagged **found, size_t *found_count);

/* ---- Walks ---- */

/* What a callback is told. It and all that it points to last until the callback returns, except
 * that on a live heap hf_describe() ends the life of the object's text. */
struct hf_visit {
    size_t size;
    const struct hf_object *object; /* for a reference, its target */
    hf_tag *tag;                    /* the object's; the callback may change it */
    hf_tag class_tag;               /* of the object's class */

    /* The rest is for references, and otherwise zero. */
    const struct hf_edge *edge;
    hf_id referrer;       /* 0 for a root */
    hf_tag *referrer_tag; /* NULL for a root; equal to `tag` if the object refers to itself */
    hf_tag referrer_class_tag;
    const struct hf_thread *thread; /* of a stack local or a JNI local, if known; else NULL */
    const struct hf_frame *frame;   /* likewise */
    hf_tag thread_tag;
};

/* What a callback returns. The values are JVMTI's. */
typedef enum hf_action {
    HF_CONTINUE = 0,   /* go on, but not through this reference */
    HF_FOLLOW = 0x100, /* go on, and visit this reference's target; elsewhere as HF_CONTINUE */
    HF_ABORT = 0x8000, /* end the walk, which then returns HF_OK */
    HF_ACTION_LIMIT = HF_ENUM_LIMIT
} hf_action;

/* Bits that leave objects out of the reports, by their tags at that moment. They are JVMTI's. */
#define HF_SKIP_TAGGED 0x4U
#define HF_SKIP_UNTAGGED 0x8U
#define HF_SKIP_CLASS_TAGGED 0x10U
#define HF_SKIP_CLASS_UNTAGGED 0x20U

/* Every member but `size` may be zero. The filters (`skip`, `class_id`, `class_name`) test the
 * visit's `object`. They limit what is reported: a reference that they hide is still followed. */
struct hf_walk {
    size_t size;
    hf_tags *tags; /* a table of this heap. With none, all tags are 0 and changes are dropped. */
    uint64_t skip;
    hf_id class_id;         /* only objects of exactly this class, so an interface matches none */
    const char *class_name; /* only objects whose class has exactly this name */
    void *context;

    hf_action (*on_reference)(void *context, const struct hf_visit *visit); /* hf_follow only */
    hf_action (*on_object)(void *context, const struct hf_visit *visit);    /* hf_iterate only */

    /* An object's values are reported once, when it is visited. */
    hf_action (*on_field)(void *context, const struct hf_visit *visit,
                          const struct hf_field *field);
    /* The elements are aligned and in this machine's byte order. */
    hf_action (*on_array)(void *context, const struct hf_visit *visit, hf_type type,
                          const void *elements, size_t count);
    /* UTF-8, unless the runtime's strings are plain bytes, and not terminated. `whole` is false if
     * the heap has only the beginning. */
    hf_action (*on_string)(void *context, const struct hf_visit *visit, const char *text,
                           size_t bytes, bool whole);
};

/* Reports every reference, weak ones too, of each object that is visited, exactly once. An object
 * is visited if it is `start` or if a reference to it is followed. With a `start` of 0 the walk
 * begins by reporting the roots. No other order is promised. HF_BUSY inside a callback. */
hf_status hf_follow(hf_heap *heap, hf_id start, const struct hf_walk *walk);

/* Reports every object once, reachable or not, and then its values. If the heap cannot list its
 * objects, those are the reachable ones. HF_BUSY inside a callback. */
hf_status hf_iterate(hf_heap *heap, const struct hf_walk *walk);

/* ---- For runtimes: the heap interface ---- */

/* Only `roots`, `references` and `describe` are required. All but `stop`, `resume`, `collect` and
 * `release` are called by one thread at a time, while objects must neither move nor die. Any
 * status but HF_OK ends the caller's work with that status, except as noted. */
struct hf_binding {
    size_t size;

    /* Reports the roots with hf_report_edge(). For a stack: hf_report_thread(), then each frame
     * from the innermost with hf_report_frame(), even if it holds nothing, and after each frame
     * its locals. JNI locals that come before the first frame belong to the thread itself.
     * hf_report_field() gives a snapshot a fact about the process, such as `resident_bytes`. */
    hf_status (*roots)(void *context, hf_sink *sink);

    /* Reports an object's references, the one to its class among them. A suspended coroutine or
     * generator reports its frames and their locals here, in the same way. */
    hf_status (*references)(void *context, hf_id object, hf_sink *sink);

    /* Fills in what it knows; `*object` arrives as HF_OBJECT_INIT with the id set. The text must
     * last until the next `describe`. HF_NOT_FOUND makes a walk drop the reference. It is also
     * called from inside the hf_report functions. */
    hf_status (*describe)(void *context, hf_id id, struct hf_object *object);

    /* Reports an object's numbers and text, with hf_report_field(), _array() and _string(). */
    hf_status (*values)(void *context, hf_id object, hf_sink *sink);

    /* Reports every object once, with hf_report_object(), which may call `describe` and `values`
     * and `references` before it returns. */
    hf_status (*objects)(void *context, hf_sink *sink);

    /* Runs a full collection. Never called between this thread's `stop` and `resume`. */
    hf_status (*collect)(void *context);

    /* Called around each use of the first five, and never nested on one thread. Several threads
     * may call `stop` at once. It must not halt a thread that is inside this library. */
    hf_status (*stop)(void *context);
    void (*resume)(void *context);

    /* Called last, by hf_close(). */
    void (*release)(void *context);

    /* A heap that never changes may number its objects from 0, by giving all three. Marks and tags
     * are then arrays, and walks go in the order of the numbers where they can. `number_of` gives
     * HF_UNKNOWN for no object, `id_of` 0 on failure. Both are also called without `stop`. */
    uint64_t object_count;
    int64_t (*number_of)(void *context, hf_id id);
    hf_id (*id_of)(void *context, uint64_t number);
};

/* Makes a heap of a runtime. The binding is copied. The caller ends with hf_close(). */
hf_status hf_heap_create(const struct hf_binding *binding, void *context, hf_heap **heap);

/* For use inside the call that was given the sink, on its thread. What they are given need only
 * last until they return. False means that no more is wanted: return HF_OK soon. A report that
 * makes no sense, such as an edge to 0, is dropped. */
bool hf_report_edge(hf_sink *sink, const struct hf_edge *edge);
bool hf_report_thread(hf_sink *sink, const struct hf_thread *thread);
bool hf_report_frame(hf_sink *sink, const struct hf_frame *frame);
bool hf_report_field(hf_sink *sink, const struct hf_field *field);
bool hf_report_array(hf_sink *sink, hf_type type, const void *elements, size_t count);
bool hf_report_string(hf_sink *sink, const char *text, size_t bytes, bool whole);
bool hf_report_object(hf_sink *sink, hf_id object);

/* Tells every tag table that an object has died, before its id is used again. An id that has no
 * tag, or never was an object, is ignored, so an allocator may report all that it frees. */
hf_status hf_heap_freed(hf_heap *heap, hf_id object);

/* Tells every tag table of a collection, before the program goes on. `forward` is asked about the
 * old id of each tagged object, and gives its id now, or 0 if it died. All moves take effect
 * together, so objects may take each other's places. Allocates nothing. HF_BUSY inside a callback.
 * Both functions give HF_UNSUPPORTED for a heap that numbers its objects. */
hf_status hf_heap_moved(hf_heap *heap, hf_id (*forward)(void *context, hf_id old), void *context);

#ifdef __cplusplus
}
#endif

#endif
