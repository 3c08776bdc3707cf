/* Which of a JVM's classes are the application's.
 *
 * A class has a maker, which its package tells (packages.h), and a code source: a jar, a folder or
 * a script. The application is grown from the surest evidence outwards:
 *
 *   1. The maker of the main class, unless that is a launcher. On Android, of the components.
 *   2. The makers found in folders, such as target/classes or WEB-INF/classes, and in the main
 *      class's jar and the jars named like it, unless those have libraries packed into them.
 *   3. Every class by those makers, in whichever jar.
 *   4. Classes that were made at run time go with their host. With none, they are scripts.
 *
 * If the first two find nothing, all that is not a well-known library is taken. It reads each
 * class once and each protection domain once. */
#include "languages/owners.h"

#include "languages/java/java.h"
#include "languages/java/packages.h"

#include <string.h>

#define LONGEST_LOCATION 1024

enum source_kind {
    SOURCE_JAR, /* or one whose location was redacted */
    SOURCE_FOLDER,
    SOURCE_SCRIPT,
};

struct code_source {
    enum source_kind kind;
    uint64_t family;    /* a hash of a jar's folder and the first word of its name; or 0 */
    bool is_named;      /* by --app */
    bool has_libraries; /* well-known ones */
    bool has_main;      /* it, or a jar of its family */
};

/* A class that is neither the runtime's nor an array. */
struct candidate {
    uint32_t type;
    uint32_t source; /* NONE if it has none */
    struct package_facts package;
};

/* Why a maker is known, from the weakest reason up. */
enum standing { MAKES_LIBRARY, MAKES_APPLICATION, MAKES_MAIN };

struct survey {
    struct interpreter *interpreter;
    const struct heap *heap;
    struct error *error;
    ARRAY(struct candidate) classes;
    ARRAY(struct code_source) sources;
    struct map libraries;
    struct map by_domain;   /* a ProtectionDomain's node: its source, plus one */
    struct map by_location; /* a hash of the URL: its source */
    struct map standings;   /* by maker */
    struct map by_name;     /* a hash of a class's name: its owner */
    struct text text;
    bool has_loaders;
    bool has_application;
    bool main_has_domain;
};

static void survey_free(struct survey *survey)
{
    array_free(&survey->classes);
    array_free(&survey->sources);
    map_free(&survey->libraries);
    map_free(&survey->by_domain);
    map_free(&survey->by_location);
    map_free(&survey->standings);
    map_free(&survey->by_name);
    text_free(&survey->text);
}

static uint64_t hash_prefix(struct survey *survey, const char *string, size_t length)
{
    text_clear(&survey->text);
    text_add_bytes(&survey->text, string, length);
    return hash_string(text_string(&survey->text));
}

static enum source_kind kind_of_location(const char *path)
{
    /* Groovy gives these to the code that it compiles from a string. */
    static const char *const SCRIPTS[] = {"/groovy/shell", "/groovy/script", ".groovy", ".java"};
    for (size_t i = 0; i < COUNT_OF(SCRIPTS); i++)
        if (ends_with(path, SCRIPTS[i]))
            return SOURCE_SCRIPT;
    /* As a folder, or within an archive: app.jar!/BOOT-INF/classes!/ */
    if (strstr(path, "-INF/classes"))
        return SOURCE_FOLDER;
    return ends_with(path, "/") && !ends_with(path, "!/") && !ends_with(path, ".jar/")
               ? SOURCE_FOLDER
               : SOURCE_JAR;
}

static struct code_source read_location(struct survey *survey, struct text *location)
{
    struct code_source source = {.kind = kind_of_location(text_string(location))};
    while (location->chars.count && strchr("!/", location->chars.at[location->chars.count - 1]))
        location->chars.at[--location->chars.count] = '\0';
    const char *path = text_string(location);
    const char *name = strrchr(path, '/');
    source.is_named = name && app_names(survey->interpreter, source.kind ? path : name + 1);
    if (name && ends_with(name, ".jar"))
        source.family = hash_prefix(survey, path, (size_t)(name - path) + strcspn(name, "-_."));
    return source;
}

