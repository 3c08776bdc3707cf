#include "analysis/suspects/naming.h"
#include "analysis/text_search/text_search.h"
#include "base/quantity.h"
#include "base/unicode.h"
#include "languages/text_rules.h"
#include "views/dump/objects.h"
#include "views/dump/values.h"

#include <inttypes.h>
#include <string.h>

struct find_options {
    uint64_t from;
    bool ignores_case;
    bool unreachable;
};
DEFINE_OPTIONS(find_options)

#define MANY_MATCHES 1000

#define CONTEXT 30 /* bytes of an excerpt on each side of the match */
#define LONGEST_TEXT (256 * MIB)

struct match {
    uint64_t bytes; /* retained, or for garbage its own */
    uint32_t node;
    uint32_t position; /* NONE for garbage */
};

struct finding {
    struct answer *answer;
    struct needle needle;
    struct text_matches found;
    ARRAY(struct match) list; /* the largest so far; see `keep` */
    uint64_t wanted;
    struct match cutoff; /* nothing that ranks after it is wanted */
    struct amount total;
    struct namer namer;
};

static void finding_free(struct finding *finding)
{
    needle_free(&finding->needle);
    text_matches_free(&finding->found);
    array_free(&finding->list);
    namer_free(&finding->namer);
}

static int largest_first(const void *left, const void *right)
{
    const struct match *a = left;
    const struct match *b = right;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : COMPARE(a->node, b->node);
}

/* The list is cut back whenever it is twice as long as it need be. */
static bool keep(struct finding *finding, struct match match)
{
    finding->total.count++;
    finding->total.bytes += match.bytes;
    if (largest_first(&match, &finding->cutoff) > 0)
        return true;
    if (finding->list.count / 2 > finding->wanted) {
        array_sort(&finding->list, largest_first);
        finding->list.count = finding->wanted;
        finding->cutoff = finding->list.at[finding->wanted];
    }
    return array_push(&finding->list, finding->answer->error, match);
}

static bool rank_matches(struct finding *finding, uint64_t *others)
{
    const struct snapshot *snapshot = finding->answer->snapshot;
    const struct tree *tree = &snapshot->tree;
    const bitset *nodes = &finding->found.nodes;
    bool of_garbage = find_options(finding->answer->request)->unreachable;
    uint32_t count = bitset_count(&finding->found.nodes);
    for (uint32_t at = 1; !of_garbage && finding->total.count < count && at < tree->node.count;
         at++)
        if (UNLIKELY(bitset_has(nodes, tree->node.at[at])) &&
            !keep(finding, (struct match){tree_retained(tree, at), tree->node.at[at], at}))
            return false;
    for (uint32_t node = 0; of_garbage && node < snapshot->heap.totals.object_count; node++)
        if (bitset_has(nodes, node) && strength_of(&tree->strength, node) == UNREACHABLE &&
            !keep(finding, (struct match){heap_shallow_size(&snapshot->heap, node), node, NONE}))
            return false;
    array_sort(&finding->list, largest_first);
    *others = count - finding->total.count;
    return true;
}

static bool is_continuation(uint8_t byte)
{
    return (byte & 0xc0) == 0x80;
}

static void add_decoded(struct text *text, const uint8_t *bytes, size_t size,
                        enum encoding encoding)
{
    if (encoding == IN_UTF8)
        text_add_modified_utf8(text, bytes, size);
    else if (encoding == IN_LATIN1)
        text_add_latin1(text, bytes, size);
    else
        text_add_utf16(text, bytes, size / 2, encoding == IN_UTF16_BE);
}

