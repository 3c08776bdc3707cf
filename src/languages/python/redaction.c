/* What may be shown of a Python heap's names. `setattr`, `globals()` and `type()` make attributes,
 * globals and classes from any string, and nothing in the object shows it. But the compiler lists
 * what a function spells out in its code object: `co_names` has the x of each `a.x` and each
 * global, beside the constants and the variables. Those are in the source if the code has a file,
 * which that of `exec` has not. What a class written in C declares is in the source too. */
#include "heap/redaction.h"

#include "languages/python/python.h"

#define LONGEST_CONSTANT 256

/* The binding's own words, and the names that the interpreter gives without any code. */
static const char BUILT_IN[] =
    "_abc _abc_data globals nbytes open value key result base dtype args <module> <locals> "
    "__main__ __dict__ "
    "__class__ "
    "__wrapped__ __builtins__ __doc__ __module__ __name__ __file__ __spec__ __loader__ "
    "atexit.register os.register_at_fork signal.signal sys.addaudithook "
    "__package__ __annotations__ __weakref__ __slots__";

static const char *const THREAD_NAMES[] = {
    "MainThread", "Thread-#", "Dummy-#", "Task-#", "ThreadPoolExecutor-#_#", "asyncio_#", NULL};

struct gatherer {
    struct evidence *evidence;
    struct inspector *inspector;
    struct error *error;
    bitset seen;
    u32_array pending;
    struct text text;
    bool failed;
};

static void gatherer_free(struct gatherer *gatherer)
{
    array_free(&gatherer->seen);
    array_free(&gatherer->pending);
    text_free(&gatherer->text);
}

static bool is_file(const char *name)
{
    return name && (*name == '/' || starts_with(name, "<frozen ") ||
                    (ends_with(name, ".py") && !strstr(name, "://")));
}

static void add_dotted(struct evidence *evidence, const char *name)
{
    for (size_t length; *name; name += length + (name[length] == '.'))
        evidence_mark(evidence, name, length = strcspn(name, "."), IN_SOURCE);
}

static bool note_constant(void *context, const struct field *field)
{
    struct gatherer *gatherer = context;
    const struct heap *heap = gatherer->inspector->heap;
    uint32_t node = field->target;
    if ((python_is_a(heap, node, "tuple") || python_is_a(heap, node, "str")) &&
        !bitset_has(&gatherer->seen, node)) {
        bitset_add(&gatherer->seen, node);
        gatherer->failed |= !array_push(&gatherer->pending, gatherer->error, node);
    }
    return true;
}

static void read_code(struct gatherer *gatherer, uint32_t node)
{
    inspect_fields(gatherer->inspector, node, note_constant, gatherer);
    while (gatherer->pending.count) {
        node = gatherer->pending.at[--gatherer->pending.count];
        text_clear(&gatherer->text);
        if (inspect_text(gatherer->inspector, node, LONGEST_CONSTANT, &gatherer->text))
            evidence_add(gatherer->evidence, text_string(&gatherer->text));
        else
            inspect_fields(gatherer->inspector, node, note_constant, gatherer);
    }
}

/* A method or member written in C is made for one class, to which it refers. */
struct descriptor_search {
    struct evidence *evidence;
    const struct heap *heap;
    uint32_t class;
    bool is_allocated; /* as every class that Python code makes is */
    bool is_native;
};

static bool note_descriptor(void *context, const struct field *field)
{
    struct descriptor_search *search = context;
    const struct heap *heap = search->heap;
    search->is_allocated |= field->kind == FIELD_RUNTIME && strcmp(field->name, "qualname") == 0;
    search->is_native |= (python_is_a(heap, field->target, "wrapper_descriptor") ||
                          python_is_a(heap, field->target, "method_descriptor")) &&
                         graph_has_edge(&heap->graph, field->target, search->class);
    return true;
}

/* Python code can add other attributes to a class that C allocated. */
static bool note_member(void *context, const struct field *field)
{
    struct descriptor_search *search = context;
    if (field->kind == FIELD_STATIC && heap_is_object(search->heap, field->target) &&
        (!search->is_allocated ||
         ends_with(heap_class_name(search->heap, field->target), "_descriptor")))
        evidence_add(search->evidence, field->name);
    return true;
}

static void read_class(struct gatherer *gatherer, uint32_t node, const char *name)
{
    struct descriptor_search search = {gatherer->evidence, gatherer->inspector->heap,
                                       .class = node};
    inspect_fields(gatherer->inspector, node, note_descriptor, &search);
    if (search.is_allocated && !search.is_native)
        return;
    add_dotted(gatherer->evidence, name);
    inspect_fields(gatherer->inspector, node, note_member, &search);
}

/* An imported module's name is made of the names of its file and folders. */
static void read_module(struct evidence *evidence, const char *name, const char *file)
{
    for (size_t length; *name; name += length + (name[length] == '.'))
        if (memmem(file, strlen(file), name, length = strcspn(name, ".")))
            evidence_mark(evidence, name, length, IN_SOURCE);
}

static bool gather(struct evidence *evidence, struct inspector *inspector, struct error *error)
{
    const struct heap *heap = inspector->heap;
    SCOPED(gatherer_free) struct gatherer gatherer = {evidence, inspector, .error = error};
    if (!bitset_init(&gatherer.seen, heap->totals.object_count, error))
        return false;
    evidence_add_words(evidence, BUILT_IN);
    for (uint32_t node = 0; node < heap->totals.object_count; node++) {
        hf_role role = generic_role(heap, node);
        if (role == HF_ROLE_SEQUENCE || role == HF_ROLE_MAP)
            continue;
        struct node_details details = inspect_details(heap, node);
        if (role == HF_ROLE_CLASS) {
            read_class(&gatherer, node, details.name);
        } else if (python_is_a(heap, node, "builtin_function_or_method")) {
            evidence_add(evidence, details.name);
        } else if (python_is_a(heap, node, "code") && is_file(details.file)) {
            add_dotted(evidence, details.name);
            read_code(&gatherer, node);
        } else if (is_file(details.file) && role == HF_ROLE_MODULE) {
            read_module(evidence, details.name, details.file);
        }
    }
    return !gatherer.failed && text_check(&gatherer.text, error);
}

static bool is_spelt_out(const struct evidence *evidence, enum name_use use, const char *name)
{
    if (use == NAME_OF_FILE)
        return is_file(name);
    if (evidence_has(evidence, name))
        return true;
    if (use == NAME_OF_THREAD)
        return is_numbered_name(THREAD_NAMES, name);
    if (use != NAME_OF_CLASS && use != NAME_OF_OBJECT)
        return false;
    for (size_t length; *name; name += length + (name[length] == '.'))
        if (!(evidence_marks(evidence, name, length = strcspn(name, ".")) & IN_SOURCE))
            return false;
    return true;
}

/* A class that was made at run time keeps its module's name. */
static void add_public_parts(struct text *text, const struct evidence *evidence, enum name_use use,
                             const char *name)
{
    bool is_dotted = use == NAME_OF_CLASS || use == NAME_OF_OBJECT;
    for (const char *dot; is_dotted && (dot = strchr(name, '.')) &&
                          (evidence_marks(evidence, name, (size_t)(dot - name)) & IN_SOURCE);
         name = dot + 1)
        text_add_bytes(text, name, (size_t)(dot + 1 - name));
    text_add(text, HIDDEN_NAME);
}

const struct redaction_rules PYTHON_REDACTION = {
    .is_from_source = is_spelt_out,
    .was_applied = generic_is_redacted,
    .remains = GENERIC_REMAINS,
    .gather = gather,
    .add_public_parts = add_public_parts,
};
