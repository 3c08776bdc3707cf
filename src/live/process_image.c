#include "live/process_image.h"

#include "base/descriptor.h"

#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

/* The process runs on and may change its tables, so every walk has a bound. */
#define MOST_OBJECTS 8192
#define MOST_ENTRIES 1024
#define LONGEST_CHAIN 1024
#define LONGEST_SYMBOL 64

#define HIDDEN_VERSION 0x8000
#define YAMA_SETTING "/proc/sys/kernel/yama/ptrace_scope"

#define READ(image, address, place) process_image_read(image, address, place, sizeof *(place))

bool process_image_read(const struct process_image *image, uint64_t address, void *bytes,
                        size_t size)
{
    return pread(image->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

/* An address that is not mapped gives an error, and memory that has gone gives no bytes. */
bool process_image_check(const struct process_image *image, const struct process *process,
                         struct error *error)
{
    return pread(image->memory, &(char){0}, 1, 0) != 0 ||
           fail(error, "process %d has ended, or has begun to run another program", process->pid);
}

static uint64_t auxiliary_value(const struct process *process, uint64_t type)
{
    SCOPED_DESCRIPTOR int fd = openat(process->handle, "auxv", O_RDONLY | O_CLOEXEC);
    for (Elf64_auxv_t entry; read(fd, &entry, sizeof entry) == sizeof entry;)
        if (entry.a_type == type)
            return entry.a_un.a_val;
    return 0;
}

static uint64_t dynamic_value(const struct process_image *image, uint64_t section, int64_t tag)
{
    Elf64_Dyn entry;
    for (size_t i = 0;
         i < MOST_ENTRIES && READ(image, section + i * sizeof entry, &entry) && entry.d_tag; i++)
        if (entry.d_tag == tag)
            return entry.d_un.d_val;
    return 0;
}

/* The loader leaves the address of its list of objects in the program's dynamic section. */
static uint64_t first_link(const struct process_image *image, const struct process *process)
{
    uint64_t headers = auxiliary_value(process, AT_PHDR);
    uint64_t count = MIN(auxiliary_value(process, AT_PHNUM), MOST_ENTRIES);
    uint64_t base = 0, section = 0;
    Elf64_Phdr header;
    for (size_t i = 0; i < count && READ(image, headers + i * sizeof header, &header); i++) {
        base = header.p_type == PT_PHDR ? headers - header.p_vaddr : base;
        section = header.p_type == PT_DYNAMIC ? header.p_vaddr : section;
    }
    struct r_debug list;
    return section && READ(image, dynamic_value(image, base + section, DT_DEBUG), &list)
               ? (uintptr_t)list.r_map
               : 0;
}

/* glibc adds the base to these in place, and musl does not. */
static uint64_t table_of(const struct process_image *image, const struct link_map *link,
                         int64_t tag)
{
    uint64_t value = dynamic_value(image, (uintptr_t)link->l_ld, tag);
    return value && value < link->l_addr ? value + link->l_addr : value;
}

bool process_image_open(struct process_image *image, const struct process *process,
                        struct error *error)
{
    if ((image->memory = openat(process->handle, "mem", O_RDONLY | O_CLOEXEC)) < 0)
        return errno == EACCES || errno == EPERM
                   ? fail_tracing(process, error)
                   : fail(error, "process %d has ended", process->pid);
    if (!auxiliary_value(process, AT_PHDR))
        return fail(error, "process %d has ended", process->pid);
    struct link_map link;
    for (uint64_t at = first_link(image, process);
         at && image->objects.count < MOST_OBJECTS && READ(image, at, &link);
         at = (uintptr_t)link.l_next) {
        struct loaded_object object = {
            link.l_addr, table_of(image, &link, DT_SYMTAB), table_of(image, &link, DT_STRTAB),
            table_of(image, &link, DT_GNU_HASH), table_of(image, &link, DT_VERSYM)};
        if (!array_push(&image->objects, error, object))
            return false;
    }
    return true;
}

void process_image_close(struct process_image *image)
{
    close_descriptor(&image->memory);
    array_free(&image->objects);
}

/* Of several versions of a symbol, all but the default are hidden. */
static uint64_t address_if_named(const struct process_image *image,
                                 const struct loaded_object *object, uint64_t index,
                                 const char *name)
{
    Elf64_Sym symbol;
    Elf64_Versym version = 0;
    char found[LONGEST_SYMBOL];
    size_t size = strlen(name) + 1;
    if (size > sizeof found || !READ(image, object->symbols + index * sizeof symbol, &symbol) ||
        !process_image_read(image, object->names + symbol.st_name, found, size) ||
        (object->versions && !READ(image, object->versions + index * sizeof version, &version)))
        return 0;
    return memcmp(found, name, size) == 0 && symbol.st_shndx != SHN_UNDEF &&
                   ELF64_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC && !(version & HIDDEN_VERSION)
               ? object->base + symbol.st_value
               : 0;
}

/* A GNU hash table is this header, a filter, each bucket's first symbol, and each symbol's hash.
 * The low bit of a hash marks the last symbol of a bucket. */
static uint64_t find_in(const struct process_image *image, const struct loaded_object *object,
                        const char *name, uint32_t hash)
{
    struct {
        uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    } header;
    if (!object->hashes || !READ(image, object->hashes, &header) || !header.bucket_count)
        return 0;
    uint64_t buckets = object->hashes + sizeof header + header.filter_words * sizeof(uint64_t);
    uint64_t chain = buckets + header.bucket_count * sizeof hash;
    uint32_t first = 0, other = 0;
    if (!READ(image, buckets + hash % header.bucket_count * sizeof hash, &first) || !first)
        return 0;
    for (uint64_t index = first; index - first < LONGEST_CHAIN && !(other & 1); index++) {
        if (!READ(image, chain + (index - header.first_symbol) * sizeof hash, &other))
            return 0;
        uint64_t address =
            (other | 1) == (hash | 1) ? address_if_named(image, object, index, name) : 0;
        if (address)
            return address;
    }
    return 0;
}

uint64_t process_image_symbol(const struct process_image *image, const char *name)
{
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (uint8_t)*at;
    uint64_t address = 0;
    for (size_t i = 0; i < image->objects.count && !address; i++)
        address = find_in(image, &image->objects.at[i], name, hash);
    return address;
}

static void take_tracer(void *tracer, char *line)
{
    if (starts_with(line, "TracerPid:"))
        *(long *)tracer = strtol(line + strlen("TracerPid:"), NULL, 10);
}

bool fail_tracing(const struct process *process, struct error *error)
{
    long tracer = 0;
    char scope = '0';
    SCOPED_DESCRIPTOR int fd = open(YAMA_SETTING, O_RDONLY | O_CLOEXEC);
    (void)!read(fd, &scope, 1);
    process_visit_lines(process, "status", '\n', take_tracer, &tracer);
    if (tracer)
        return fail(error, "process %d is being traced by process %ld; detach that debugger first",
                    process->pid, tracer);
    if (scope == '3')
        return fail(error,
                    "tracing process %d is not allowed: kernel.yama.ptrace_scope is 3, which lasts "
                    "until a reboot. A program under holdfast record needs no tracing",
                    process->pid);
    if (scope != '0' && geteuid())
        return fail(error,
                    "tracing process %d is not allowed: kernel.yama.ptrace_scope is %c. Run "
                    "holdfast with sudo or CAP_SYS_PTRACE, or set that to 0 with sysctl",
                    process->pid, scope);
    return fail(
        error,
        "tracing process %d is not allowed. Holdfast needs CAP_SYS_PTRACE (in a container, "
        "--cap-add SYS_PTRACE), and no seccomp filter or security module that forbids ptrace",
        process->pid);
}
