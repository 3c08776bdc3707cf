#include "analysis/text_search/text_search.h"

#include "analysis/text_search/joined.h"
#include "base/radix_sort.h"

#define NODES_A_TASK 16384
#define NODES_A_STRETCH 1024
#define PIECE_SIZE (128 * KIB)
#define LONGEST_TEXT (256 * MIB) /* characters */

/* Where records are larger than this, finding each costs little beside reading it. */
#define BYTES_A_RECORD 1024

/* What is known of a node. The low bits are the encodings in which an array has the text. */
enum mark {
    IN_ANY_ENCODING = (1 << ENCODING_COUNT) - 1,
    OF_CHARACTERS = 1 << 4, /* an array of them, and not of bytes */
    STRING_MATCHES = 1 << 5,
    IS_PART = 1 << 6,  /* of a string */
    IS_PLAIN = 1 << 7, /* a string that is known to have all of its array, in that array's units */
};

struct worker {
    struct inspector inspector;
    struct text text;
    uint64_t cut;
    bool has_hit;
    bool had_hit_lately;
};

struct searching {
    const struct heap *heap;
    const struct tree *tree;
    const struct language *language;
    const struct needle *needle;
    struct work *work;
    u8_array forms; /* by type */
    u8_array marks; /* by node */
    ARRAY(struct worker) workers;
    u64_array stored; /* pair_key(place, node) */
    struct joined_strings joined;
};

static void searching_free(struct searching *searching)
{
    for (size_t i = 0; i < searching->workers.count; i++) {
        inspector_free(&searching->workers.at[i].inspector);
        text_free(&searching->workers.at[i].text);
    }
    array_free(&searching->workers);
    array_free(&searching->forms);
    array_free(&searching->marks);
    array_free(&searching->stored);
    joined_strings_free(&searching->joined);
}

static bool check_worker(const struct worker *worker, struct error *error)
{
    return inspector_check(&worker->inspector, error) && text_check(&worker->text, error);
}

/* Sets each pattern's first offset in some of the file, or NOT_FOUND. With `until_any`, it may stop
 * at the first that is found. */
static bool scan_file(struct inspector *inspector, uint64_t offset, uint64_t size,
                      const struct pattern *patterns, size_t count, bool until_any, uint64_t *found)
{
    size_t overlap = 0;
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        found[i] = NOT_FOUND;
        overlap = MAX(overlap, patterns[i].size);
    }
    for (uint64_t done = 0; done < size && !(any && until_any); done += PIECE_SIZE) {
        size_t length = MIN(size - done, PIECE_SIZE + overlap);
        const uint8_t *bytes = inspect_bytes(inspector, offset + done, length);
        for (size_t i = 0; bytes && i < count; i++) {
            size_t at =
                found[i] == NOT_FOUND ? pattern_find(&patterns[i], bytes, length) : NOT_FOUND;
            found[i] = at == NOT_FOUND ? found[i] : done + at;
            any |= at != NOT_FOUND;
        }
    }
    return any;
}

bool array_may_have_text(const struct array_info *array)
{
    return array->offset != NO_CONTENTS &&
           (value_is(array->type, VALUE_CHARACTER) ||
            (value_is(array->type, VALUE_INTEGER) && array->element_size == 1));
}

static void scan_array(struct inspector *inspector, const struct array_info *array,
                       const struct needle *needle, uint64_t found[ENCODING_COUNT])
{
    struct pattern patterns[ENCODING_COUNT];
    for (enum encoding encoding = 0; encoding < ENCODING_COUNT; encoding++) {
        bool applies = array->element_size == 1 ? encoding != IN_LATIN1 || !needle->is_ascii
                                                : encoding == IN_UTF16_BE;
        patterns[encoding] = applies ? needle->patterns[encoding] : (struct pattern){0};
    }
    scan_file(inspector, array->offset, array->length * array->element_size, patterns,
              ENCODING_COUNT, false, found);
    found[IN_LATIN1] = needle->is_ascii ? found[IN_UTF8] : found[IN_LATIN1];
}

uint64_t find_in_array(struct inspector *inspector, const struct array_info *array,
                       const struct needle *needle, enum encoding *encoding)
{
    uint64_t found[ENCODING_COUNT];
    scan_array(inspector, array, needle, found);
    *encoding = IN_UTF8;
    for (enum encoding other = IN_LATIN1; other < ENCODING_COUNT; other++)
        *encoding = found[other] < found[*encoding] ? other : *encoding;
    return found[*encoding];
}

