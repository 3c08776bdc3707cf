/* The parser of JSON number arrays, in its portable and its vector form, against printf. */
#include "support.h"

#include "base/text.h"
#include "formats/v8/numbers.h"

#include <inttypes.h>
#include <string.h>

#define COUNT 3000

/* Parses from a block of exactly the text's size, so that reading past it is caught. */
static bool parse(comma_finder *find, const struct text *text, uint64_t *numbers, size_t *bad_at)
{
    uint8_t *exact = malloc(text->chars.count);
    assert_ok(exact);
    memcpy(exact, text->chars.at, text->chars.count);
    bool parsed = parse_numbers(find, exact, text->chars.count, numbers, COUNT, bad_at);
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
        comma_finder *find = seed % 2 ? find_commas_portably : fastest_comma_finder();
        SCOPED_TEXT struct text text = {0};
        size_t bad_at = 0;
        write_numbers(seed, written, &text);
        assert_true(parse(find, &text, read, &bad_at));
        assert_memory_equal(read, written, sizeof read);

        uint64_t chance = seed;
        size_t damaged = random_below(&chance, text.chars.count - 1);
        text.chars.at[damaged] = STRAYS[seed % strlen(STRAYS)];
        assert_false(parse(find, &text, read, &bad_at));
        assert_in_range(damaged + 3, bad_at, bad_at + 32);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_of_every_length_come_back_and_any_stray_byte_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