/* The offset counts an array's elements. */
static uint64_t add_array_excerpt(struct finding *finding, const struct array_info *array,
                                  struct text *excerpt)
{
    struct inspector *inspector = &finding->answer->snapshot->interpreter.inspector;
    enum encoding encoding = IN_UTF8;
    uint64_t at = find_in_array(inspector, array, &finding->needle, &encoding);
    if (at == NOT_FOUND)
        return NOT_FOUND;
    const struct pattern *pattern = &finding->needle.patterns[encoding];
    uint64_t size = array->length * array->element_size;
    uint64_t first = at - MIN(at, (uint64_t)CONTEXT * pattern->unit);
    uint64_t end = MIN(size, at + pattern->size + (uint64_t)CONTEXT * pattern->unit);
    const uint8_t *bytes = inspect_bytes(inspector, array->offset + first, end - first);
    if (!bytes)
        return NOT_FOUND;
    /* Zeros are the unused part of a buffer, or binary data. */
    uint64_t last = end;
    for (end = at + pattern->size; end + pattern->unit <= last &&
                                   (bytes[end - first] || bytes[end - first + pattern->unit - 1]);)
        end += pattern->unit;
    uint64_t begin = at;
    while (begin > first && (bytes[begin - first - 1] || bytes[begin - first - pattern->unit]))
        begin -= pattern->unit;
    text_add(excerpt, begin ? "..." : "");
    add_decoded(excerpt, bytes + (begin - first), end - begin, encoding);
    text_add(excerpt, end < size ? "..." : "");
    return at / array->element_size;
}

/* The offset counts characters. A joined string may go on past what can be read of it. */
static uint64_t add_string_excerpt(struct finding *finding, uint32_t node, struct text *excerpt)
{
    struct interpreter *interpreter = &finding->answer->snapshot->interpreter;
    const struct pattern *pattern = &finding->needle.patterns[IN_UTF8];
    SCOPED_TEXT struct text text = {0};
    enum text_extent extent =
        interpreter->language->add_text(&interpreter->inspector, node, LONGEST_TEXT, &text);
    const uint8_t *bytes = (const uint8_t *)text_string(&text);
    size_t at = pattern_find(pattern, bytes, text.chars.count);
    size_t first = at == NOT_FOUND ? 0 : at - MIN(at, CONTEXT);
    size_t end = MIN(text.chars.count, (at == NOT_FOUND ? 0 : at) + pattern->size + CONTEXT);
    while (first && is_continuation(bytes[first]))
        first--;
    while (is_continuation(bytes[end]))
        end++;
    text_printf(excerpt, "%s%.*s%s", first ? "..." : "", (int)(end - first),
                text_string(&text) + first,
                end < text.chars.count || extent != WHOLE_TEXT ? "..." : "");
    excerpt->failed |= text.failed;
    uint64_t characters = 0;
    for (size_t i = 0; at != NOT_FOUND && i < at; i++)
        characters += !is_continuation(bytes[i]);
    return at == NOT_FOUND ? NOT_FOUND : characters;
}

static bool describe_excerpt(struct finding *finding, json_t *row, uint32_t node)
{
    struct answer *answer = finding->answer;
    SCOPED_TEXT struct text excerpt = {0};
    struct array_info array;
    uint64_t offset = inspect_array(&answer->snapshot->interpreter.inspector, node, &array)
                          ? add_array_excerpt(finding, &array, &excerpt)
                          : add_string_excerpt(finding, node, &excerpt);
    return answer_set_text(answer, row, "excerpt", &excerpt) &&
           (offset == NOT_FOUND ||
            answer_set(answer, row, "offset", json_integer((json_int_t)offset)));
}

static bool describe_holder(struct finding *finding, json_t *row, uint32_t position)
{
    struct namer *namer = &finding->namer;
    SCOPED_TEXT struct text text = {0};
    struct path path;
    struct holder holder;
    if (!find_trail_to_position(&namer->paths, position))
        return false;
    path_from_trail(namer->interpreter, &namer->paths.trail, &path);
    read_holder(namer->interpreter, &path, &holder);
    name_entries(namer->interpreter, &path, &holder);
    add_holder(namer->interpreter, &holder, HOLDER_EXACT, &text);
    return answer_set_text(finding->answer, row, "holder", &text);
}