static bool read_source(struct survey *survey, uint32_t domain, uint32_t *source)
{
    struct inspector *inspector = &survey->interpreter->inspector;
    uint32_t url = inspect_reference(inspector, inspect_reference(inspector, domain, "codesource"),
                                     "location");
    *source = NONE;
    if (url == NONE)
        return true;
    SCOPED_TEXT struct text location = {0};
    java_add_text(inspector, inspect_reference(inspector, url, "file"), LONGEST_LOCATION,
                  &location);
    /* A redacted dump still shows which classes came from one place. */
    bool is_legible = strchr(text_string(&location), '/');
    uint64_t key = is_legible ? hash_string(text_string(&location)) : url;
    if ((*source = map_get(&survey->by_location, key)) != NONE)
        return true;
    *source = (uint32_t)survey->sources.count;
    return text_check(&location, survey->error) &&
           map_put(&survey->by_location, key, *source, survey->error) &&
           array_push(&survey->sources, survey->error, read_location(survey, &location));
}

static bool note_domain(void *domain, const struct field *field)
{
    bool found = field->name && strcmp(field->name, "<protection domain>") == 0;
    if (found)
        *(uint32_t *)domain = field->target;
    return !found;
}

static bool find_source(struct survey *survey, const struct type *type, uint32_t *source)
{
    uint32_t domain = NONE;
    if (type->node != NONE && type->loader != NONE && !survey->heap->reader->lacks_fields)
        inspect_fields(&survey->interpreter->inspector, type->node, note_domain, &domain);
    uint32_t known = domain == NONE ? 0 : map_get(&survey->by_domain, domain);
    *source = known - 1;
    return known != NONE || (read_source(survey, domain, source) &&
                             map_put(&survey->by_domain, domain, *source + 1, survey->error));
}

static bool list_classes(struct survey *survey)
{
    const struct heap *heap = survey->heap;
    for (uint32_t type = 0; type < heap->types.count; type++) {
        if (heap->types.at[type].kind != TYPE_INSTANCE ||
            owner_of_type(survey->interpreter, type) == OWNER_RUNTIME)
            continue;
        struct candidate member = {
            .type = type, .package = read_package(&survey->libraries, heap_type_name(heap, type))};
        survey->has_loaders |= heap->types.at[type].loader != NONE;
        if (!find_source(survey, &heap->types.at[type], &member.source) ||
            !array_push(&survey->classes, survey->error, member))
            return false;
    }
    return true;
}

static const struct candidate *class_named(const struct survey *survey, uint32_t name)
{
    for (const struct candidate *member = survey->classes.at; member < array_end(&survey->classes);
         member++)
        if (survey->heap->types.at[member->type].name == name)
            return member;
    return NULL;
}

static bool could_be_main(const struct heap *heap, uint32_t name)
{
    return !java_is_runtime_class(heap_name(heap, name)) && !is_launcher(heap_name(heap, name));
}

/* What the `java` command started; or else the outermost `main` on a stack, since a launcher calls
 * the application's. Returns its name, or 0. */
static uint32_t find_main(struct survey *survey)
{
    const struct heap *heap = survey->heap;
    uint32_t node =
        java_static(&survey->interpreter->inspector, "sun.launcher.LauncherHelper", "appClass");
    uint32_t type = node == NONE ? NONE : heap_type_of_class_object(heap, node);
    if (type != NONE && could_be_main(heap, heap->types.at[type].name))
        return heap->types.at[type].name;
    for (uint32_t thread = 0; thread < heap->threads.count; thread++)
        for (uint32_t depth = heap->threads.at[thread].depth; depth--;) {
            const struct site *site = heap_frame_site(heap, &(struct frame){thread, depth});
            if (site && strcmp(heap_name(heap, site->method), "main") == 0 &&
                could_be_main(heap, site->class_name))
                return site->class_name;
        }
    return 0;
}

static bool raise_standing(struct survey *survey, const struct candidate *member,
                           enum standing standing)
{
    uint32_t before = map_get(&survey->standings, member->package.maker);
    survey->has_application |= standing != MAKES_LIBRARY;
    return (before != NONE && before >= standing) ||
           map_put(&survey->standings, member->package.maker, standing, survey->error);
}

static bool is_known_library(const struct survey *survey, const struct candidate *member)
{
    /* Only agents and the runtime's own extras are on the boot class path. */
    return member->package.is_shaded ||
           (survey->has_loaders && survey->heap->types.at[member->type].loader == NONE) ||
           (member->package.is_library &&
            map_get(&survey->standings, member->package.maker) != MAKES_MAIN);
}