static bool is_primitive_array(const struct heap *heap, uint32_t node)
{
    return heap->types.at[heap_type_of(heap, node)].kind == TYPE_PRIMITIVE_ARRAY;
}

/* Small arrays lie close together, and most stretches of them have no match, which one sweep of
 * the file shows far sooner than their records would. */
static bool may_have_match(const struct needle *needle, struct inspector *inspector, uint32_t begin,
                           uint32_t end)
{
    struct array_info first;
    struct array_info last;
    uint64_t found[ENCODING_COUNT];
    while (begin < end && !is_primitive_array(inspector->heap, begin))
        begin++;
    while (begin < end && !is_primitive_array(inspector->heap, end - 1))
        end--;
    if (begin == end)
        return false;
    if (!inspect_array(inspector, begin, &first) || !inspect_array(inspector, end - 1, &last) ||
        first.offset > last.offset || last.offset == NO_CONTENTS)
        return true;
    uint64_t size = last.offset + last.length * last.element_size - first.offset;
    return size > (uint64_t)(end - begin) * BYTES_A_RECORD ||
           scan_file(inspector, first.offset, size, needle->signs, needle->sign_count, true, found);
}

static void search_array(struct searching *searching, struct worker *worker, uint32_t node)
{
    struct array_info array;
    uint64_t found[ENCODING_COUNT];
    if (!inspect_array(&worker->inspector, node, &array) || !array_may_have_text(&array))
        return;
    scan_array(&worker->inspector, &array, searching->needle, found);
    unsigned mark = 0;
    for (enum encoding encoding = 0; encoding < ENCODING_COUNT; encoding++)
        mark |= (unsigned)(found[encoding] != NOT_FOUND) << encoding;
    if (!mark)
        return;
    searching->marks.at[node] = (uint8_t)(mark | (array.element_size > 1 ? OF_CHARACTERS : 0));
    worker->has_hit = worker->had_hit_lately = true;
}

/* Where matches are dense, a sweep would be in vain, and the strings are read along with the
 * arrays, which saves reading that part of the file again. */
static void search_stretch(struct searching *searching, struct worker *worker, uint32_t first,
                           uint32_t end)
{
    const struct heap *heap = searching->heap;
    bool is_dense = worker->had_hit_lately;
    worker->had_hit_lately = false;
    if (!is_dense && !may_have_match(searching->needle, &worker->inspector, first, end))
        return;
    for (uint32_t node = first; node < end; node++) {
        if (is_primitive_array(heap, node)) {
            search_array(searching, worker, node);
        } else if (is_dense && searching->forms.at[heap_type_of(heap, node)] == TEXT_IN_ARRAY) {
            struct string_parts parts =
                searching->language->texts->find_characters(&worker->inspector, node);
            struct edge_range edges = graph_edges(&heap->graph, node);
            if (!parts.sliced && !parts.wide && edges.begin < edges.end &&
                *edges.begin == parts.array)
                searching->marks.at[node] = IS_PLAIN;
        }
    }
}

static bool search_arrays(void *context, unsigned worker, size_t task, struct error *error)
{
    struct searching *searching = context;
    size_t end = MIN((task + 1) * NODES_A_TASK, searching->heap->totals.object_count);
    for (size_t first = task * NODES_A_TASK; first < end; first += NODES_A_STRETCH)
        search_stretch(searching, &searching->workers.at[worker], (uint32_t)first,
                       (uint32_t)MIN(first + NODES_A_STRETCH, end));
    progress_advance(&searching->work->progress, end - task * NODES_A_TASK);
    return check_worker(&searching->workers.at[worker], error);
}

static enum text_extent read_text(const struct searching *searching, struct worker *worker,
                                  uint32_t node)
{
    text_clear(&worker->text);
    return searching->language->add_text(&worker->inspector, node, LONGEST_TEXT, &worker->text);
}

static bool text_has_match(const struct searching *searching, const struct text *text)
{
    return pattern_find(&searching->needle->patterns[IN_UTF8], (const uint8_t *)text_string(text),
                        text->chars.count) != NOT_FOUND;
}

static uint8_t mark_of(const struct searching *searching, uint32_t node)
{
    return __atomic_load_n(&searching->marks.at[node], __ATOMIC_RELAXED);
}