static bool describe_match(struct finding *finding, json_t *row, const struct match *match)
{
    struct answer *answer = finding->answer;
    const struct snapshot *snapshot = answer->snapshot;
    return row && describe_instance(answer, row, match->node, PREVIEW_LENGTH) &&
           describe_excerpt(finding, row, match->node) &&
           answer_merge(
               answer, row,
               json_pack("{sI sI ss}", "shallow",
                         (json_int_t)heap_shallow_size(&snapshot->heap, match->node), "retained",
                         (json_int_t)(match->position == NONE ? 0 : match->bytes), "reachability",
                         strength_name(strength_of(&snapshot->tree.strength, match->node)))) &&
           (match->position == NONE || describe_holder(finding, row, match->position));
}

static bool check_request(const struct answer *answer)
{
    const char *text = answer->request->argument;
    if (!*text || strlen(text) > LONGEST_NEEDLE)
        return fail_usage(answer->error, "the text to find has from 1 to %d bytes", LONGEST_NEEDLE);
    /* Even a count would tell whether the heap has the text. */
    if (answer->snapshot->interpreter.hides_text)
        return fail_usage(answer->error, "text is hidden here, so it cannot be searched");
    return !answer->snapshot->heap.reader->lacks_fields ||
           fail(answer->error, "%s: this format has no string's text and no array's contents",
                answer->file->source.name);
}

static bool build(struct answer *answer)
{
    const struct request *request = answer->request;
    struct snapshot *snapshot = answer->snapshot;
    uint64_t from = find_options(request)->from;
    SCOPED(finding_free)
    struct finding finding = {answer, .wanted = from + MIN(request->limit, UINT32_MAX),
                              .cutoff.node = NONE};
    uint64_t others = 0;
    if (!check_request(answer) ||
        !needle_init(&finding.needle, request->argument, find_options(request)->ignores_case,
                     answer->error) ||
        !find_text(&snapshot->interpreter, &snapshot->tree, &finding.needle, answer->work,
                   &finding.found, answer->error) ||
        !rank_matches(&finding, &others))
        return false;
    const struct text_rules *rules = snapshot->interpreter.language->texts;
    size_t end = MIN(finding.list.count, finding.wanted);
    from = MIN(from, end);
    if (!answer_merge(answer, answer->result,
                      json_pack("{sI sI sI sI ss*}", "total", (json_int_t)finding.total.count,
                                "bytes", (json_int_t)finding.total.bytes,
                                find_options(request)->unreachable ? "reachable_matches"
                                                                   : "unreachable_matches",
                                (json_int_t)others, "cut_strings", (json_int_t)finding.found.cut,
                                "limits", rules ? rules->limits : NULL)) ||
        (from < end && !namer_init(&finding.namer, &snapshot->interpreter, &snapshot->tree,
                                   answer->work->threads, answer->error)) ||
        (end - from >= MANY_MATCHES && !path_finder_expect_many(&finding.namer.paths)))
        return false;
    struct long_list list = answer_long_list(answer, answer->result, "matches");
    for (size_t i = from; list.rows && i < end; i++)
        if (!describe_match(&finding, long_list_new_row(answer, &list), &finding.list.at[i]) ||
            !answer_check(answer))
            return false;
    return list.rows && answer_omit(answer, answer->result, NULL, finding.total.count - end);
}

static const struct table_column COLUMNS[] = {
    {"id", NULL, CELL_ID, NULL},         {"class", NULL, CELL_TEXT, NULL},
    {"retained", NULL, CELL_SIZE, NULL}, {"offset", NULL, CELL_COUNT, NULL},
    {"excerpt", NULL, CELL_TEXT, NULL},  {"holder", NULL, CELL_TEXT, NULL},
};

static const struct table TABLE = {"matches", COLUMNS, COUNT_OF(COLUMNS)};

