/* live/bindings.h for the portable build. The files are in a tar archive inside the program, under
 * glibc/ and musl/. */
#include "live/bindings.h"

#include "base/descriptor.h"
#include "base/private_file.h"
#include "portable/c_library.h"
#include "portable/lasting_folder.h"
#include "python/protocol.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

__asm__(".pushsection .rodata\n"
        "CARRIED: .incbin \"" HOLDFAST_CARRIED "\"\n"
        "CARRIED_END: .popsection");
extern const char CARRIED[] __attribute__((visibility("hidden")));
extern const char CARRIED_END[] __attribute__((visibility("hidden")));

static const char *const FOLDERS[] = {[C_LIBRARY_GLIBC] = "glibc/", [C_LIBRARY_MUSL] = "musl/"};

/* There is one at most, since our own environment comes to name it. */
static struct lasting_folder laid_out;

struct carried_file {
    struct archive *reader;
    const char *name; /* without its C library's folder */
    enum c_library library;
    bool failed;
};

static void carried_close(struct carried_file *file)
{
    archive_read_free(file->reader);
}

static bool carried_next(struct carried_file *file)
{
    struct archive_entry *entry = NULL;
    if (!file->reader)
        file->failed =
            !(file->reader = archive_read_new()) || archive_read_support_format_tar(file->reader) ||
            archive_read_open_memory(file->reader, CARRIED,
                                     (uintptr_t)CARRIED_END - (uintptr_t)CARRIED) != ARCHIVE_OK;
    int status = file->failed ? ARCHIVE_FATAL : archive_read_next_header(file->reader, &entry);
    const char *path = status == ARCHIVE_OK ? archive_entry_pathname(entry) : NULL;
    if (!path) {
        file->failed = status != ARCHIVE_EOF;
        errno = file->failed ? ENOMEM : ENOENT;
        return false;
    }
    file->library = starts_with(path, FOLDERS[C_LIBRARY_MUSL]) ? C_LIBRARY_MUSL : C_LIBRARY_GLIBC;
    file->name = path + strlen(FOLDERS[file->library]);
    return true;
}

static bool carried_find(struct carried_file *file, const char *name, enum c_library library)
{
    while (carried_next(file))
        if (file->library == library && glob_matches(name, file->name))
            return true;
    return false;
}

bool binding_exists(const char *name)
{
    SCOPED(carried_close) struct carried_file file = {0};
    return carried_find(&file, name, C_LIBRARY_GLIBC);
}

int binding_open(const char *name, const struct process *process)
{
    SCOPED(carried_close) struct carried_file file = {0};
    if (!carried_find(&file, name, process_has_glibc(process) ? C_LIBRARY_GLIBC : C_LIBRARY_MUSL))
        return -1;
    int fd = memfd_create("holdfast-carried", MFD_CLOEXEC);
    if (fd >= 0 && (archive_read_data_into_fd(file.reader, fd) || lseek(fd, 0, SEEK_SET) != 0))
        close_descriptor(&fd);
    return fd;
}

bool binding_locate(const char *name, char path[PATH_MAX])
{
    char place[PATH_MAX];
    snprintf(place, sizeof place, "%.3800s/%.200s", laid_out.path, name);
    return *laid_out.path && realpath(place, path);
}

/* A program may change its user, so all may read them. Only we can change them. */
static bool unpack(const struct carried_file *file)
{
    char name[PATH_MAX];
    int top = laid_out.folder.fd;
    snprintf(name, sizeof name, "%s", file->name);
    for (char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if ((mkdirat(top, name, 0700) != 0 && errno != EEXIST) || fchmodat(top, name, 0755, 0) != 0)
            return false;
        *slash = '/';
    }
    SCOPED_DESCRIPTOR int fd = openat(top, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return fd >= 0 && !archive_read_data_into_fd(file->reader, fd) && fchmod(fd, 0555) == 0;
}

bool bindings_lay_out(const char *program, const char *output, struct error *error)
{
    SCOPED(carried_close) struct carried_file file = {0};
    enum c_library library = c_library_of_program(program);
    if (!lasting_folder_create(&laid_out, output, error))
        return false;
    /* Python's have their C library in their names, and each interpreter finds its own. */
    while (!file.failed && carried_next(&file))
        if (file.library == library || glob_matches(PYTHON_FOLDER "/*.so", file.name))
            file.failed = !unpack(&file);
    return !file.failed ||
           fail(error, "cannot unpack the bindings in %s: %s", laid_out.path, strerror(errno));
}

void bindings_clear_away(void)
{
    lasting_folder_leave(&laid_out);
}
