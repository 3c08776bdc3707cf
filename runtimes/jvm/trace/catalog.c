#include "jvm/trace/catalog.h"

#include "jvm/bytecode/bytes.h"
#include "jvm/bytecode/flow.h"

#include <pthread.h>
#include <string.h>

#define BUCKETS (1U << 18)
#define MOST_BYTES ((size_t)512 << 20)

enum sort { SORT_TEXT, SORT_KNOWN, SORT_CALLED, SORT_TABLE, SORT_METHOD };

struct entry {
    struct entry *next;
    uint32_t key_size;
    enum sort sort;
    _Alignas(void *) uint8_t thing[];
};

_Atomic(struct woven_method *) woven_methods[MOST_WOVEN_METHODS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry *buckets[BUCKETS];
static size_t bytes_used;
static uint32_t method_count;

/* Needs the lock. */
static struct entry *add_entry(enum sort sort, struct span thing)
{
    bool has_room = bytes_used + thing.size <= MOST_BYTES && method_count < MOST_WOVEN_METHODS;
    struct entry *entry = has_room ? malloc(sizeof *entry + thing.size) : NULL;
    if (!entry)
        return NULL;
    bytes_used += sizeof *entry + thing.size;
    memcpy(entry->thing, thing.at, thing.size);
    entry->sort = sort;
    if (sort == SORT_METHOD) {
        struct woven_method *method = (struct woven_method *)entry->thing;
        method->number = method_count++;
        woven_methods[method->number] = method;
    }
    return entry;
}

/* The key is the part of the thing that never changes. */
static void *keep(enum sort sort, struct span thing, size_t key_offset, size_t key_size)
{
    if (thing.overrun || !thing.at)
        return NULL;
    const uint8_t *key = thing.at + key_offset;
    uint64_t hash = 0;
    for (size_t i = 0; i < key_size; i++)
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): a pointer's bytes
        hash = (hash ^ key[i]) * 0x9e3779b97f4a7c15U;
    struct entry **bucket = &buckets[(hash >> 32) % BUCKETS];
    pthread_mutex_lock(&lock);
    struct entry *entry = *bucket;
    while (entry && (entry->sort != sort || entry->key_size != key_size ||
                     memcmp(entry->thing + key_offset, key, key_size) != 0))
        entry = entry->next;
    if (!entry && (entry = add_entry(sort, thing))) {
        entry->key_size = (uint32_t)key_size;
        entry->next = *bucket;
        *bucket = entry;
    }
    pthread_mutex_unlock(&lock);
    return entry ? entry->thing : NULL;
}

static const char *keep_text(struct span text, char slash)
{
    SCOPED_BYTES(copy);
    bytes_add_span(&copy, text);
    bytes_add(&copy, "", 1);
    for (size_t i = 0; i < copy.size; i++)
        copy.at[i] = copy.at[i] == '/' ? (uint8_t)slash : copy.at[i];
    return keep(SORT_TEXT, bytes_span(&copy), 0, copy.size);
}

const char *catalog_name(struct span text)
{
    return keep_text(text, '.');
}

/* False if it was there and could not be kept. */
static bool keep_optional(const char **text)
{
    if (*text && !**text)
        *text = NULL;
    return !*text || (*text = keep_text(span_of(*text), '/'));
}

struct known *catalog_known(const char *class_name, const char *name, const char *file)
{
    if (!class_name || !keep_optional(&class_name) || !keep_optional(&name) ||
        !keep_optional(&file))
        return NULL;
    struct known known = {.symbol = {class_name, name, file, 0}};
    return keep(SORT_KNOWN, (struct span){(uint8_t *)&known, sizeof known, false}, 0,
                offsetof(struct hf_symbol, reserved));
}

struct known *catalog_field(const struct reference *field)
{
    const char *name = catalog_name(field->name);
    return name ? catalog_known(catalog_name(field->owner), name, NULL) : NULL;
}

struct known *catalog_method_of(const struct class_file *file, const struct declaration *method)
{
    const char *name = catalog_name(method->name);
    return name ? catalog_known(catalog_name(file->name), name, keep_text(file->source, '/'))
                : NULL;
}

static struct called *keep_called(const struct reference *method)
{
    struct called called = {catalog_name(method->owner), catalog_name(method->name),
                            keep_text(method->descriptor, '/'), NULL};
    if (!called.owner || !called.name || !called.descriptor)
        return NULL;
    return keep(SORT_CALLED, (struct span){(uint8_t *)&called, sizeof called, false}, 0,
                offsetof(struct called, callees));
}

static const struct switch_table *keep_table(struct cases cases)
{
    SCOPED_BYTES(table);
    bytes_add(&table, &(struct switch_table){cases.otherwise, cases.left},
              sizeof(struct switch_table));
    while (cases_next(&cases))
        bytes_add(&table, &(struct switch_case){cases.key, cases.offset},
                  sizeof(struct switch_case));
    return keep(SORT_TABLE, bytes_span(&table), 0, table.size);
}

static bool describe_site(const struct plan *plan, uint32_t index, struct site *site)
{
    const struct code *code = plan->code;
    const struct instruction *instruction = &code->instructions[index];
    const struct step *step = &plan->steps[index];
    *site = (struct site){
        instruction->location, instruction->opcode, .is_watched = step->is_watched,
        .line = instruction->line < 0 ? -1 : (uint16_t)instruction->line, .use = step->use};
    if (step->branches && is_switch(instruction->opcode))
        return (site->table = keep_table(cases_of(code, instruction)));
    if (step->branches)
        site->offset = code->instructions[instruction->operand].location - instruction->location;
    if (!step->accesses && !step->invokes && !step->delegates)
        return true;
    struct reference member = class_file_reference(code->file, instruction->operand);
    if (!step->accesses)
        return (site->called = keep_called(&member));
    site->letter = span_number(&member.descriptor, 1) & 0x7f;
    return (site->field = catalog_field(&member));
}

struct woven_method *catalog_woven(const struct plan *plan)
{
    const struct code *code = plan->code;
    struct span result;
    parameter_slots(code->method->descriptor, &result);
    struct woven_method head = {.known = catalog_method_of(code->file, code->method),
                                .traced = (uint16_t)plan->traced,
                                .result = (uint16_t)span_number(&result, 1),
                                .site_count = plan->site_count};
    SCOPED_BYTES(method);
    bytes_add(&method, &head, sizeof head);
    for (uint32_t i = 0; i < code->count; i++) {
        struct site site;
        if (plan->steps[i].site == NO_SITE)
            continue;
        if (!describe_site(plan, i, &site))
            return NULL;
        bytes_add(&method, &site, sizeof site);
    }
    size_t key_offset = offsetof(struct woven_method, known);
    return head.known ? keep(SORT_METHOD, bytes_span(&method), key_offset, method.size - key_offset)
                      : NULL;
}
