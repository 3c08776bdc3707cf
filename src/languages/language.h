/* What objects mean. The analyses see a language only through this interface; a new one is a
 * folder and a row in language.c. */
#pragma once

#include "base/map.h"
#include "base/text.h"
#include "heap/inspector.h"
#include "heap/strengths.h"
#include "languages/entries.h"

enum role {
    ROLE_PLAIN,
    ROLE_DATA,       /* text or numbers, with nothing of interest inside */
    ROLE_ARRAY,      /* of references */
    ROLE_COLLECTION, /* one of the runtime's own */
    ROLE_PART,       /* a collection's entry, node or table */
    ROLE_HIDDEN, /* the runtime's own, which the program never sees; it belongs to what holds it */
    ROLE_CLASS,
    ROLE_LOADER,
    ROLE_STACK, /* a thread or a frame */
};

/* What the fields that a class declares are, in a collection or a part of one. */
enum collection_code {
    CODE_OF_PROGRAM, /* whatever it likes, as in its subclass of HashMap */
    CODE_OF_COLLECTION,
    CODE_OF_BRANCH, /* a segment or a trie's node, whose arrays and collections are not elements */
};

/* What a group of roots stands for, in a dump that groups them under one node and has no frames. */
enum root_group {
    GROUP_LASTING,
    GROUP_LOCALS,
    GROUP_SCRATCH, /* what the runtime happens to be working on */
};

/* Whose code a class, a function or a field is. */
enum owner { OWNER_RUNTIME, OWNER_LIBRARY, OWNER_APPLICATION };

/* What a reference is to a programmer; see links.h. */
enum link_kind {
    LINK_UNREAD,  /* only the field itself could tell */
    LINK_INSIDE,  /* within a collection or a string */
    LINK_HIDDEN,  /* to an object that the runtime keeps for another, such as its properties */
    LINK_ELEMENT, /* out of a collection or an array */
    LINK_KEY,     /* the same, by a key that is its name */
    LINK_FIELD,
    LINK_STATIC,
    LINK_VARIABLE,
    LINK_RUNTIME, /* one that the runtime keeps, such as an object's class */
    LINK_FRAME,
    LINK_ROOT,
    LINK_KIND_COUNT
};

/* One reference on a path from the root. */
struct step {
    uint32_t node;
    uint32_t from; /* the node that holds the reference */
    struct field via;
    uint64_t folded; /* how many objects lie between the previous step's and this one's */
    enum link_kind link;
};

#define MAX_STEPS 48

struct path {
    struct step steps[MAX_STEPS];
    size_t length;
};

enum text_extent {
    NO_TEXT, /* it is no string, or the dump lacks its characters */
    WHOLE_TEXT,
    PARTIAL_TEXT, /* the string goes on, or may */
};

#define COLLECTION_SAMPLE 32

/* Stands for a sample of objects. */
struct example {
    uint32_t node; /* the first of their commonest class; NONE if there are none */
    bool typical;  /* nearly all are of that class */
};

#define NO_EXAMPLE ((struct example){.node = NONE})

struct collection {
    bool is_map;
    bool size_known;
    uint64_t size;
    struct example element; /* a value, if it is a map */
    struct example key;
};

/* Where a string's characters are. */
struct string_parts {
    uint32_t array; /* NONE if it has none */
    bool wide;      /* two bytes of a byte array are one character */
    bool sliced;    /* it has only the characters that the next two say */
    uint32_t first;
    uint32_t count;
};

struct thread_facts {
    bool is_virtual;
    bool out_of_memory;
    bool is_no_thread; /* but a coroutine, a generator or a finished frame */
};

struct thread_status {
    const char *state; /* NULL if unknown */
    bool daemon;
    bool has_id;
    int64_t id; /* the runtime's own number for it */
};

struct finding_rules;
struct holder;
struct language;
struct link_phrases;
struct namer;
struct off_heap;
struct redaction_rules;
struct runtime_rules;
struct suspect;
struct suspects;
struct text_rules;
struct waste_rules;

/* Of a known way to leak; see analysis/suspects/causes.h. Either may be NULL. One that finds or
 * explains nothing still succeeds, and the first to explain a suspect has it. */
struct detector {
    bool (*find)(struct namer *namer, struct suspects *suspects);
    bool (*explain)(struct namer *namer, struct suspect *suspect);
};