static void print_match(struct page *page, const struct snapshot *snapshot, size_t rank,
                        const json_t *row)
{
    SCOPED_TEXT struct text quoted = {0};
    size_t indent = print_rank(page, rank);
    add_quoted(&quoted, json_object_get(row, "excerpt"), '"');
    page->failed |= quoted.failed;
    page_write_fitted(page, STYLE_STRONG, text_string(&quoted));
    page_newline(page);
    page_indent(page, indent);
    page_printf(page, STYLE_PLAIN, "%s %s", spoken_name(snapshot, string_at(row, "class")),
                string_at(row, "id"));
    uint64_t bytes = MAX(number_at(row, "retained"), number_at(row, "shallow"));
    if (bytes)
        page_printf(page, STYLE_PLAIN, ", %s", readable_size(bytes).text);
    if (json_object_get(row, "holder")) {
        bool is_strong = strcmp(string_at(row, "reachability"), strength_name(STRONG)) == 0;
        page_write(page, STYLE_PLAIN, is_strong ? ", held by " : ", held only weakly by ");
        page_write(page, STYLE_ACCENT, string_at(row, "holder"));
    }
    page_newline(page);
}

static void print(struct page *page, const struct answer *answer)
{
    const json_t *result = answer->result;
    const json_t *matches = json_object_get(result, "matches");
    const struct find_options *options = find_options(answer->request);
    uint64_t total = number_at(result, "total");
    page_printf(page, STYLE_STRONG, "%s match%s", total ? readable_count(total).text : "No",
                total == 1 ? "" : "es");
    page_write(page, STYLE_PLAIN, options->unreachable ? " in garbage" : "");
    if (number_at(result, "bytes"))
        page_printf(page, STYLE_PLAIN, ", of %s", readable_size(number_at(result, "bytes")).text);
    page_write(page, STYLE_PLAIN, ".");
    if (!options->unreachable && number_at(result, "unreachable_matches"))
        page_printf(page, STYLE_PLAIN, " Garbage has %s%s, which --unreachable lists.",
                    readable_count(number_at(result, "unreachable_matches")).text,
                    total ? " more" : "");
    page_newline(page);
    if (json_object_get(result, "limits") || number_at(result, "cut_strings")) {
        page_write(page, STYLE_FAINT, string_at(result, "limits"));
        if (number_at(result, "cut_strings"))
            page_printf(page, STYLE_FAINT, "%sOnly the beginning could be searched of %s string%s.",
                        json_object_get(result, "limits") ? " " : "",
                        readable_count(number_at(result, "cut_strings")).text,
                        plural(number_at(result, "cut_strings")));
        page_newline(page);
    }
    SCOPED_ROWS struct rows rows = {.list = matches};
    size_t rank = options->from;
    for (const json_t *row; (row = rows_next(&rows));)
        print_match(page, answer->snapshot, ++rank, row);
    print_omitted(page, result);
    if (json_array_size(matches))
        print_next(page, answer, "show", string_at(json_array_get(matches, 0), "id"));
}

static const struct option_spec OPTIONS[] = {
    {"ignore-case", NULL, "take A to Z in either case; -i for short",
     AS_FLAG(struct find_options, ignores_case), .letter = 'i'},
    {"unreachable", NULL, "list the matches that are garbage instead",
     AS_FLAG(struct find_options, unreachable)},
    {"from", "N", "the first match to show, from 0",
     AS_NUMBER(struct find_options, from, 0, INT64_MAX)},
    {0},
};

static const char *const EXAMPLES[] = {
    "app.hprof order-4711",
    "what has this text, and what holds that",
    "app.hprof -i 'select * from' --limit 100",
    "the hundred largest, in either case",
    "app.hprof hunter2 --unreachable",
    "whether garbage still has a password",
    NULL,
};

const struct view FIND_VIEW = {
    .name = "find",
    .argument = "TEXT",
    .summary = "the strings and arrays that have some text in them, with their holders",
    .description =
        "Searches strings, and arrays of bytes or characters, as UTF-8, Latin-1 and UTF-16. TEXT "
        "has no wildcards. The largest matches come first. Direct buffers and JavaScript's "
        "buffers are not in a dump, so they are not searched.",
    .examples = EXAMPLES,
    .needs = NEEDS_HEAP,
    OWN_OPTIONS(OPTIONS, struct find_options, 0),
    .default_limit = 10,
    .reads_values = true,
    .tells_owners = true,
    .heeds_app = true,
    .build = build,
    .print = print,
    .table = &TABLE,
};
