/* Tells Node by what is in its files, since a program may have any name, and others take its. */
#include "base/descriptor.h"
#include "live/node/node.h"

#include <fcntl.h>
#include <gelf.h>

#define LIBRARY_GLOB "*/libnode.so*"
#define OWN_SYMBOL "_ZTVN4node11EnvironmentE"
#define BEFORE_VERSION "node.js/v"

static void end_elf(Elf **elf)
{
    elf_end(*elf);
}

/* Whether the section has the text. `rest` gets the rest of that string. */
static bool find_in_section(int fd, const char *name, const char *text, char *rest, size_t size)
{
    elf_version(EV_CURRENT);
    SCOPED(end_elf) Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    size_t names = 0;
    GElf_Shdr header;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *own =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        const Elf_Data *data = own && strcmp(own, name) == 0 ? elf_rawdata(section, NULL) : NULL;
        const char *start = data ? data->d_buf : NULL;
        const char *found = start ? memmem(start, data->d_size, text, strlen(text)) : NULL;
        if (found) {
            found += strlen(text);
            snprintf(rest, size, "%.*s", (int)MIN(size, data->d_size - (size_t)(found - start)),
                     found);
            return true;
        }
    }
    return false;
}

bool process_is_node(const struct process *process)
{
    SCOPED_DESCRIPTOR int fd = openat(process->handle, "exe", O_RDONLY | O_CLOEXEC);
    return find_in_section(fd, ".dynstr", OWN_SYMBOL, NULL, 0) ||
           process_runs_code_of(process, LIBRARY_GLOB);
}

static void take_library(void *library, const char *path, const char *permissions)
{
    if (permissions[2] == 'x' && glob_matches(LIBRARY_GLOB, path))
        snprintf(library, PATH_MAX, "%s", path);
}

void node_describe(const struct process *process, struct runtime_facts *facts)
{
    char library[PATH_MAX] = "";
    process_visit_mapped_files(process, take_library, library);
    SCOPED_DESCRIPTOR int fd = *library ? process_open_path(process, library, O_RDONLY | O_NONBLOCK)
                                        : openat(process->handle, "exe", O_RDONLY | O_CLOEXEC);
    find_in_section(fd, ".rodata", BEFORE_VERSION, facts->version, sizeof facts->version);
}
