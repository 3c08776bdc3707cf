#include "jvm/trace/selection.h"

#include "common/notes.h"
#include "jvm/trace/members.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#define MOST_CANDIDATES 100000

struct selection selection;

static void record_pattern(const struct trace_pattern *pattern)
{
    note_pattern(selection.recording, pattern->text, pattern->field != NULL, pattern->has_matched);
}

static void mark_matched(struct trace_pattern *pattern)
{
    if (!pattern->has_matched && !atomic_exchange(&pattern->has_matched, true))
        record_pattern(pattern);
}

static struct known *field_named(const char *text)
{
    const char *dot = strrchr(text, '.');
    struct span owner = {(const uint8_t *)text, dot ? (size_t)(dot - text) : 0, false};
    struct known *field =
        catalog_field(&(struct reference){.owner = owner, .name = span_of(dot ? dot + 1 : text)});
    if (field)
        field->watched_in = selection.generation;
    return field;
}

static void add_patterns(char *list, bool are_fields)
{
    for (char *text; (text = strsep(&list, ","));) {
        struct known *field = are_fields && *text ? field_named(text) : NULL;
        if (!*text || (are_fields && !(field && field->symbol.class_name && field->symbol.name)))
            continue;
        struct trace_pattern *pattern = &selection.patterns[selection.count++];
        *pattern = (struct trace_pattern){text, strcspn(text, "*?["), field, false};
        record_pattern(pattern);
    }
}

void selection_begin(const struct recorder *recorder)
{
    static struct settings settings;
    settings = recorder->settings;
    selection.recording = recorder->recording;
    selection.generation = recorder->generation;
    selection.traced = TRACE_CALLS | settings.events;
    selection.reads = settings.reads;
    selection.has_fields = *settings.watch;
    add_patterns(settings.trace, false);
    add_patterns(settings.watch, true);
}

bool selection_may_trace(const char *class_name)
{
    size_t length = strlen(class_name);
    for (size_t i = 0; i < selection.count; i++) {
        const struct trace_pattern *pattern = &selection.patterns[i];
        bool is_inside = pattern->literal_length > length;
        if (!pattern->field &&
            strncmp(pattern->text, class_name, is_inside ? length : pattern->literal_length) == 0 &&
            (!is_inside || pattern->text[length] == '.'))
            return true;
    }
    return false;
}

bool selection_traces(const char *class_name, struct span method)
{
    char name[2 * LONGEST_CLASS_NAME];
    bool matches = false;
    snprintf(name, sizeof name, "%s.%.*s", class_name, (int)method.size, method.at);
    for (size_t i = 0; i < selection.count; i++) {
        struct trace_pattern *pattern = &selection.patterns[i];
        if (!pattern->field && fnmatch(pattern->text, name, FNM_NOESCAPE) == 0) {
            mark_matched(pattern);
            matches = true;
        }
    }
    return matches;
}

bool selection_may_watch(const struct reference *field)
{
    for (size_t i = 0; i < selection.count; i++) {
        const struct known *watched = selection.patterns[i].field;
        if (!watched || !span_equals(field->name, watched->symbol.name))
            continue;
        const struct known *named = catalog_field(field);
        const struct known *declared = named ? named->declared_as : NULL;
        return !declared || declared->watched_in == selection.generation;
    }
    return false;
}

void selection_meet_field(const char *class_name, const char *name)
{
    for (size_t i = 0; i < selection.count; i++) {
        struct trace_pattern *pattern = &selection.patterns[i];
        if (!pattern->field || strcmp(name, pattern->field->symbol.name) != 0)
            continue;
        struct known *field = catalog_known(class_name, name, NULL);
        if (field)
            field->declared_as = field;
        if (field == pattern->field)
            mark_matched(pattern);
    }
}

void selection_note_rewritten(const char *class_name, uint32_t method_count)
{
    selection.method_count += method_count;
    note_rewritten(selection.recording, class_name, method_count);
}

void selection_note_caveat(const struct known *method, const char *reason, bool is_left_alone)
{
    note_caveat(selection.recording, method ? &method->symbol : NULL, reason, is_left_alone);
}

struct offer {
    const char *class_name;
    bool is_field;
};

/* With no name, the class itself. */
static bool offer_member(void *context, const char *name)
{
    const struct offer *offer = context;
    note_candidate(selection.recording, offer->class_name, name, offer->is_field);
    return false;
}

/* Its members too, if a pattern mentions its own name. */
static void offer_class(jclass class)
{
    char name[LONGEST_CLASS_NAME];
    jvm_class_name(class, name);
    const char *own = name + strlen(name);
    while (own > name && !strchr(".$", own[-1]))
        own--;
    if (!*own || strpbrk(name, "[/"))
        return;
    offer_member(&(struct offer){name, false}, NULL);
    for (size_t i = 0; i < selection.count; i++) {
        const struct trace_pattern *pattern = &selection.patterns[i];
        if (!pattern->has_matched && strcasestr(pattern->text, own))
            (pattern->field ? any_field_name : any_method_name)(
                class, offer_member, &(struct offer){name, pattern->field != NULL});
    }
}

void selection_offer_candidates(JNIEnv *jni)
{
    size_t granted = 0;
    for (size_t i = 0; i < selection.count; i++)
        granted += selection.patterns[i].has_matched;
    if (granted == selection.count)
        return;
    SCOPED(loaded_classes_free) struct loaded_classes loaded = loaded_classes(jni);
    for (jint i = 0; i < loaded.count && i < MOST_CANDIDATES; i++)
        offer_class(loaded.at[i]);
}
