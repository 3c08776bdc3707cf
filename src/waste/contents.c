#include "waste/contents.h"

#define PIECE_SIZE (128 * KIB)
#define LONGEST_TEXT (64 * KIB)

/* A dump is taken to be redacted if, of its strings, this share or more are all zero. */
#define BLANK_SHARE 0.9

/* In the high half of a salt, so that no string equals an array. */
enum domain { DOMAIN_ARRAY, DOMAIN_STRING, DOMAIN_ONLY_ARRAY, DOMAIN_TEXT, DOMAIN_SIZED_TEXT };

struct tally {
    uint64_t written; /* strings that have a character other than zero */
    uint64_t blank;
    struct amount uncompared;
};

struct digesting {
    struct audit *audit;
    struct digest *digests;
    ARRAY(struct tally) tallies; /* by task */
};

/* One task's state. Strings that have the same contents are neighbours, and are read once. */
struct reader {
    const struct audit *audit;
    struct inspector *inspector;
    struct text *text;
    struct tally tally;
    uint32_t last_contents;
    uint64_t last_salt;
    struct slice last_slice;
    struct digest last_digest;
    uint64_t largest_string; /* that the last text can be the whole of */
};

static bool all_zero(const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (bytes[i])
            return false;
    return true;
}

static struct digest digest_elements(struct reader *reader, uint32_t node, struct slice slice,
                                     uint64_t salt)
{
    struct array_info array;
    if (!inspect_array(reader->inspector, node, &array) || array.offset == NO_CONTENTS)
        return (struct digest){0};
    bool of_string = salt >> 32 == DOMAIN_STRING;
    uint64_t count = slice.node == NONE ? array.length : slice.count;
    if (slice.first + count > array.length || (of_string && array.type == VALUE_REFERENCE))
        return (struct digest){0};

    unsigned width = array.element_size;
    uint64_t offset = array.offset + (uint64_t)slice.first * width;
    struct digester digester = digest_begin(salt);
    bool blank = of_string && count;
    for (uint64_t left = count * width, size = 0; left; left -= size, offset += size) {
        size = MIN(left, PIECE_SIZE);
        const uint8_t *bytes = inspect_bytes(reader->inspector, offset, size);
        if (!bytes)
            return (struct digest){0};
        blank = blank && all_zero(bytes, size);
        digest_add(&digester, bytes, size);
    }
    reader->tally.blank += blank;
    reader->tally.written += of_string && count && !blank;
    return digest_end(&digester);
}

static struct slice slice_of(const struct audit *audit, uint32_t node)
{
    size_t at = FIRST_ROW(audit->slices, struct slice, node, node);
    bool found = at < audit->slices.count && audit->slices.at[at].node == node;
    return found ? audit->slices.at[at] : (struct slice){.node = NONE};
}

static struct digest digest_characters(struct reader *reader, uint32_t array, uint32_t node)
{
    const struct audit *audit = reader->audit;
    const struct shape *shape = &audit->heap->shapes.at[heap_shape_of(audit->heap, array)];
    bool wide = bitset_has(&audit->wide_strings, node);
    /* With no other array of its length, it can equal only the strings that share it. */
    if (shape->count == 1 && shape->size > PIECE_SIZE && !audit->slices.count)
        return digest_of(pair_key(DOMAIN_ONLY_ARRAY, wide), &array, sizeof array);

    struct slice slice = slice_of(audit, node);
    uint64_t salt = pair_key(DOMAIN_STRING, shape->type * 2 + wide);
    if (array != reader->last_contents || salt != reader->last_salt ||
        slice.first != reader->last_slice.first || slice.count != reader->last_slice.count)
        reader->last_digest = digest_elements(reader, array, slice, salt);
    reader->last_contents = array;
    reader->last_salt = salt;
    reader->last_slice = slice;
    return reader->last_digest;
}

static struct digest digest_text(struct reader *reader, uint32_t place, uint32_t node)
{
    struct text *text = reader->text;
    if (place != reader->last_contents) {
        text_clear(text);
        inspect_text(reader->inspector, node, LONGEST_TEXT, text);
        reader->last_contents = place;
        reader->last_digest =
            digest_of(pair_key(DOMAIN_TEXT, 0), text_string(text), text->chars.count);
        reader->largest_string = reader->audit->rules->largest_string(text);
    }
    uint64_t size = heap_shallow_size(reader->audit->heap, node);
    if (size > reader->largest_string) {
        reader->tally.uncompared.count++;
        reader->tally.uncompared.bytes += size;
        return (struct digest){0};
    }
    return size ? digest_of(pair_key(DOMAIN_SIZED_TEXT, (uint32_t)size), &reader->last_digest,
                            sizeof reader->last_digest)
                : (struct digest){0};
}

static struct digest digest_candidate(struct reader *reader, uint64_t candidate)
{
    const struct audit *audit = reader->audit;
    uint32_t contents = candidate_contents(candidate);
    uint32_t node = (uint32_t)candidate;
    if (audit_trait(audit, node) == TRAIT_STRING)
        return (audit->heap->reader->text_place ? digest_text : digest_characters)(reader, contents,
                                                                                   node);
    return digest_elements(reader, node, (struct slice){.node = NONE},
                           pair_key(DOMAIN_ARRAY, heap_type_of(audit->heap, node)));
}

static bool run_task(void *context, unsigned worker, size_t index, struct error *error)
{
    struct digesting *digesting = context;
    struct audit *audit = digesting->audit;
    struct auditor *auditor = &audit->auditors.at[worker];
    struct reader reader = {audit, &auditor->interpreter.inspector, &auditor->text,
                            .last_contents = NONE};
    size_t begin = index * TASK_LENGTH;
    size_t end = MIN(begin + TASK_LENGTH, audit->candidates.count);
    for (size_t i = begin; i < end; i++)
        digesting->digests[i] = digest_candidate(&reader, audit->candidates.at[i]);
    digesting->tallies.at[index] = reader.tally;
    progress_advance(&audit->work->progress, end - begin);
    return inspector_check(reader.inspector, error) && text_check(reader.text, error);
}

static void digesting_free(struct digesting *digesting)
{
    array_free(&digesting->tallies);
}

bool digest_candidates(struct audit *audit, digests *result, struct error *error)
{
    size_t count = audit->candidates.count;
    SCOPED(digesting_free) struct digesting digesting = {.audit = audit};
    progress_begin(&audit->work->progress, "reading contents", count);
    if (!array_resize(result, count, error) ||
        !array_resize(&digesting.tallies, task_count(count), error))
        return false;
    digesting.digests = result->at;
    if (!parallel_for(audit->work->threads, digesting.tallies.count, run_task, &digesting, error))
        return false;

    uint64_t blank = 0;
    uint64_t written = 0;
    for (size_t i = 0; i < digesting.tallies.count; i++) {
        const struct tally *tally = &digesting.tallies.at[i];
        blank += tally->blank;
        written += tally->written;
        audit->waste->uncompared.count += tally->uncompared.count;
        audit->waste->uncompared.bytes += tally->uncompared.bytes;
    }
    audit->blank |= blank && (double)blank >= BLANK_SHARE * (double)(blank + written);
    return true;
}