static bool start_from_main(struct survey *survey)
{
    const struct candidate *main = class_named(survey, find_main(survey));
    if (!main)
        return true;
    survey->interpreter->main_class = main->type;
    survey->main_has_domain = main->package.has_domain;
    if (main->source != NONE) {
        uint64_t family = survey->sources.at[main->source].family;
        for (size_t i = 0; i < survey->sources.count; i++)
            survey->sources.at[i].has_main =
                i == main->source || (family && survey->sources.at[i].family == family);
    }
    return raise_standing(survey, main, MAKES_MAIN);
}

static bool start_from_android_components(struct survey *survey)
{
    static const char *const COMPONENTS[] = {"android.app.Application", "android.app.Activity"};
    if (survey->sources.count || heap_type_named(survey->heap, COMPONENTS[0]) == NONE)
        return true;
    for (const struct candidate *member = survey->classes.at; member < array_end(&survey->classes);
         member++)
        for (size_t i = 0; i < COUNT_OF(COMPONENTS); i++) {
            if (is_known_library(survey, member) ||
                !java_extends(survey->heap, member->type, COMPONENTS[i]))
                continue;
            survey->main_has_domain |= member->package.has_domain;
            if (!raise_standing(survey, member, MAKES_APPLICATION))
                return false;
        }
    return true;
}

/* Whether the place that a class came from shows that it is the application's. */
static bool lies_in_application(const struct survey *survey, const struct candidate *member)
{
    /* In one archive, another domain name is another maker's. */
    bool is_foreign = survey->main_has_domain && member->package.has_domain;
    if (member->source == NONE)
        return !survey->sources.count && survey->has_application && !is_foreign;
    const struct code_source *source = &survey->sources.at[member->source];
    if (source->kind == SOURCE_JAR)
        return source->has_main &&
               (member->package.is_default || (!source->has_libraries && !is_foreign));
    /* A fat jar may have been unpacked. */
    return !(source->has_main && source->has_libraries && is_foreign);
}

static bool weigh_makers(struct survey *survey)
{
    const struct candidate *end = array_end(&survey->classes);
    for (const struct candidate *member = survey->classes.at; member < end; member++)
        if (member->source != NONE && is_known_library(survey, member))
            survey->sources.at[member->source].has_libraries = true;
    for (const struct candidate *member = survey->classes.at; member < end; member++) {
        if (is_known_library(survey, member))
            continue;
        bool is_own = lies_in_application(survey, member);
        /* A script that a server runs says nothing of where the rest of the application is. */
        if (member->source != NONE && survey->sources.at[member->source].kind == SOURCE_SCRIPT)
            continue;
        if ((is_own || member->source != NONE || !survey->sources.count) &&
            !raise_standing(survey, member, is_own ? MAKES_APPLICATION : MAKES_LIBRARY))
            return false;
    }
    if (survey->has_application)
        return true;
    /* A well-known library is the application of those who build and test it. */
    for (const struct candidate *member = survey->classes.at; member < end; member++)
        if (member->source != NONE && survey->sources.at[member->source].kind == SOURCE_FOLDER &&
            !is_launcher(heap_type_name(survey->heap, member->type)) &&
            !raise_standing(survey, member, MAKES_MAIN))
            return false;
    return true;
}

static bool is_applications(const struct survey *survey, const struct candidate *member)
{
    const struct code_source *source =
        member->source == NONE ? NULL : &survey->sources.at[member->source];
    if (survey->interpreter->app.count)
        return (source && source->is_named) ||
               app_names(survey->interpreter, heap_type_name(survey->heap, member->type));
    if (member->type == survey->interpreter->main_class)
        return true;
    if (is_known_library(survey, member))
        return false;
    if (!survey->has_application || lies_in_application(survey, member))
        return true;
    /* The default package is nobody's in particular. */
    if (member->package.is_default)
        return !source;
    return map_get(&survey->standings, member->package.maker) != MAKES_LIBRARY;
}

/* The owner of the class whose name is the first so many bytes of this one; NONE if none has. */
static uint32_t owner_named(struct survey *survey, const char *name, size_t length)
{
    return map_get(&survey->by_name, hash_prefix(survey, name, length));
}

static bool is_generated(struct survey *survey, const char *name)
{
    if (strstr(name, "$$"))
        return true;
    text_clear(&survey->text);
    if (strchr(name, '$'))
        java_add_lasting_name(name, false, &survey->text);
    return strchr(text_string(&survey->text), '*');
}

