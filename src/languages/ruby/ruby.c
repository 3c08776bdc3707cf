/* Ruby's classes and strings, and what `waste` and `redact` need to know of them. */
#include "languages/ruby/ruby.h"

#include "heap/redaction.h"
#include "languages/waste_rules.h"

#include <stdio.h>
#include <string.h>

/* The core classes, and the parts of the standard library that keep tables or run threads. */
static const char RUNTIME[] =
    " ARGF.class Array BasicObject Binding Bundler Class Comparable Complex Data DidYouMean Dir "
    "Encoding Enumerable Enumerator Errno ErrorHighlight Fiber File Float GC Gem Hash IO Integer "
    "Kernel MatchData Method Module Monitor Object ObjectSpace Proc Process Ractor Random Range "
    "Rational RbConfig Regexp RubyVM Set String StringIO Struct Symbol SyntaxSuggest Thread "
    "ThreadGroup Time Timeout UnboundMethod WeakRef ";

static bool is_runtime_class(const char *class_name)
{
    char word[32];
    snprintf(word, sizeof word, " %.*s ", (int)MIN(strcspn(class_name, ":"), 24), class_name);
    return *class_name == '(' || strstr(RUNTIME, word);
}

static const char *short_name(const char *class_name)
{
    const char *colon = *class_name == '#' ? NULL : strrchr(class_name, ':');
    return colon ? colon + 1 : class_name;
}

static size_t namespace_length(const char *class_name)
{
    const char *colons = *class_name == '#' ? NULL : strstr(class_name, "::");
    return colons ? (size_t)(colons + 2 - class_name) : 0;
}

bool ruby_type_is(const struct heap *heap, uint32_t type, const char *class_name)
{
    while (type != NONE && strcmp(heap_type_name(heap, type), class_name) != 0)
        type = heap->types.at[type].super;
    return type != NONE;
}

static enum role role_of(const struct heap *heap, uint32_t type)
{
    static const struct {
        const char *class_name;
        enum role role;
    } ROLES[] = {
        {"String", ROLE_DATA},
        {"(hidden String)", ROLE_DATA},
        {"Symbol", ROLE_DATA},
        {"Float", ROLE_DATA},
        {"Integer", ROLE_DATA},
        {"Array", ROLE_COLLECTION},
        {"Hash", ROLE_COLLECTION},
        {"Set", ROLE_COLLECTION},
        {"Thread::Queue", ROLE_COLLECTION},
        {"Module", ROLE_CLASS},
        {"Class", ROLE_CLASS},
        {"Thread", ROLE_STACK},
        {"Fiber", ROLE_STACK},
    };
    for (size_t i = 0; i < COUNT_OF(ROLES); i++)
        if (ruby_type_is(heap, type, ROLES[i].class_name))
            return ROLES[i].role;
    return *heap_type_name(heap, type) == '(' ? ROLE_HIDDEN : ROLE_PLAIN;
}

/* A number that is an object has no value that can be read. */
static bool unbox(struct inspector *inspector, uint32_t node, struct field *inner)
{
    (void)inspector, (void)node, (void)inner;
    return false;
}

/* A class or a module. No other constant has a name in the dump. */
static uint32_t find_global(struct inspector *inspector, const char *name)
{
    uint32_t type = heap_type_named(inspector->heap, name);
    return type == NONE ? NONE : inspector->heap->types.at[type].node;
}

static const char *why_hidden(const struct heap *heap, enum waste_kind kind)
{
    (void)heap;
    static const char *const REASONS[WASTE_KIND_COUNT] = {
        [WASTE_ARRAYS] = "a Ruby dump lacks the numbers in arrays",
        [WASTE_SPARSE] = "a Ruby dump lacks the capacities of collections",
        [WASTE_BOXES] = "Ruby makes objects only of numbers that fit in no reference",
    };
    return REASONS[kind];
}

static struct waste_class classify(struct interpreter *interpreter, uint32_t type)
{
    const char *name = heap_type_name(interpreter->inspector.heap, type);
    if (strcmp(name, "Array") == 0 || strcmp(name, "Hash") == 0)
        return (struct waste_class){.trait = TRAIT_COLLECTION, .only_stores = true};
    return (struct waste_class){.trait = strcmp(name, "String") == 0 ? TRAIT_STRING : TRAIT_NONE};
}

static const struct waste_rules RUBY_WASTE = {
    .why_hidden = why_hidden,
    .limits = {[WASTE_STRINGS] =
                   "strings that are not ASCII, or are over 64 KiB, are not compared"},
    .classify = classify,
    .measure = generic_measure,
    .largest_string = generic_largest_string,
};

/* A file's name is whatever `eval` was given, unless it looks like one that was loaded. */
static bool name_is_from_source(const struct evidence *evidence, enum name_use use,
                                const char *name)
{
    (void)evidence;
    static const char *const SUFFIXES[] = {".rb", ".ru", ".rake", ".erb", ".gemspec"};
    bool is_file = !*name || starts_with(name, "<internal:");
    for (size_t i = 0; i < COUNT_OF(SUFFIXES); i++)
        is_file |= ends_with(name, SUFFIXES[i]);
    return use != NAME_OF_FILE || is_file;
}

static const char *const REMAINS[] = {
    "the names of classes, modules, instance variables and methods, even those made at run time",
    "the paths of source files, if allocations were traced",
    "the length of each string and collection, and every address",
    NULL,
};

static const struct redaction_rules RUBY_REDACTION = {
    .is_from_source = name_is_from_source,
    .was_applied = generic_is_redacted,
    .remains = REMAINS,
    .declares_members = true,
};

const struct language RUBY = {
    .name = "ruby",
    .redaction = &RUBY_REDACTION,
    .waste = &RUBY_WASTE,
    .links = &RUBY_LINKS,
    .role_of = role_of,
    .is_runtime_class = is_runtime_class,
    .short_name = short_name,
    .add_label = ruby_add_label,
    .read_holder = ruby_read_holder,
    .add_text = generic_add_stored_text,
    .unbox = unbox,
    .describe_collection = ruby_describe_collection,
    .list_entries = ruby_list_entries,
    .namespace_length = namespace_length,
    .find_global = find_global,
};
