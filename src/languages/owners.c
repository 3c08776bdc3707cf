#include "languages/owners.h"

#include <string.h>

#define LONGEST_GLOB 256

bool parse_app_globs(const char *text, void *globs)
{
    struct app_globs *app = globs;
    if (app->count == COUNT_OF(app->lists) || !text[strspn(text, ", ")])
        return false;
    for (const char *glob = text; *glob; glob += strspn(glob, ",")) {
        size_t length = strcspn(glob, ",");
        if (length > LONGEST_GLOB)
            return false;
        glob += length;
    }
    app->lists[app->count++] = text;
    return true;
}

static bool glob_names(const char *glob, const char *name)
{
    if (strpbrk(glob, "*?"))
        return glob_matches(glob, name);
    size_t length = strlen(glob);
    return starts_with(name, glob) &&
           (strchr("./:$[", name[length]) || strchr("./:", glob[length - 1]));
}

bool app_names(const struct interpreter *interpreter, const char *name)
{
    for (size_t i = 0; i < interpreter->app.count; i++)
        for (const char *list = interpreter->app.lists[i]; *(list += strspn(list, ", "));) {
            char glob[LONGEST_GLOB + 1] = {0};
            size_t length = strcspn(list, ",");
            memcpy(glob, list, length);
            list += length;
            /* A path may be named from any of its folders on. */
            if (glob_names(glob, name))
                return true;
            for (const char *slash = name; (slash = strchr(slash, '/')); slash++)
                if (glob_names(glob, slash + 1))
                    return true;
        }
    return false;
}

void interpreter_choose_application(struct interpreter *interpreter, const struct app_globs *globs)
{
    if (interpreter->app.count || globs->count)
        interpreter_reset_owners(interpreter);
    interpreter->app = *globs;
}

/* A place in the code goes with the classes of its name. */
static bool find_site_owners(struct interpreter *interpreter, struct error *error)
{
    const struct heap *heap = interpreter->inspector.heap;
    SCOPED(map_free) struct map by_name = {0};
    SCOPED_ARRAY u8_array owners = {0};
    for (uint32_t type = 0; heap->sites.count && type < heap->types.count; type++) {
        uint32_t name = heap->types.at[type].name;
        enum owner owner = owner_of_type(interpreter, type);
        if (interpreter->language->find_owners && map_get(&by_name, name) != OWNER_APPLICATION &&
            !map_put(&by_name, name, owner, error))
            return false;
    }
    if (!array_resize(&owners, heap->sites.count, error))
        return false;
    for (size_t i = 0; i < heap->sites.count; i++) {
        const struct site *site = &heap->sites.at[i];
        uint32_t known = map_get(&by_name, site->class_name);
        enum owner owner = known == NONE ? owner_of_site(interpreter, site) : known;
        if (interpreter->app.count)
            owner =
                overruled(owner, known == OWNER_APPLICATION ||
                                     app_names(interpreter, heap_name(heap, site->class_name)) ||
                                     app_names(interpreter, heap_name(heap, site->file)));
        owners.at[i] = (uint8_t)owner;
    }
    array_move(&interpreter->site_owners, &owners);
    return true;
}

bool interpreter_find_owners(struct interpreter *interpreter, struct error *error)
{
    const struct heap *heap = interpreter->inspector.heap;
    if (interpreter->has_owners)
        return true;
    if (interpreter->language->find_owners) {
        if (!interpreter->language->find_owners(interpreter, error) ||
            !inspector_check(&interpreter->inspector, error))
            return false;
    } else {
        for (uint32_t type = 0; interpreter->app.count && type < heap->types.count; type++)
            interpreter->owners.at[type] =
                (uint8_t)overruled(owner_of_type(interpreter, type),
                                   app_names(interpreter, heap_type_name(heap, type)));
    }
    return interpreter->has_owners = find_site_owners(interpreter, error);
}

/* The file that defines a function or an object, or that a frame is in; NULL if unknown. */
static const char *file_of(const struct heap *heap, uint32_t node)
{
    if (node != NONE && heap_is_object(heap, node)) {
        struct node_details details = inspect_details(heap, node);
        return details.script != NONE ? inspect_details(heap, details.script).name : details.file;
    }
    const struct frame *frame = node == NONE ? NULL : heap_frame(heap, node);
    const struct site *site = frame ? heap_frame_site(heap, frame) : NULL;
    return site && site->file ? heap_name(heap, site->file) : NULL;
}

void apply_app_to_holder(struct interpreter *interpreter, struct holder *holder)
{
    const char *place = NULL;
    bool is_named = false;
    for (struct term *term = holder->terms; term < holder->terms + holder->count; term++) {
        if (term->phrase->kind > TERM_CLAUSE) {
            place = term->scope ? term->scope : file_of(interpreter->inspector.heap, term->node);
            is_named = place && app_names(interpreter, place);
        }
        is_named |=
            term->type != NONE && owner_of_type(interpreter, term->type) == OWNER_APPLICATION;
        if (place || is_named)
            term->owner = overruled(term->owner, is_named);
    }
}

static int compare_namespaces(const void *left, const void *right)
{
    const struct app_namespace *a = left;
    const struct app_namespace *b = right;
    if (a->classes != b->classes)
        return a->classes > b->classes ? -1 : 1;
    int order = strncmp(a->name, b->name, MIN(a->length, b->length));
    return order ? order : (a->length > b->length) - (a->length < b->length);
}

/* How much two names share, up to and with a dot. */
static size_t shared_length(const char *a, const char *b, size_t most)
{
    size_t shared = 0;
    for (size_t i = 0; i < most && a[i] && a[i] == b[i]; i++)
        shared = a[i] == '.' ? i + 1 : shared;
    return shared;
}

bool list_app_namespaces(const struct interpreter *interpreter, app_namespaces *list,
                         struct error *error)
{
    const struct heap *heap = interpreter->inspector.heap;
    const struct language *language = interpreter->language;
    SCOPED(map_free) struct map by_hash = {0};
    SCOPED_TEXT struct text prefix = {0};
    for (uint32_t type = 0; language->namespace_length && type < heap->types.count; type++) {
        const char *name = heap_type_name(heap, type);
        if (owner_of_type(interpreter, type) != OWNER_APPLICATION ||
            heap->types.at[type].kind != TYPE_INSTANCE ||
            (!interpreter->app.count && language->is_runtime_class(name)))
            continue;
        text_clear(&prefix);
        text_add_bytes(&prefix, name, language->namespace_length(name));
        uint64_t key = hash_string(text_string(&prefix));
        uint32_t index = map_get(&by_hash, key);
        if (index == NONE) {
            index = (uint32_t)list->count;
            if (!map_put(&by_hash, key, index, error) ||
                !array_push(list, error, (struct app_namespace){name, SIZE_MAX, 0}))
                return false;
        }
        struct app_namespace *shared = &list->at[index];
        shared->length = shared_length(shared->name, name, shared->length);
        shared->classes++;
    }
    array_sort(list, compare_namespaces);
    return text_check(&prefix, error);
}