/* A lambda is named after the class that has it, and a generated subclass after that it extends,
 * though perhaps in the generator's package. */
static void follow_host(struct survey *survey, const struct candidate *member)
{
    const char *name = heap_type_name(survey->heap, member->type);
    uint8_t *owner = &survey->interpreter->owners.at[member->type];
    uint32_t super = survey->heap->types.at[member->type].super;
    if (!is_generated(survey, name))
        return;
    uint32_t host = owner_named(survey, name, strcspn(name, "$"));
    if (host != NONE)
        *owner = (uint8_t)host;
    else if (super != NONE && owner_of_type(survey->interpreter, super) == OWNER_APPLICATION)
        *owner = OWNER_APPLICATION;
}

/* The dump lists no interfaces, but a proxy class keeps a Method for each that it implements. */
static bool is_applications_proxy(struct interpreter *interpreter, uint32_t type)
{
    const struct heap *heap = interpreter->inspector.heap;
    const struct type *proxy = &heap->types.at[type];
    if (proxy->node == NONE || proxy->loader == NONE || proxy->super == NONE ||
        strcmp(heap_type_name(heap, proxy->super), "java.lang.reflect.Proxy") != 0)
        return false;
    struct edge_range edges = graph_edges(&heap->graph, proxy->node);
    for (const uint32_t *method = edges.begin; method < edges.end; method++) {
        if (!java_is_a(heap, *method, "java.lang.reflect.Method"))
            continue;
        uint32_t member = inspect_reference(&interpreter->inspector, *method, "clazz");
        uint32_t interface = member == NONE ? NONE : heap_type_of_class_object(heap, member);
        if (interface != NONE && owner_of_type(interpreter, interface) == OWNER_APPLICATION)
            return true;
    }
    return false;
}

static bool assign_owners(struct survey *survey)
{
    struct interpreter *interpreter = survey->interpreter;
    const struct heap *heap = survey->heap;
    const struct candidate *end = array_end(&survey->classes);
    for (const struct candidate *member = survey->classes.at; member < end; member++) {
        enum owner owner = is_applications(survey, member) ? OWNER_APPLICATION : OWNER_LIBRARY;
        uint64_t key = hash_string(heap_type_name(heap, member->type));
        interpreter->owners.at[member->type] = (uint8_t)owner;
        if (map_get(&survey->by_name, key) != OWNER_APPLICATION &&
            !map_put(&survey->by_name, key, owner, survey->error))
            return false;
    }
    for (const struct candidate *member = survey->classes.at; member < end; member++)
        if (!app_names(interpreter, heap_type_name(heap, member->type)))
            follow_host(survey, member);
    for (uint32_t type = 0; type < heap->types.count; type++) {
        const char *name = heap_type_name(heap, type);
        uint8_t *owner = &interpreter->owners.at[type];
        if (*owner == OWNER_RUNTIME) {
            if (app_names(interpreter, name) || is_applications_proxy(interpreter, type))
                *owner = OWNER_APPLICATION;
        } else if (heap->types.at[type].kind != TYPE_INSTANCE) {
            bool is_own = owner_named(survey, name, strcspn(name, "[")) == OWNER_APPLICATION;
            *owner = is_own ? OWNER_APPLICATION : OWNER_LIBRARY;
        }
    }
    return text_check(&survey->text, survey->error);
}

bool java_find_owners(struct interpreter *interpreter, struct error *error)
{
    SCOPED(survey_free)
    struct survey survey = {
        .interpreter = interpreter, .heap = interpreter->inspector.heap, .error = error};
    if (!index_known_libraries(&survey.libraries, error) || !list_classes(&survey))
        return false;
    /* With no code sources, only on Android does a class's loader say whose it is. */
    survey.has_loaders &=
        survey.sources.count || heap_type_named(survey.heap, "android.app.Application") != NONE;
    if (interpreter->app.count)
        return assign_owners(&survey);
    if (!start_from_main(&survey) || !start_from_android_components(&survey) ||
        !weigh_makers(&survey))
        return false;
    interpreter->owners_basis = interpreter->main_class != NONE ? "main class"
                                : !survey.has_application       ? "elimination"
                                : survey.sources.count          ? "class folders"
                                                                : "components";
    return assign_owners(&survey);
}
