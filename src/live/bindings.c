/* They are beside the program in a build, or where it is installed. */
#include "live/bindings.h"

#include "base/descriptor.h"
#include "base/private_file.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

bool binding_locate(const char *name, char path[PATH_MAX])
{
    static const char *const PLACES[] = {".", HOLDFAST_BINDINGS_FROM_PROGRAM};
    char program[PATH_MAX] = "";
    char folder[PATH_MAX];
    folder_of(realpath("/proc/self/exe", program) ? program : "", folder);
    for (size_t i = 0; i < COUNT_OF(PLACES); i++) {
        SCOPED_TEXT struct text pattern = {0};
        SCOPED(globfree) glob_t found = {0};
        text_add_glob_literal(&pattern, folder, strlen(folder));
        text_printf(&pattern, "/%s/%s", PLACES[i], name);
        if (glob(text_string(&pattern), 0, NULL, &found) == 0 && realpath(found.gl_pathv[0], path))
            return true;
    }
    return false;
}

bool binding_exists(const char *name)
{
    return binding_locate(name, (char[PATH_MAX]){0});
}

int binding_open(const char *name, const struct process *process)
{
    (void)process;
    char path[PATH_MAX];
    if (binding_locate(name, path))
        return open(path, O_RDONLY | O_CLOEXEC);
    errno = ENOENT;
    return -1;
}

bool bindings_lay_out(const char *program, const char *output, struct error *error)
{
    (void)program, (void)output, (void)error;
    return true;
}

void bindings_clear_away(void)
{
}
