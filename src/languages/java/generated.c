/* The names of generated classes, which carry a counter, a hash or an address. */
#include "languages/java/java.h"

#include <string.h>

static const char DIGITS[] = "0123456789";
static const char HEX_DIGITS[] = "0123456789abcdef";
static const char RANDOM[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/* What follows a marker varies, and becomes `*`, so that the name is a glob for all such classes.
 */
static const struct {
    const char *marker;
    const char *varying;
} GENERATED[] = {
    {"$$Lambda", "0123456789abcdefx$/+."},
    {"$Proxy", DIGITS},
    {"jdk.proxy", DIGITS},
    {"reflect.GeneratedMethodAccessor", DIGITS},
    {"reflect.GeneratedConstructorAccessor", DIGITS},
    {"reflect.GeneratedSerializationConstructorAccessor", DIGITS},
    {"CGLIB$$", HEX_DIGITS},
    {"ByGuice$$", HEX_DIGITS},
    {"$$_jvst", "0123456789abcdef_"},
    {"$ByteBuddy$", RANDOM},
    {"$MockitoMock$", RANDOM},
    {"$HibernateProxy$", RANDOM},
    {"$auxiliary$", RANDOM},
    /* Hidden classes, and before them anonymous ones. */
    {"/", "0123456789abcdefx"},
    {"+", "0123456789abcdefx"},
};

void java_add_lasting_name(const char *class_name, bool loosely, struct text *text)
{
    (void)loosely;
    while (*class_name) {
        size_t kept = 1;
        size_t dropped = 0;
        for (size_t i = 0; i < COUNT_OF(GENERATED) && !dropped; i++) {
            if (*class_name != *GENERATED[i].marker ||
                !starts_with(class_name, GENERATED[i].marker))
                continue;
            size_t length = strlen(GENERATED[i].marker);
            dropped = strspn(class_name + length, GENERATED[i].varying);
            kept = dropped ? length : 1;
        }
        text_add_bytes(text, class_name, kept);
        text_add(text, dropped ? "*" : "");
        class_name += kept + dropped;
    }
}
