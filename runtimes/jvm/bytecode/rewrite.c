#include "jvm/bytecode/rewrite.h"

#include "common/macros.h"
#include "jvm/bytecode/stack_map.h"

#define DECLARATION_HEAD_SIZE 6

/* Frames times locals, since each frame is written in full. */
#define MOST_MAPPED_SLOTS (16 << 20)

/* HotSpot keeps a map in one piece of metaspace, and aborts if that is over 4 or 16 MiB. */
#define LARGEST_STACK_MAP (3 << 20)

static const char MALFORMED[] = "its bytecode is not understood";
static const char TOO_MANY_LOCALS[] = "it has too many local variables";
static const char NO_MEMORY[] = "the JVM's process is out of memory";

/* Leaves room for the size, and returns where the body begins. */
static size_t begin_attribute(struct bytes *out, uint32_t name)
{
    bytes_add_number(out, name, 2);
    bytes_add_number(out, 0, 4);
    return out->size;
}

static void end_attribute(struct bytes *out, size_t body)
{
    bytes_set_number(out, body - 4, out->size - body, 4);
}

static void add_handler(struct bytes *out, const struct weave *weave, struct handler handler)
{
    bytes_add_number(out, weave->placements[handler.start].boundary, 2);
    bytes_add_number(out, weave->placements[handler.end].boundary, 2);
    bytes_add_number(out, handler.target, 2);
    bytes_add_number(out, handler.type, 2);
}

/* Ours come last, so they get only what the method's own let through. Returns the count. */
static uint32_t add_handlers(struct bytes *out, const struct weave *weave)
{
    const struct code *code = weave->plan->code;
    const struct step *steps = weave->plan->steps;
    uint32_t count = code->handler_count;
    for (uint32_t i = 0; i < code->handler_count; i++) {
        struct handler handler = code->handlers[i];
        handler.target = weave->placements[handler.target].start;
        add_handler(out, weave, handler);
    }
    for (uint32_t start = 0, end = 0; weave->plan->traced && start < code->count; start = end) {
        enum cover cover = steps[start].cover;
        while (end < code->count && steps[end].cover == cover)
            end++;
        if (cover != COVER_NONE)
            add_handler(out, weave, (struct handler){start, end, weave->unwinders[cover], 0});
        count += cover != COVER_NONE;
    }
    return count;
}

/* What began with the method still does, so that the entry hook has a line. */
static bool move(const struct weave *weave, uint32_t *location)
{
    uint32_t index = 0;
    if (!code_find(weave->plan->code, *location, &index))
        return false;
    *location = index ? weave->placements[index].start : 0;
    return true;
}

/* The first of several rows counts only at its exact place, which hooks now come before. Returns
 * the instruction's own place if its rows are needed there too, or else 0. */
static uint32_t second_place_of_lines(const struct weave *weave, uint32_t location)
{
    uint32_t index = 0;
    if (!code_find(weave->plan->code, location, &index) || index == weave->plan->code->count)
        return 0;
    const struct instruction *instruction = &weave->plan->code->instructions[index];
    return instruction->line != instruction->later_line ? weave->placements[index].own : 0;
}

/* Of lines, or else of variables. A row that is on no instruction is left out. */
static void add_table(struct bytes *out, const struct weave *weave, struct span table,
                      bool has_lines)
{
    size_t count_offset = out->size;
    uint32_t count = 0;
    bytes_add_number(out, 0, 2);
    for (uint32_t left = span_number(&table, 2); left && !table.overrun; left--) {
        uint32_t start = span_number(&table, 2);
        uint32_t end = start + span_number(&table, has_lines ? 0 : 2);
        struct span rest = span_take(&table, has_lines ? 2 : 6);
        uint32_t again = has_lines ? second_place_of_lines(weave, start) : 0;
        if (!move(weave, &start) || !move(weave, &end))
            continue;
        bytes_add_number(out, start, 2);
        bytes_add_number(out, end - start, has_lines ? 0 : 2);
        bytes_add_span(out, rest);
        count++;
        if (again > start && count + left <= UINT16_MAX) {
            bytes_add_number(out, again, 2);
            bytes_add_span(out, rest);
            count++;
        }
    }
    bytes_set_number(out, count_offset, count, 2);
}

/* The JVM reads no others, and their locations would be wrong. */
static const char *add_code_attributes(struct bytes *out, const struct weave *weave)
{
    const struct code *code = weave->plan->code;
    size_t count_offset = out->size;
    uint32_t count = code->needs_stack_map;
    struct span list = code->attributes;
    bytes_add_number(out, 0, 2);
    for (uint32_t left = span_number(&list, 2); left; left--) {
        uint32_t index = span_number(&list, 2);
        struct span name = class_file_text(code->file, index);
        struct span table = span_take(&list, span_number(&list, 4));
        bool has_lines = span_equals(name, "LineNumberTable");
        if (!has_lines && !span_equals(name, "LocalVariableTable") &&
            !span_equals(name, "LocalVariableTypeTable"))
            continue;
        size_t body = begin_attribute(out, index);
        add_table(out, weave, table, has_lines);
        end_attribute(out, body);
        count++;
    }
    bytes_set_number(out, count_offset, count, 2);
    if (!code->needs_stack_map)
        return NULL;
    size_t body = begin_attribute(out, pool_text(weave->pool, span_of("StackMapTable")));
    bool understood = stack_map_write(out, weave);
    end_attribute(out, body);
    return !understood ? MALFORMED : out->size - body > LARGEST_STACK_MAP ? TOO_MANY_LOCALS : NULL;
}

