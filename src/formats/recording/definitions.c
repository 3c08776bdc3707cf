#include "formats/recording/definitions.h"

#include "base/unicode.h"
#include "formats/recording/blocks.h"
#include "heap/redaction.h"

#include <string.h>

struct definer {
    struct definitions *definitions;
    struct block_reader block;
    struct text scratch;
    struct error *error;
};

static void definer_free(struct definer *definer)
{
    block_reader_free(&definer->block);
    text_free(&definer->scratch);
}

static uint32_t row_of(const struct definitions *definitions, enum hfr_definition_kind kind,
                       uint64_t number)
{
    return number && number <= UINT32_MAX
               ? map_get(&definitions->rows, pair_key(kind, (uint32_t)number))
               : NONE;
}

static bool set_row(struct definer *definer, uint32_t number, size_t row)
{
    uint32_t kind = (uint32_t)definer->block.record.kind;
    return map_put(&definer->definitions->rows, pair_key(kind, number), (uint32_t)row,
                   definer->error);
}

static bool intern_scratch(struct definer *definer, uint32_t *text)
{
    bool interned = text_check(&definer->scratch, definer->error) &&
                    names_intern(&definer->definitions->texts, text_string(&definer->scratch), text,
                                 definer->error);
    text_clear(&definer->scratch);
    return interned;
}

static bool intern_text(struct definer *definer, struct body bytes, uint32_t *text)
{
    text_add_modified_utf8(&definer->scratch, bytes.at, body_size(&bytes));
    return intern_scratch(definer, text);
}

static bool read_name(struct definer *definer, struct body *body)
{
    uint32_t number = body_small_number(body);
    uint32_t text = 0;
    definer->definitions->name_count++;
    return intern_text(definer, *body, &text) && set_row(definer, number, text);
}

static bool read_method(struct definer *definer, struct body *body)
{
    struct definitions *definitions = definer->definitions;
    uint32_t number = body_small_number(body);
    struct recorded_method method = {0};
    method.class_name = body_small_number(body);
    method.name = body_small_number(body);
    method.file = body_small_number(body);
    return set_row(definer, number, definitions->methods.count) &&
           array_push(&definitions->methods, definer->error, method);
}

static bool read_stack(struct definer *definer, struct body *body)
{
    struct definitions *definitions = definer->definitions;
    uint32_t number = body_small_number(body);
    uint64_t flags = body_number(body);
    struct recorded_stack stack = {.first_address = definitions->addresses.count,
                                   .first_site = definitions->sites.count,
                                   .modules_before = (uint32_t)definitions->modules.count,
                                   .addresses_cut = flags & HFR_ADDRESSES_CUT,
                                   .sites_cut = flags & HFR_SITES_CUT};
    stack.address_count = body_small_number(body);
    stack.site_count = body_small_number(body);
    struct body addresses = body_bytes(body, stack.address_count * sizeof(uint64_t));
    struct body sites = body_bytes(body, stack.site_count * sizeof(struct hf_site));
    return body->damaged ||
           (array_append(&definitions->addresses, addresses.at, stack.address_count,
                         definer->error) &&
            array_append(&definitions->sites, sites.at, stack.site_count, definer->error) &&
            set_row(definer, number, definitions->stacks.count) &&
            array_push(&definitions->stacks, definer->error, stack));
}

static bool read_module(struct definer *definer, struct body *body)
{
    struct recorded_module module = {0};
    body_number(body); /* its number, which nothing refers to */
    module.start = body_number(body);
    module.size = body_number(body);
    module.bias = body_number(body);
    for (struct body id = body_string(body); id.at < id.end; id.at++)
        text_printf(&definer->scratch, "%02x", *id.at);
    return intern_scratch(definer, &module.build_id) &&
           intern_text(definer, body_string(body), &module.path) &&
           array_push(&definer->definitions->modules, definer->error, module);
}

/* A thread is defined again when it is given a name. */
static bool read_thread(struct definer *definer, struct body *body)
{
    struct definitions *definitions = definer->definitions;
    struct recorded_thread thread = {.number = body_small_number(body)};
    thread.system_id = body_small_number(body);
    thread.name = body_small_number(body);
    uint32_t row = row_of(definitions, HFR_THREAD, thread.number);
    if (row != NONE)
        definitions->threads.at[row] = thread;
    return row != NONE || (set_row(definer, thread.number, definitions->threads.count) &&
                           array_push(&definitions->threads, definer->error, thread));
}

static bool read_clock_point(struct definer *definer, struct body *body)
{
    struct definitions *definitions = definer->definitions;
    const struct recorded_process *process = &definitions->recording->process;
    uint64_t ticks = body_number(body);
    uint64_t nanoseconds = body_number(body);
    if (process->clock == HFR_CLOCK_COUNTER && ticks > process->start_ticks &&
        nanoseconds > process->start_nanoseconds) {
        definitions->clock_ticks = ticks - process->start_ticks;
        definitions->clock_nanoseconds = nanoseconds - process->start_nanoseconds;
    }
    return true;
}

