#include "scratch.h"

#include "base/confinement.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static char folder[PATH_MAX];
static int outside = -1;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

void scratch_enter(void)
{
    if (outside < 0) {
        snprintf(folder, sizeof folder, "%s/holdfast-fuzz-XXXXXX",
                 getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
        outside = open(".", O_RDONLY | O_CLOEXEC);
        REQUIRE(outside >= 0 && mkdtemp(folder) && setenv("HOLDFAST_CACHE", folder, true) == 0);
        atexit(remove_folder);
    }
    REQUIRE(chdir(folder) == 0);
}

void scratch_leave(void)
{
    REQUIRE(fchdir(outside) == 0);
}

char *scratch_confine(void)
{
    static char real[PATH_MAX];
    static char *const FOLDERS[] = {real, NULL};
    REQUIRE(*real || realpath(folder, real));
    confine_inputs(FOLDERS);
    return real;
}

const char *scratch_write(const char *name, struct input input)
{
    FILE *file = fopen(name, "w");
    REQUIRE(file && fwrite(input.bytes, 1, input.size, file) == input.size && fclose(file) == 0);
    return name;
}

struct input read_whole_file(const char *path)
{
    struct stat status;
    FILE *file = fopen(path, "r");
    REQUIRE(file && fstat(fileno(file), &status) == 0);
    size_t size = (size_t)status.st_size;
    uint8_t *bytes = malloc(size + !size);
    REQUIRE(bytes && fread(bytes, 1, size, file) == size && fclose(file) == 0);
    return (struct input){bytes, size, true};
}