/* What --app says is the application: lists of globs, with commas between them. */
struct app_globs {
    const char *lists[16];
    size_t count;
};

/* A module's outermost variables, in a language that has no class to hold them. */
struct module_scope {
    uint32_t node;
    uint32_t script;  /* a node */
    const char *name; /* the script's, which no other scope has */
    enum owner owner;
};

/* Edges that the graph has from one node, and that a holder's name should take from another, since
 * the target needs both. Each is pair_key(from, to), in order. */
struct moved_edges {
    u64_array taken;
    u64_array given;
    bitset ends; /* the nodes that they come from; empty if there are none */
};

/* A heap, ready to be talked about. One thread uses it. */
struct interpreter {
    const struct language *language;
    struct inspector inspector;
    u8_array roles; /* this and the next two are by type */
    u8_array owners;
    bitset implements_collection; /* its fields are a collection's insides */
    bitset branches;              /* see CODE_OF_BRANCH */

    /* Until `interpreter_find_owners`, all that is not the runtime's is the application's. */
    struct app_globs app;
    bool has_owners;
    u8_array site_owners;
    const char *owners_basis;           /* what the language went by, in a word or two; or NULL */
    uint32_t main_class;                /* a type, or NONE */
    ARRAY(struct module_scope) scopes;  /* by node */
    u32_array runtime_scopes;           /* all the runtime's own, the inner ones too */
    ARRAY(struct module_scope) globals; /* the same where they are ordinary objects, in any order */
    struct moved_edges moved;
    struct map declarations; /* the lines of variables that have been looked for */

    bool hides_text; /* holders, paths and labels leave out dictionaries' keys and objects' own text
                      */
};

struct language {
    const char *name;
    const struct redaction_rules *redaction;
    const struct waste_rules *waste;
    const struct finding_rules *findings; /* or NULL */
    const struct runtime_rules *runtime;  /* or NULL */
    const struct text_rules *texts;       /* or NULL */
    const struct link_phrases *links;
    const struct detector *detectors; /* of known causes, to a zeroed row; or NULL */
    bool builds_collections;          /* from ordinary objects, and may wrap one in another */
    bool has_module_scopes;           /* which `find_owners` lists */
    bool is_for_bindings;             /* it reads their roles, so a recording may name it */
    bool counts_references;           /* so its garbage is all in cycles, or hangs from them */
    const char *base_class;           /* that all others extend, or NULL */
    const char *string_class;         /* NULL if all that `add_text` can read is a string */
    /* What a compiler adds to the heap as a program warms up; ends with NULL. Or NULL. */
    const char *const *compiler_classes;
    enum role (*role_of)(const struct heap *heap, uint32_t type);

    /* With `builds_collections`. */
    enum collection_code (*collection_code_of)(const struct heap *heap, uint32_t type);

    /* Whether a class belongs to the runtime rather than to the user or a library. */
    bool (*is_runtime_class)(const char *class_name);

    /* Cuts what is only noise, such as a package, from a class's name. */
    const char *(*short_name)(const char *class_name);

    /* What a node is, where its class says too little: `class Foo`, `thread "main"`. */
    void (*add_label)(struct interpreter *interpreter, uint32_t node, struct text *text);

    /* Adds the terms that name the field or variable at the end of the path; see holder.h. */
    void (*read_holder)(struct interpreter *interpreter, const struct path *path,
                        struct holder *holder);

    /* Appends at most `most` characters of a string. `node` may be any node, or NONE. */
    enum text_extent (*add_text)(struct inspector *inspector, uint32_t node, size_t most,
                                 struct text *text);

    /* With `sample` false, only the size is wanted. */
    struct collection (*describe_collection)(struct interpreter *interpreter, uint32_t node,
                                             bool sample);

    /* False if the node is no collection, or one whose layout is not known. */
    bool (*list_entries)(struct inspector *inspector, uint32_t node, struct entries *entries);

    /* The field that stands for a whole object: a box's number, or a constant's name. */
    bool (*unbox)(struct inspector *inspector, uint32_t node, struct field *inner);

    /* The next three are NULL if the language's dumps have no threads. */
    struct thread_facts (*describe_thread)(const struct heap *heap, uint32_t thread);
    struct thread_status (*read_thread)(struct inspector *inspector, uint32_t thread,
                                        struct text *name);
    void (*add_site)(const struct heap *heap, const struct frame *frame, struct text *text);