static bool read_kind(struct definer *definer, struct body *body)
{
    struct definitions *definitions = definer->definitions;
    struct recorded_kind kind = {.number = body_small_number(body)};
    kind.name = body_small_number(body);
    uint64_t column_count = body_number(body);
    kind.column_count = (uint32_t)MIN(column_count, HF_MOST_COLUMNS);
    for (size_t i = 0; i < kind.column_count; i++) {
        kind.columns[i].name = body_small_number(body);
        kind.columns[i].meaning = body_small_number(body);
    }
    return set_row(definer, kind.number, definitions->kinds.count) &&
           array_push(&definitions->kinds, definer->error, kind);
}

static bool read_definition(struct definer *definer)
{
    static bool (*const READERS[HFR_DEFINITION_KINDS])(struct definer *, struct body *) = {
        [HFR_NAME] = read_name,       [HFR_METHOD] = read_method,
        [HFR_STACK] = read_stack,     [HFR_MODULE] = read_module,
        [HFR_THREAD] = read_thread,   [HFR_CLOCK_POINT] = read_clock_point,
        [HFR_EVENT_KIND] = read_kind,
    };
    struct block_record *record = &definer->block.record;
    if (record->kind >= COUNT_OF(READERS) || !READERS[record->kind])
        return true;
    return READERS[record->kind](definer, &record->body) &&
           (!record->body.damaged ||
            fail_corrupt(definer->block.recording->source, record->offset, definer->error,
                         "a definition runs past the end of its record"));
}

bool definitions_read(struct definitions *definitions, const struct recording *recording,
                      struct error *error)
{
    SCOPED(definer_free) struct definer definer = {.definitions = definitions, .error = error};
    definitions->recording = recording;
    definitions->clock_ticks = definitions->clock_nanoseconds = 1;
    for (size_t i = 0; i < recording->definitions.count; i++) {
        if (!block_load(&definer.block, recording, &recording->definitions.at[i], error))
            return false;
        while (block_has_more(&definer.block))
            if (!block_read_record(&definer.block, error) || !read_definition(&definer))
                return false;
    }
    return true;
}

void definitions_free(struct definitions *definitions)
{
    map_free(&definitions->rows);
    array_free(&definitions->texts.chars);
    map_free(&definitions->texts.by_hash);
    array_free(&definitions->methods);
    array_free(&definitions->stacks);
    array_free(&definitions->addresses);
    array_free(&definitions->sites);
    array_free(&definitions->modules);
    array_free(&definitions->threads);
    array_free(&definitions->kinds);
}

const char *defined_name(const struct definitions *definitions, uint64_t name)
{
    uint32_t text = row_of(definitions, HFR_NAME, name);
    return names_get(&definitions->texts, text == NONE ? 0 : text);
}

const char *defined_thread_name(const struct definitions *definitions, uint64_t name)
{
    const char *text = defined_name(definitions, name);
    return !definitions->evidence || is_from_source(definitions->evidence, NAME_OF_THREAD, text)
               ? text
               : "";
}

void definitions_hide_data(struct definitions *definitions, const struct evidence *evidence)
{
    definitions->evidence = evidence;
    for (size_t i = 0; i < definitions->threads.count; i++)
        if (!*defined_thread_name(definitions, definitions->threads.at[i].name))
            definitions->threads.at[i].name = 0;
    /* Code that has no file was made from a string, and so were its names. */
    for (size_t i = 0; i < definitions->methods.count; i++)
        if (!is_from_source(evidence, NAME_OF_FILE,
                            defined_name(definitions, definitions->methods.at[i].file)))
            definitions->methods.at[i] = (struct recorded_method){0};
}

const struct recorded_method *defined_method(const struct definitions *definitions, uint64_t method)
{
    uint32_t row = row_of(definitions, HFR_METHOD, method);
    return row == NONE ? NULL : &definitions->methods.at[row];
}

const struct recorded_stack *defined_stack(const struct definitions *definitions, uint64_t stack)
{
    uint32_t row = row_of(definitions, HFR_STACK, stack);
    return row == NONE ? NULL : &definitions->stacks.at[row];
}

const struct recorded_thread *defined_thread(const struct definitions *definitions, uint64_t thread)
{
    uint32_t row = row_of(definitions, HFR_THREAD, thread);
    return row == NONE ? NULL : &definitions->threads.at[row];
}

const struct recorded_kind *defined_kind(const struct definitions *definitions, uint64_t kind)
{
    uint32_t row = row_of(definitions, HFR_EVENT_KIND, kind);
    return row == NONE ? NULL : &definitions->kinds.at[row];
}

/* Libraries can take each other's places: the last before the stack wins, or else the first. */
const struct recorded_module *defined_module_at(const struct definitions *definitions,
                                                const struct recorded_stack *stack,
                                                uint64_t address)
{
    const struct recorded_module *found = NULL;
    for (size_t i = 0; i < definitions->modules.count && !(found && i >= stack->modules_before);
         i++)
        if (address - definitions->modules.at[i].start < definitions->modules.at[i].size)
            found = &definitions->modules.at[i];
    return found;
}

uint64_t nanoseconds_at(const struct definitions *definitions, uint64_t ticks)
{
    uint64_t start = definitions->recording->process.start_ticks;
    __uint128_t nanoseconds = (__uint128_t)(MAX(ticks, start) - start) *
                              definitions->clock_nanoseconds / definitions->clock_ticks;
    return (uint64_t)MIN(nanoseconds, INT64_MAX);
}