static void add_mark(struct searching *searching, uint32_t node, uint8_t mark)
{
    __atomic_fetch_or(&searching->marks.at[node], mark, __ATOMIC_RELAXED);
}

/* An array stays a match of its own if the text is in a part that its string does not use. */
static void judge_string(struct searching *searching, struct worker *worker, uint32_t node)
{
    const struct strengths *strength = &searching->tree->strength;
    struct string_parts parts =
        mark_of(searching, node) & IS_PLAIN
            ? (struct string_parts){.array = *graph_edges(&searching->heap->graph, node).begin}
            : searching->language->texts->find_characters(&worker->inspector, node);
    uint8_t mark = parts.array == NONE ? 0 : mark_of(searching, parts.array);
    if (!(mark & IN_ANY_ENCODING))
        return;
    bool matches = parts.sliced || parts.wide ? read_text(searching, worker, node) &&
                                                    text_has_match(searching, &worker->text)
                                              : mark & (OF_CHARACTERS | 1 << IN_LATIN1);
    if (matches)
        add_mark(searching, node, STRING_MATCHES);
    if ((matches || !parts.sliced) &&
        (strength_of(strength, node) || !strength_of(strength, parts.array)))
        add_mark(searching, parts.array, IS_PART);
}

static bool search_strings(void *context, unsigned worker, size_t task, struct error *error)
{
    struct searching *searching = context;
    const struct heap *heap = searching->heap;
    size_t end = MIN((task + 1) * NODES_A_TASK, heap->totals.object_count);
    for (uint32_t node = (uint32_t)(task * NODES_A_TASK); node < end; node++) {
        if (searching->forms.at[heap_type_of(heap, node)] != TEXT_IN_ARRAY)
            continue;
        struct edge_range edges = graph_edges(&heap->graph, node);
        while (edges.begin < edges.end && !(mark_of(searching, *edges.begin) & IN_ANY_ENCODING))
            edges.begin++;
        if (edges.begin < edges.end)
            judge_string(searching, &searching->workers.at[worker], node);
    }
    return check_worker(&searching->workers.at[worker], error);
}

/* Strings that have one place have one text, which is read once. */
static bool search_stored(void *context, unsigned number, size_t task, struct error *error)
{
    struct searching *searching = context;
    struct worker *worker = &searching->workers.at[number];
    size_t end = MIN((task + 1) * NODES_A_TASK, searching->stored.count);
    uint32_t last_place = NONE;
    enum text_extent extent = NO_TEXT;
    bool matches = false;
    for (size_t i = task * NODES_A_TASK; i < end; i++) {
        uint32_t place = (uint32_t)(searching->stored.at[i] >> 32);
        uint32_t node = (uint32_t)searching->stored.at[i];
        if (place == NONE || place != last_place || extent == NO_TEXT) {
            extent = read_text(searching, worker, node);
            matches = text_has_match(searching, &worker->text);
        }
        last_place = place;
        if (extent == NO_TEXT)
            continue;
        struct overlap *overlap = overlap_of(&searching->joined, node);
        if (overlap)
            *overlap = find_overlap(&searching->needle->patterns[IN_UTF8], &worker->text,
                                    extent == WHOLE_TEXT);
        if (matches)
            searching->marks.at[node] |= STRING_MATCHES;
        worker->cut += extent == PARTIAL_TEXT;
    }
    return check_worker(worker, error);
}

static bool list_stored(struct searching *searching, const struct interpreter *interpreter,
                        struct error *error)
{
    const struct heap *heap = searching->heap;
    SCOPED_ARRAY bitset types = {0};
    if (!bitset_init(&types, heap->types.count, error))
        return false;
    for (uint32_t type = 0; type < heap->types.count; type++)
        if (searching->forms.at[type] == TEXT_NONE && type_has_text(interpreter, type))
            bitset_add(&types, type);
    /* Those with no place of their own are read in the order of their nodes. */
    SCOPED_ARRAY u64_array others = {0};
    for (uint32_t node = 0; node < heap->totals.object_count; node++) {
        if (!bitset_has(&types, heap_type_of(heap, node)))
            continue;
        uint32_t place = heap->reader->text_place(heap, node);
        u64_array *list = place == NONE ? &others : &searching->stored;
        if (!array_push(list, error, pair_key(place, node)))
            return false;
    }
    radix_sort_on_threads(&searching->stored, UINT32_MAX, searching->work->threads);
    return array_append(&searching->stored, others.at, others.count, error);
}