    /* The rest may be NULL. */

    /* Improves on what `read_holder` gave, where that takes a search of the heap. */
    bool (*refine_holder)(struct namer *namer, const struct path *path, struct holder *holder);

    /* Sets `*excused` if a suspect is only what any program needs, such as its code. */
    bool (*excuse)(const struct namer *namer, const struct suspect *suspect, bool *excused);

    /* See off_heap.h. */
    bool (*find_off_heap)(struct interpreter *interpreter, const struct strengths *strength,
                          struct off_heap *found, struct error *error);

    /* Refines `owners`, by the interpreter's `app` if that names anything; see owners.h. It may
     * fill `site_owners` too. */
    bool (*find_owners)(struct interpreter *interpreter, struct error *error);

    /* Whose a frame is by its file alone, where that says more than `is_runtime_class`. */
    enum owner (*owner_of_file)(const char *file);

    /* How much of a class's name says who made it, as `com.acme.` does. */
    size_t (*namespace_length)(const char *class_name);

    /* A class's name without what changes from run to run, such as the number of a generated class.
     * `loosely` also drops what depends on the rest of the heap. */
    void (*add_lasting_name)(const char *class_name, bool loosely, struct text *text);

    /* The object that a name means anywhere in a program; NONE if there is none. */
    uint32_t (*find_global)(struct inspector *inspector, const char *name);

    /* For a node that one of the runtime's internal roots refers to. */
    enum root_group (*root_group_of)(const struct heap *heap, uint32_t node);

    /* Where an edge also needs a third object, as one to a weak map's value needs the map: appends
     * pair_key(from, to) for each edge that needs one of the freed nodes. */
    bool (*add_broken_edges)(struct interpreter *interpreter, const bitset *freed, u64_array *edges,
                             struct error *error);

    /* The runtime's version, if the heap tells it. */
    void (*add_runtime)(struct interpreter *interpreter, struct text *text);

    /* Anything about this heap that would make a verdict misleading; NULL if nothing. */
    const char *(*caveat)(const struct heap *heap);
};

const struct language *language_named(const char *name);

bool interpreter_init(struct interpreter *interpreter, const struct heap *heap,
                      const struct language *language, struct error *error);
void interpreter_free(struct interpreter *interpreter);

/* Tells libraries from the application; see owners.h. Only the first call does any work. */
bool interpreter_find_owners(struct interpreter *interpreter, struct error *error);
void interpreter_reset_owners(struct interpreter *interpreter);

/* NULL if the node is none of the interpreter's scopes. */
const struct module_scope *scope_at(const struct interpreter *interpreter, uint32_t node);

bool edge_is_taken(const struct moved_edges *moved, uint32_t from, uint32_t to);

/* Whether the field's name is a key, or one that a masked heap has hidden because the language's
 * redaction rules could not trace it to the source. */
bool name_is_data(const struct field *field);

/* Whether strings may be quoted: `hides_text` is not set, and the dump is not redacted. */
bool shows_text(struct interpreter *interpreter);

/* Whether `hides_text` is set, and the field's name is data. */
bool hides_name(const struct interpreter *interpreter, const struct field *field);

static inline enum role role_of_node(const struct interpreter *interpreter, uint32_t node)
{
    return interpreter->roles.at[heap_type_of(interpreter->inspector.heap, node)];
}

/* Whether the type's instances may be strings; `add_text` tells of each. */
bool type_has_text(const struct interpreter *interpreter, uint32_t type);

static inline enum owner owner_of_type(const struct interpreter *interpreter, uint32_t type)
{
    return interpreter->owners.at[type];
}

void add_lasting_name(const struct language *language, const char *class_name, bool loosely,
                      struct text *text);

struct example commonest_in_sample(const struct heap *heap, const uint32_t *nodes, size_t count);

enum owner owner_of_site(const struct interpreter *interpreter, const struct site *site);

/* For a frame with no heap to go by. The names may be empty. */
enum owner guess_owner(const struct language *language, const char *class_name, const char *file);

/* A library's, if its place is unknown. */
enum owner owner_of_frame(const struct interpreter *interpreter, const struct frame *frame);
