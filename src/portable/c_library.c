#include "portable/c_library.h"

#include "base/descriptor.h"
#include "base/text.h"

#include <elf.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

/* False unless the file names a loader. */
static bool judge_by_loader(const char *path, enum c_library *library)
{
    SCOPED_DESCRIPTOR int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    Elf64_Ehdr header;
    Elf64_Phdr part;
    char loader[PATH_MAX] = "";
    if (pread(fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    for (size_t i = 0; i < header.e_phnum && !*loader; i++)
        if (pread(fd, &part, sizeof part, (off_t)(header.e_phoff + i * sizeof part)) ==
                sizeof part &&
            part.p_type == PT_INTERP)
            (void)!pread(fd, loader, MIN(part.p_filesz, sizeof loader - 1), (off_t)part.p_offset);
    *library = strstr(loader, "/ld-musl-") ? C_LIBRARY_MUSL : C_LIBRARY_GLIBC;
    return *loader;
}

/* As execvp does. */
static void find_on_path(const char *program, char path[PATH_MAX])
{
    const char *folders = getenv("PATH");
    for (const char *at = folders ? folders : "/bin:/usr/bin"; !strchr(program, '/'); at++) {
        size_t length = strcspn(at, ":");
        snprintf(path, PATH_MAX, "%.*s%s%s", (int)length, at, length ? "/" : "", program);
        if (access(path, X_OK) == 0 || !*(at += length))
            return;
    }
    snprintf(path, PATH_MAX, "%s", program);
}

enum c_library c_library_of_program(const char *program)
{
    char path[PATH_MAX];
    enum c_library library = C_LIBRARY_GLIBC;
    SCOPED(globfree) glob_t loaders = {0};
    find_on_path(program, path);
    if (judge_by_loader(path, &library) || judge_by_loader("/bin/sh", &library))
        return library;
    return glob("/lib/ld-musl-*", 0, NULL, &loaders) == 0 ? C_LIBRARY_MUSL : C_LIBRARY_GLIBC;
}
