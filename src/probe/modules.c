#include "probe/modules.h"

#include "probe/definitions.h"

#include <link.h>
#include <stdlib.h>
#include <unistd.h>

#define LONGEST_BUILD_ID 64
#define NOTE_OWNER "GNU"

pthread_mutex_t modules_lock = PTHREAD_MUTEX_INITIALIZER;

static struct iovec build_id_among(const uint8_t *notes, size_t size, size_t alignment)
{
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
        ElfW(Nhdr) note;
        memcpy(&note, notes + at, sizeof note);
        size_t owner = at + sizeof note;
        size_t contents = round_up(owner + note.n_namesz, alignment);
        if (contents + note.n_descsz > size)
            break;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof NOTE_OWNER &&
            memcmp(notes + owner, NOTE_OWNER, sizeof NOTE_OWNER) == 0)
            return (struct iovec){(void *)(notes + contents), MIN(note.n_descsz, LONGEST_BUILD_ID)};
        at = round_up(contents + note.n_descsz, alignment);
    }
    return (struct iovec){0};
}

static bool is_loaded(const struct dl_phdr_info *module, const ElfW(Phdr) * part)
{
    for (const ElfW(Phdr) *segment = module->dlpi_phdr;
         segment < module->dlpi_phdr + module->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD && segment->p_vaddr <= part->p_vaddr &&
            part->p_vaddr + part->p_memsz <= segment->p_vaddr + segment->p_filesz)
            return true;
    return false;
}

/* The loader gives the program no name, and a library the one that it was opened by. */
static const char *path_of(const struct dl_phdr_info *module)
{
    static char path[PATH_MAX]; /* under the modules' lock */
    const char *name =
        module->dlpi_name && *module->dlpi_name ? module->dlpi_name : "/proc/self/exe";
    if (name == module->dlpi_name && (*name == '/' || !strchr(name, '/')))
        return name;
    return realpath(name, path) ? path : module->dlpi_name;
}

static void define_module(hf_recording *recording, const struct dl_phdr_info *module)
{
    uint64_t low = UINT64_MAX;
    uint64_t high = 0;
    struct iovec build_id = {0};
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD) {
            low = MIN(low, segment->p_vaddr);
            high = MAX(high, segment->p_vaddr + segment->p_memsz);
        } else if (segment->p_type == PT_NOTE && !build_id.iov_len && is_loaded(module, segment)) {
            build_id = build_id_among((const uint8_t *)(module->dlpi_addr + segment->p_vaddr),
                                      segment->p_memsz, segment->p_align == 8 ? 8 : 4);
        }
    }
    if (low >= high)
        return;
    struct iovec path = part_of_name(path_of(module));
    const uint64_t place[] = {module->dlpi_addr + low, high - low, module->dlpi_addr};
    uint8_t head[(COUNT_OF(place) + 2) * HFR_LONGEST_NUMBER + LONGEST_BUILD_ID];
    uint8_t *end = put_string(put_numbers(head, place, COUNT_OF(place)), build_id);
    struct iovec parts[] = {part_between(head, put_number(end, path.iov_len)), path};
    struct intern_key key = intern_key_of(HFR_MODULE, parts, COUNT_OF(parts));
    uint32_t number = 0;
    if (definitions_intern_admitted(recording, &key, &number) != HF_OK)
        recorder_count_loss(recording, LOST_DEFINITION);
}

struct module_scan {
    hf_recording *recording;
    uint64_t loads;
};

static int visit_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct module_scan *scan = context;
    scan->loads = module->dlpi_adds + 1; /* so that it is never 0 */
    if (scan->loads == scan->recording->modules_seen)
        return 1;
    define_module(scan->recording, module);
    return 0;
}

/* The caller may hold the loader's lock, for which the holder of ours may be waiting. So it does
 * not wait: the other thread is about to define the same modules. */
void modules_define_new(hf_recording *recording)
{
    if (pthread_mutex_trylock(&modules_lock) != 0)
        return;
    struct module_scan scan = {recording, 0};
    dl_iterate_phdr(visit_module, &scan);
    recording->modules_seen = scan.loads;
    pthread_mutex_unlock(&modules_lock);
}
