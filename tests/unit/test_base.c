#include "support.h"

#include "base/ascending.h"
#include "base/cursor.h"
#include "base/digits.h"
#include "base/parallel.h"
#include "base/private_file.h"
#include "base/quantity.h"
#include "base/range_min.h"
#include "base/unicode.h"
#include "probe/checksum.h"

#include <inttypes.h>
#include <isa-l/crc64.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

TEST(an_array_keeps_its_items_through_every_backing)
{
    SCOPED_ARRAY u32_array array = {0};
    unsigned backings = 0;
    array_set_budget(4 * MIB, P_tmpdir);
    for (uint32_t i = 0; i < 3000000; i++) {
        assert_ok(array_push(&array, &problem, i * 7));
        backings |= 1U << array.raw.backing;
    }
    array_set_budget(0, NULL);
    assert_int_equal(backings, 1 << ARRAY_MALLOC | 1 << ARRAY_ANONYMOUS | 1 << ARRAY_SPILLED);
    array_evict(&array);
    assert_ok(array_resize(&array, 5000000, &problem));
    for (uint32_t i = 0; i < array.count; i += 997)
        assert_int_equal(array.at[i], i < 3000000 ? i * 7 : 0);
    assert_false(array_resize(&array, SIZE_MAX / 2, &problem));
}

TEST(an_array_that_cannot_spill_stays_in_memory)
{
    SCOPED_ARRAY u32_array array = {0};
    array_set_budget(0, "/dev/null/nowhere");
    assert_ok(array_resize(&array, MIB, &problem));
    array_set_budget(0, NULL);
    assert_int_equal(array.raw.backing, ARRAY_ANONYMOUS);
}

TEST(a_long_sort_merges_its_runs)
{
    enum { COUNT = 700001, STEP = 7919 }; /* which have no common factor */
    SCOPED_ARRAY u64_array array = {0};
    for (uint64_t i = 0; i < COUNT; i++)
        assert_ok(array_push(&array, &problem, i * STEP % COUNT / 3));
    array_sort(&array, compare_u64);
    for (size_t i = 0; i < COUNT; i++)
        assert_int_equal(array.at[i], i / 3);
}

TEST(an_ascending_column_holds_numbers_past_32_bits)
{
    const uint64_t values[] = {0,       5,           UINT32_MAX,   4 * GIB,
                               4 * GIB, 4 * GIB + 1, 40 * GIB + 3, 41 * GIB};
    SCOPED(ascending_free) struct ascending column = {0};
    assert_ok(array_resize(&column.low, COUNT_OF(values), &problem));
    for (size_t i = 0; i < COUNT_OF(values); i++)
        assert_ok(ascending_set(&column, i, values[i], &problem));
    for (size_t i = 0; i < COUNT_OF(values); i++)
        assert_int_equal(ascending_get(&column, i), values[i]);
}

TEST(range_minima_match_a_scan)
{
    static uint32_t values[40000];
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = random_below(&seed, UINT32_MAX);
    SCOPED(range_min_free) struct range_min index = {0};
    assert_ok(range_min_build(&index, values, COUNT_OF(values), &problem));
    for (unsigned round = 0; round < 2000; round++) {
        size_t begin = random_below(&seed, COUNT_OF(values));
        size_t length = random_below(&seed, round % 2 ? 100 : COUNT_OF(values));
        size_t end = MIN(begin + length, COUNT_OF(values));
        uint32_t least = NONE;
        for (size_t i = begin; i < end; i++)
            least = MIN(least, values[i]);
        assert_int_equal(range_min_get(&index, begin, end), least);
    }
}

static bool fail_from_forty(void *context, unsigned worker, size_t index, struct error *failure)
{
    (void)context, (void)worker;
    return index < 40 || fail(failure, "task %zu", index);
}

TEST(a_parallel_loop_reports_its_earliest_failure)
{
    for (unsigned threads = 1; threads < 9; threads++) {
        assert_false(parallel_for(threads, 1000, fail_from_forty, NULL, &problem));
        assert_string_equal(problem.message, "task 40");
    }
}

TEST(a_cursor_reads_any_stretch_and_a_shrunken_file_is_an_error)
{
    static uint8_t bytes[700000];
    uint64_t seed = 2;
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)random_below(&seed, 256);
    int fd = -1;
    assert_ok(private_file_unnamed(P_tmpdir, &fd, &problem) &&
              write_fully(fd, bytes, sizeof bytes, 0));
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    SCOPED(source_close) struct source source = {0};
    assert_ok(source_open(&source, path, &problem));

    SCOPED(cursor_free) struct cursor cursor;
    cursor_init(&cursor, &source);
    for (unsigned round = 0; round < 3000; round++) {
        if (round % 50 == 0)
            cursor_seek(&cursor, random_below(&seed, sizeof bytes), sizeof bytes);
        uint64_t offset = cursor_offset(&cursor);
        size_t size = random_below(&seed, 9000);
        const uint8_t *got = cursor_take(&cursor, size, &problem);
        assert_int_equal(got != NULL, offset + size <= sizeof bytes);
        if (got)
            assert_memory_equal(got, bytes + offset, size);
    }
    assert_int_equal(ftruncate(fd, 10), 0);
    assert_false(source_read(&source, 0, bytes, 100, &problem));
    assert_non_null(strstr(problem.message, "offset 10: the file became shorter"));
    assert_false(source_check_unchanged(&source, &problem));
    close(fd);
}