static const char *add_code(struct bytes *out, const struct weave *weave)
{
    const struct code *code = weave->plan->code;
    if (weave->out.size > UINT16_MAX)
        return "with its hooks it would pass the limit of 64 KiB of bytecode";
    if (weave->max_locals > UINT16_MAX || weave->max_stack > UINT16_MAX ||
        (uint64_t)code->count * (code->max_locals + code->max_stack) > MOST_MAPPED_SLOTS)
        return TOO_MANY_LOCALS;
    bytes_add_number(out, weave->max_stack, 2);
    bytes_add_number(out, weave->max_locals, 2);
    bytes_add_number(out, weave->out.size, 4);
    bytes_add_span(out, bytes_span(&weave->out));
    size_t count_offset = out->size;
    bytes_add_number(out, 0, 2);
    uint32_t handler_count = add_handlers(out, weave);
    bytes_set_number(out, count_offset, handler_count, 2);
    if (handler_count > UINT16_MAX)
        return "it has too many exception handlers";
    const char *refusal = add_code_attributes(out, weave);
    return refusal || !weave->pool->full ? refusal : "its class has no room for more constants";
}

static const char *add_method(struct bytes *out, const struct weave *weave)
{
    const struct code *code = weave->plan->code;
    const char *refusal = NULL;
    struct span list = code->method->attributes;
    bytes_add(out, code->method->whole.at, DECLARATION_HEAD_SIZE + 2);
    for (uint32_t left = span_number(&list, 2); left && !refusal; left--) {
        uint32_t name = span_number(&list, 2);
        struct span old = span_take(&list, span_number(&list, 4));
        size_t body = begin_attribute(out, name);
        if (span_equals(class_file_text(code->file, name), "Code"))
            refusal = add_code(out, weave);
        else
            bytes_add_span(out, old);
        end_attribute(out, body);
    }
    return out->failed ? NO_MEMORY : refusal;
}

static bool watches_nothing(void *context, const struct reference *field, bool is_write)
{
    (void)context, (void)field, (void)is_write;
    return false;
}

/* Adds nothing unless it returns true. */
static bool rewrite_method(struct bytes *out, const struct class_file *file,
                           const struct declaration *method, const struct rewriter *rewriter,
                           struct pool *pool)
{
    void *context = rewriter->context;
    uint32_t traced = rewriter->choose(context, method);
    struct span attributes = method->attributes;
    struct span body = take_attribute(file, &attributes, "Code");
    if (traced && method->access & ACCESS_NATIVE)
        rewriter->conclude(context, method, "it is native");
    if (!body.size || (!traced && !rewriter->watches))
        return false;

    SCOPED(code_free) struct code code;
    SCOPED(plan_free) struct plan plan = {0};
    SCOPED(weave_free) struct weave weave = {&plan, pool, .longest_jump = rewriter->longest_jump};
    struct watcher watcher = {rewriter->watches ? rewriter->watches : watches_nothing, context};
    if (!code_decode(&code, file, method, body) || !plan_make(&plan, &code, traced, watcher)) {
        rewriter->conclude(context, method, MALFORMED);
        return false;
    }
    if (!traced && !plan.site_count)
        return false;
    size_t size_before = out->size;
    pool->full = false;
    const char *refusal = rewriter->enrol(context, &plan);
    if (!refusal)
        refusal = weave_code(&weave) ? add_method(out, &weave) : NO_MEMORY;
    if (refusal)
        out->size = size_before;
    rewriter->conclude(context, method, refusal);
    return !refusal;
}

bool rewrite_class(const struct class_file *file, const struct rewriter *rewriter,
                   struct bytes *out)
{
    SCOPED_BYTES(methods);
    SCOPED(pool_free) struct pool pool = {.first = file->constant_count};
    bool has_changed = false;
    struct span rest = file->methods;
    for (uint32_t left = span_number(&rest, 2); left; left--) {
        struct declaration method = take_declaration(file, &rest);
        if (rewrite_method(&methods, file, &method, rewriter, &pool))
            has_changed = true;
        else
            bytes_add_span(&methods, method.whole);
    }
    if (!has_changed)
        return false;
    const uint8_t *constants = file->whole.at + CLASS_FILE_HEAD_SIZE + 2;
    const uint8_t *constants_end = file->whole.at + file->constants_end;
    bytes_add(out, file->whole.at, CLASS_FILE_HEAD_SIZE);
    bytes_add_number(out, pool.first + pool.count, 2);
    bytes_add(out, constants, (size_t)(constants_end - constants));
    bytes_add_span(out, bytes_span(&pool.constants));
    bytes_add(out, constants_end, (size_t)(file->methods.at + 2 - constants_end));
    bytes_add_span(out, bytes_span(&methods));
    bytes_add_span(out, rest);
    return !out->failed && !methods.failed && !pool.constants.failed;
}
