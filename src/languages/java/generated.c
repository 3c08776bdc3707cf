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
    const char *kept = class_name; /* from here on, still to be added */
    while (*class_name) {
        size_t length = 1;
        size_t dropped = 0;
        for (size_t i = 0; i < COUNT_OF(GENERATED) && !dropped; i++) {
            if (*class_name != *GENERATED[i].marker ||
                !starts_with(class_name, GENERATED[i].marker))
                continue;
            size_t marker = strlen(GENERATED[i].marker);
            dropped = strspn(class_name + marker, GENERATED[i].varying);
            length = dropped ? marker : 1;
        }
        class_name += length;
        if (dropped) {
            text_add_bytes(text, kept, (size_t)(class_name - kept));
            text_add(text, "*");
            kept = class_name += dropped;
        }
    }
    text_add(text, kept);
}
