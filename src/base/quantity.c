#include "base/quantity.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char UNITS[] = "KMGTPE";

struct readable readable_size(uint64_t bytes)
{
    struct readable result;
    if (bytes < KIB) {
        snprintf(result.text, sizeof result.text, "%" PRIu64 " B", bytes);
        return result;
    }
    double amount = (double)bytes / 1024;
    const char *unit = UNITS;
    for (; amount >= 1023.5; unit++)
        amount /= 1024;
    snprintf(result.text, sizeof result.text, "%.*f %ciB", amount < 99.95, amount, *unit);
    return result;
}

struct readable readable_count(uint64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct readable result = {0};
    char *out = result.text;
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return result;
}

struct readable readable_share(double share)
{
    struct readable result = {"<0.1%"};
    double percent = share * 100;
    if (percent == 0 || percent >= 0.05)
        snprintf(result.text, sizeof result.text, "%.*f%%", percent > 0 && percent < 9.95, percent);
    return result;
}

struct readable readable_change(int64_t change, struct readable (*magnitude)(uint64_t))
{
    struct readable result = {"0"};
    if (change)
        snprintf(result.text, sizeof result.text, "%c%.30s", change < 0 ? '-' : '+',
                 magnitude(change < 0 ? -(uint64_t)change : (uint64_t)change).text);
    return result;
}

bool parse_size(const char *text, uint64_t *bytes)
{
    if (!isdigit((unsigned char)*text))
        return false;
    char *rest = NULL;
    double amount = strtod(text, &rest);
    const char *unit = *rest ? strchr(UNITS, toupper((unsigned char)*rest)) : NULL;
    if (unit) {
        amount *= (double)((uint64_t)1 << (10 * (unit - UNITS + 1)));
        rest += strcasecmp(rest + 1, "iB") == 0 ? 2 : 1;
    }
    if ((*rest && strcasecmp(rest, "B") != 0) || amount >= (double)INT64_MAX)
        return false;
    *bytes = (uint64_t)amount;
    return true;
}

static const struct time_unit {
    const char *name;
    const char *short_name;
    double nanoseconds;
} TIME_UNITS[] = {{"h", "h", 3600e9}, {"min", "m", 60e9}, {"s", "", 1e9},
                  {"ms", "ms", 1e6},  {"us", "us", 1e3},  {"ns", "ns", 1}};

struct readable readable_duration(uint64_t nanoseconds)
{
    const struct time_unit *unit = TIME_UNITS;
    while (unit->nanoseconds > 1 && (double)nanoseconds < unit->nanoseconds)
        unit++;
    double count = (double)nanoseconds / unit->nanoseconds;
    struct readable readable;
    snprintf(readable.text, sizeof readable.text, "%.*f %s", count < 9.95 && unit->nanoseconds > 1,
             count, unit->name);
    return readable;
}

bool parse_duration(const char *text, uint64_t *nanoseconds)
{
    char *rest = NULL;
    double count = strtod(text, &rest);
    for (const struct time_unit *unit = TIME_UNITS; unit < TIME_UNITS + COUNT_OF(TIME_UNITS);
         unit++) {
        double total = count * unit->nanoseconds;
        if ((strcmp(rest, unit->name) == 0 || strcmp(rest, unit->short_name) == 0) && total >= 1 &&
            total <= 366 * 24 * 3600e9) {
            *nanoseconds = (uint64_t)total;
            return true;
        }
    }
    return false;
}
