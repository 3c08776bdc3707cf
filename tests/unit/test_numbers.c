/* The parser of JSON number arrays, in its portable and its vector forms, against printf. */
#include "support.h"

#include "base/text.h"
#include "formats/v8/numbers.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#define COUNT 3000

/* Parses from a block of exactly the text's size, so that reading past it is caught. */
static bool parse(enum vector_width width, const struct text *text, uint64_t *numbers,
                  size_t *bad_at)
{
    uint8_t *exact = malloc(text->chars.count);
    assert_ok(exact);
    memcpy(exact, text->chars.at, text->chars.count);
    bool parsed = parse_numbers(width, exact, text->chars.count, numbers, COUNT, bad_at);
    free(exact);
    return parsed;
}

static void write_numbers(uint64_t seed, uint64_t *numbers, struct text *text)
{
    static const char *const BLANKS[] = {"", "", "", "", "\n", " ", "\r\n\t"};
    for (size_t i = 0; i < COUNT; i++) {
        uint64_t bits =
            (uint64_t)random_below(&seed, UINT32_MAX) << 32 | random_below(&seed, UINT32_MAX);
        numbers[i] = bits >> (i % 8 ? 34 + random_below(&seed, 30) : random_below(&seed, 64));
        const char *before = BLANKS[i % 5 ? 0 : random_below(&seed, COUNT_OF(BLANKS))];
        text_printf(text, "%s%" PRIu64 "%s%c", before, numbers[i],
                    BLANKS[random_below(&seed, COUNT_OF(BLANKS))], i + 1 < COUNT ? ',' : ']');
    }
}

TEST(numbers_of_every_length_come_back_and_any_stray_byte_is_found)
{
    static const char STRAYS[] = "/:.ex\x80\xb0\xac\"";
    static uint64_t written[COUNT];
    static uint64_t read[COUNT];
    for (uint64_t seed = 0; seed < 200; seed++) {
        enum vector_width width = seed % 3;
        SCOPED_TEXT struct text text = {0};
        size_t bad_at = 0;
        write_numbers(seed, written, &text);
        assert_true(parse(width, &text, read, &bad_at));
        assert_memory_equal(read, written, sizeof read);

        uint64_t chance = seed;
        size_t damaged = random_below(&chance, text.chars.count - 1);
        text.chars.at[damaged] = STRAYS[seed % strlen(STRAYS)];
        assert_false(parse(width, &text, read, &bad_at));
        assert_in_range(damaged + 3, bad_at, bad_at + 32);
    }
}

/* Mostly as V8 writes them, which is what the vector code takes. */
static void write_plain_numbers(uint64_t seed, uint64_t *numbers, struct text *text)
{
    static const uint32_t LIMITS[] = {10, 10, 100, 1000, 100000, 10000000, 100000000};
    size_t lengths = 1 + seed % COUNT_OF(LIMITS);
    for (size_t i = 0; i < COUNT; i++) {
        uint32_t limit = LIMITS[random_below(&seed, lengths)];
        numbers[i] = random_below(&seed, random_below(&seed, 2000) ? limit : 1000000000);
        text_printf(text, "%" PRIu64 "%s%c", numbers[i], random_below(&seed, 5) ? "" : "\n",
                    i + 1 < COUNT ? ',' : ']');
    }
}

/* By the grammar, a byte at a time. */
static bool parse_slowly(const char *at, uint64_t *numbers)
{
    for (size_t i = 0; i < COUNT; i++) {
        char *end = NULL;
        at += strspn(at, " \n");
        numbers[i] = strtoull(at, &end, 10);
        if (!isdigit((unsigned char)*at))
            return false;
        at = end + strspn(end, " \n");
        if (*at++ != (i + 1 < COUNT ? ',' : ']'))
            return false;
    }
    return true;
}

TEST(plain_numbers_with_two_bytes_changed_are_read_as_the_grammar_says)
{
    static const char BYTES[] = "07,,\n\n :/\xb0";
    static uint64_t expected[COUNT];
    static uint64_t read[COUNT];
    unsigned accepted = 0;
    for (uint64_t seed = 0; seed < 1000; seed++) {
        SCOPED_TEXT struct text text = {0};
        size_t bad_at = 0;
        enum vector_width width = seed / 2 % 2 ? VECTORS_256 : VECTORS_512;
        write_plain_numbers(seed, expected, &text);
        assert_true(parse(width, &text, read, &bad_at));
        assert_memory_equal(read, expected, sizeof read);

        uint64_t chance = seed;
        char *at = text.chars.at + random_below(&chance, text.chars.count - 2);
        char first = at[0];
        /* A swap keeps the count of commas, so that only the grammar can be at fault. */
        at[0] = *(seed % 2 ? at + 1 : BYTES + random_below(&chance, strlen(BYTES)));
        at[1] = first;
        bool is_sound = parse_slowly(text_string(&text), expected);
        assert_int_equal(parse(width, &text, read, &bad_at), is_sound);
        assert_true(!is_sound || memcmp(read, expected, sizeof read) == 0);
        accepted += is_sound;
    }
    assert_in_range(accepted, 100, 900);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_of_every_length_come_back_and_any_stray_byte_is_found),
        cmocka_unit_test(plain_numbers_with_two_bytes_changed_are_read_as_the_grammar_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