TEST(heap_encodings_become_valid_utf8)
{
    SCOPED_TEXT struct text text = {0};
    static const uint8_t MODIFIED[] = "a\xc0\x80\xed\xa0\xbd\xed\xb8\x80\xff\xed\xa0\xbdz\xe4\xb8";
    text_add_modified_utf8(&text, MODIFIED, sizeof MODIFIED - 1);
    assert_string_equal(text_string(&text), "a\uFFFD\U0001F600\uFFFD\uFFFDz\uFFFD");
    text_clear(&text);
    text_add_utf16(&text, (const uint8_t *)"\x16\x4e\x3d\xd8\x00\xde", 3, false);
    text_add_utf16(&text, (const uint8_t *)"\x4e\x16", 1, true);
    text_add_latin1(&text, (const uint8_t *)"\xf6", 1);
    assert_string_equal(text_string(&text), "\u4e16\U0001F600\u4e16\u00f6");
}

TEST(globs_treat_brackets_as_letters)
{
    assert_true(glob_matches("byte[]", "byte[]"));
    assert_true(glob_matches("*.Hash*$?ode[]", "java.util.HashMap$Node[]"));
    assert_true(glob_matches("caf?", "caf\u00e9"));
    assert_false(glob_matches("*Map", "java.util.HashMap$Node"));
    assert_false(glob_matches("a?", "a"));
}

TEST(sizes_are_read_and_written_as_people_do)
{
    assert_string_equal(readable_size(1023).text, "1023 B");
    assert_string_equal(readable_size(MIB - 1).text, "1.0 MiB");
    assert_string_equal(readable_size(667616720).text, "637 MiB");
    assert_string_equal(readable_count(19407980).text, "19,407,980");
    assert_string_equal(readable_share(0.0001).text, "<0.1%");
    uint64_t bytes = 0;
    assert_true(parse_size("1.5g", &bytes) && bytes == 3 * GIB / 2);
    assert_true(parse_size("256MiB", &bytes) && bytes == 256 * MIB);
    assert_false(parse_size("-1", &bytes) || parse_size("5X", &bytes) || parse_size("99E", &bytes));
}

/* The index is mapped, and a small array may end where the allocator's memory does. */
TEST(checksums_read_nothing_past_their_input)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    uint8_t *bytes = mmap(NULL, 2 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(mprotect(bytes + page, page, PROT_NONE), 0);
    for (size_t size = 0; size < 2048; size++) {
        assert_int_equal(checksum_add(1, bytes + page - size, size),
                         checksum_add_portably(1, bytes, size));
        assert_int_equal(crc64_ecma_refl(1, bytes + page - size, size),
                         crc64_ecma_refl_base(1, bytes, size));
    }
    munmap(bytes, 2 * page);
}

static void check_digits(uint64_t number)
{
    char ours[LONGEST_DIGITS + 1];
    char theirs[LONGEST_DIGITS];
    *put_decimal(ours, number) = '\0';
    snprintf(theirs, sizeof theirs, "%" PRIu64, number);
    assert_string_equal(ours, theirs);
    *put_hexadecimal(ours, number) = '\0';
    snprintf(theirs, sizeof theirs, "%" PRIx64, number);
    assert_string_equal(ours, theirs);
}

TEST(digits_are_those_of_printf)
{
    for (uint64_t i = 0; i < 20000; i++) {
        check_digits(i);
        check_digits(hash_number(i) >> i % 64);
    }
    for (uint64_t i = 0, ten = 1; i < 64; i++, ten *= 10) {
        check_digits(ten - 1);
        check_digits(ten);
        check_digits(UINT64_MAX >> i);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_array_keeps_its_items_through_every_backing),
        cmocka_unit_test(an_array_that_cannot_spill_stays_in_memory),
        cmocka_unit_test(a_long_sort_merges_its_runs),
        cmocka_unit_test(an_ascending_column_holds_numbers_past_32_bits),
        cmocka_unit_test(range_minima_match_a_scan),
        cmocka_unit_test(a_parallel_loop_reports_its_earliest_failure),
        cmocka_unit_test(a_cursor_reads_any_stretch_and_a_shrunken_file_is_an_error),
        cmocka_unit_test(heap_encodings_become_valid_utf8),
        cmocka_unit_test(checksums_read_nothing_past_their_input),
        cmocka_unit_test(digits_are_those_of_printf),
        cmocka_unit_test(globs_treat_brackets_as_letters),
        cmocka_unit_test(sizes_are_read_and_written_as_people_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
