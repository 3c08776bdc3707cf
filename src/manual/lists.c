/* What the man page and the reference both list. */
#include "manual/pages.h"

#include "base/os.h"

const char *const EXIT_STATUSES[] = {
    "0", "Done.", "1", "Failed.", "2", "Wrong usage.", "3", "A --fail-over limit was passed.", NULL,
};

const char *const ENVIRONMENT_VARIABLES[] = {
    "HOLDFAST_CACHE",
    ("The folder of cached indexes; by default $XDG_CACHE_HOME/holdfast or ~/" OS_CACHES_IN_HOME
     "/holdfast."),
    "HOLDFAST_CACHE_LIMIT",
    "The most that it may hold; 8G by default.",
    "HOLDFAST_PYTHON_BINDING",
    "The binding to load into the copy of a running Python, in place of Holdfast's own.",
    "TMPDIR",
    "Where compressed and piped input is unpacked; /var/tmp by default.",
    "NO_COLOR",
    "Turns colour off.",
    NULL,
};