/* A half is only a part, unless something other than a joined string refers to it. */
static bool search_joined(struct searching *searching, struct error *error)
{
    const struct heap *heap = searching->heap;
    const struct joined_strings *joined = &searching->joined;
    struct worker *worker = searching->workers.at;
    uint8_t *marks = searching->marks.at;
    if (!joined_strings_combine(&searching->joined, error))
        return false;
    bool any = false;
    for (const struct joined_string *string = joined->list.at; string < array_end(&joined->list);
         string++) {
        if (!overlap_of(joined, string->node)->is_found)
            continue;
        any = true;
        for (size_t i = 0; i < 2; i++)
            if (string->halves[i] != NONE)
                marks[string->halves[i]] |= IS_PART;
    }
    for (uint32_t node = 0; any && node < graph_node_count(&heap->graph); node++) {
        if (searching->forms.at[heap_type_of(heap, node)] == TEXT_JOINED)
            continue;
        struct edge_range edges = graph_edges(&heap->graph, node);
        for (; edges.begin < edges.end; edges.begin++)
            if (UNLIKELY(marks[*edges.begin] & IS_PART))
                marks[*edges.begin] &= (uint8_t)~IS_PART;
    }
    bool is_short = searching->needle->patterns[IN_UTF8].size <= WINDOW;
    for (const struct joined_string *string = joined->list.at;
         any && string < array_end(&joined->list); string++)
        if (overlap_of(joined, string->node)->is_found && !(marks[string->node] & IS_PART) &&
            (is_short || (read_text(searching, worker, string->node) &&
                          text_has_match(searching, &worker->text))))
            marks[string->node] |= STRING_MATCHES;
    return check_worker(worker, error);
}

static bool searching_init(struct searching *searching, struct error *error)
{
    const struct heap *heap = searching->heap;
    const struct text_rules *rules = searching->language->texts;
    if (!array_resize(&searching->forms, heap->types.count, error) ||
        !array_resize(&searching->marks, graph_node_count(&heap->graph), error) ||
        !array_resize(&searching->workers, searching->work->threads, error))
        return false;
    for (size_t i = 0; i < searching->workers.count; i++)
        inspector_init(&searching->workers.at[i].inspector, heap);
    for (uint32_t type = 0; rules && type < heap->types.count; type++)
        searching->forms.at[type] = (uint8_t)rules->form_of(heap, type);
    return true;
}

bool find_text(struct interpreter *interpreter, const struct tree *tree,
               const struct needle *needle, struct work *work, struct text_matches *matches,
               struct error *error)
{
    const struct heap *heap = interpreter->inspector.heap;
    SCOPED(searching_free)
    struct searching searching = {heap, tree, interpreter->language, needle, .work = work};
    size_t tasks = heap->totals.object_count / NODES_A_TASK + 1;
    progress_begin(&work->progress, "searching", heap->totals.object_count);
    if (!searching_init(&searching, error) ||
        !bitset_init(&matches->nodes, graph_node_count(&heap->graph), error) ||
        !parallel_for(work->threads, tasks, search_arrays, &searching, error))
        return false;
    bool any = false;
    for (size_t i = 0; i < searching.workers.count; i++)
        any |= searching.workers.at[i].has_hit;
    if (any && !parallel_for(work->threads, tasks, search_strings, &searching, error))
        return false;
    if (heap->reader->read_text &&
        (!joined_strings_list(&searching.joined, interpreter, &searching.forms, error) ||
         !list_stored(&searching, interpreter, error) ||
         !parallel_for(work->threads, searching.stored.count / NODES_A_TASK + 1, search_stored,
                       &searching, error) ||
         !search_joined(&searching, error)))
        return false;
    for (uint32_t node = 0; (any || heap->reader->read_text) && node < heap->totals.object_count;
         node++)
        if (UNLIKELY(searching.marks.at[node] & (IN_ANY_ENCODING | STRING_MATCHES)) &&
            !(searching.marks.at[node] & IS_PART))
            bitset_add(&matches->nodes, node);
    for (size_t i = 0; i < searching.workers.count; i++)
        matches->cut += searching.workers.at[i].cut;
    return true;
}
