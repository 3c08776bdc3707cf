/* The library's one way in: as it is loaded, it sets the collector's hooks, if the program has any.
 */
#include "common/notes.h"
#include "common/settings.h"
#include "ocaml/scan.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define MOST_DOMAINS 256

typedef void hook(void);

/* In 4 it has only the first argument. */
typedef void roots_hook(void *action, int flags, void *data, void *state);

struct domain {
    struct scanner scanner;
    pid_t process; /* that opened its ring */
    bool is_marked;
};

static struct domain *domains[MOST_DOMAINS];
static struct words words;
static uint32_t collections_kept;
static hf_name minor, slice, compaction;

/* In 4 the count, and the action that a compaction scans roots with. */
static uintptr_t compaction_count;
static void *invert_root;
static void *darken;

static struct {
    hook *minor_begin;
    hook *minor_end;
    hook *slice_begin;
    roots_hook *scan_roots;
} programs_own;

/* NULL if it cannot be recorded. */
static struct domain *domain_of(const uintptr_t *state)
{
    size_t id = runtime.has_domains && state ? (unsigned)state[runtime.layout.domain] : 0;
    if (!state || id >= MOST_DOMAINS)
        return NULL;
    if (!domains[id]) {
        char name[32];
        struct domain *made =
            mmap(NULL, sizeof *made, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (made == MAP_FAILED)
            return NULL;
        snprintf(name, sizeof name, "domain %zu", id);
        made->scanner.words = &words;
        made->scanner.name = noted_name(words.recording, runtime.has_domains ? name : "OCaml");
        domains[id] = made;
    }
    return domains[id];
}

/* Collections of both kinds so far. 5 counts a minor one as it begins, and 4 as it ends. */
static uint64_t collection_count(const uintptr_t *state)
{
    return runtime.has_domains ? __atomic_load_n(runtime.minor_count, __ATOMIC_RELAXED) +
                                     __atomic_load_n(runtime.compaction_count, __ATOMIC_RELAXED)
                               : state[runtime.layout.minor_count] + compaction_count;
}

static bool begin(struct domain *domain, uint64_t number, hf_name kind)
{
    hf_roots **ring = &domain->scanner.ring;
    if (hf_roots_begin(*ring, number, kind, 0) == HF_OK)
        return true;
    if (domain->process == getpid())
        return false;
    domain->process = getpid();
    hf_roots_close(*ring);
    hf_roots_open(words.recording,
                  &(struct hf_roots_options){sizeof(struct hf_roots_options), collections_kept, 0},
                  ring);
    return hf_roots_begin(*ring, number, kind, 0) == HF_OK;
}

static void restore_errno(const int *saved)
{
    errno = *saved;
}

#define KEEPING_ERRNO SCOPED(restore_errno) UNUSED int saved_errno = errno

static void on_minor_begin(void)
{
    KEEPING_ERRNO;
    const uintptr_t *state = runtime_state();
    struct domain *domain = domain_of(state);
    if (domain &&
        (domain->is_marked = begin(domain, collection_count(state) + !runtime.has_domains, minor)))
        scan_for_marking(&domain->scanner, state, __builtin_return_address(0));
    if (programs_own.minor_begin)
        programs_own.minor_begin();
}

static void on_minor_end(void)
{
    KEEPING_ERRNO;
    const uintptr_t *state = runtime_state();
    struct domain *domain = domain_of(state);
    if (domain && domain->is_marked) {
        scan_for_fixing(&domain->scanner, state);
        hf_roots_end(domain->scanner.ring, domain->scanner.unrecorded);
    }
    if (programs_own.minor_end)
        programs_own.minor_end();
}

/* A slice of the major collection comes when the minor heap is half full. A pointer from just
 * before the last collection is then still in the free half, and by the next would be among new
 * blocks. */
static void on_slice_begin(void)
{
    KEEPING_ERRNO;
    const uintptr_t *state = runtime_state();
    struct domain *domain = domain_of(state);
    if (domain && has_invalid_root(&domain->scanner, state) &&
        begin(domain, collection_count(state) + 1, slice)) {
        scan_for_marking(&domain->scanner, state, __builtin_return_address(0));
        hf_roots_end(domain->scanner.ring, domain->scanner.unrecorded);
    }
    if (programs_own.slice_begin)
        programs_own.slice_begin();
}

/* In 5 a compaction follows a minor collection within one pause, and has fixed the stack by now. In
 * 4 the stack holds the compactor's own links, and no hook follows, so only the fact is recorded.
 */
static void on_compaction(void)
{
    KEEPING_ERRNO;
    const uintptr_t *state = runtime_state();
    struct domain *domain = domain_of(state);
    if (domain && begin(domain, collection_count(state) + 1, compaction)) {
        if (runtime.has_domains && domain->is_marked) {
            scan_as_remembered(&domain->scanner, state);
            scan_for_fixing(&domain->scanner, state);
        }
        hf_roots_end(domain->scanner.ring, 0);
    }
    compaction_count++;
}

/* Of 5's actions, only the compactor's has no flags and no data. */
static void on_scan_roots(void *action, int flags, void *data, void *state)
{
    if (runtime.has_domains ? !flags && !data && action != darken : action == invert_root)
        on_compaction();
    if (programs_own.scan_roots)
        programs_own.scan_roots(action, flags, data, state);
}

static void *exchange_hook(const char *name, void *ours)
{
    void **place = runtime_symbol(name);
    return place ? __atomic_exchange_n(place, ours, __ATOMIC_SEQ_CST) : NULL;
}

__attribute__((constructor)) static void start(void)
{
    KEEPING_ERRNO;
    static struct settings settings;
    const char *refusal = runtime_find();
    if ((refusal && !*refusal) || !settings_parse(getenv(SETTINGS_VARIABLE), &settings) ||
        !settings.roots)
        return;
    if (refusal) {
        fprintf(stderr, "holdfast: nothing is recorded in %s: %s\n", program_invocation_name,
                refusal);
        return;
    }
    char name[32];
    hf_recording *recording = NULL;
    snprintf(name, sizeof name, "OCaml %s", runtime.version);
    struct hf_recording_options options = {sizeof options, settings.output, name, "ocaml",
                                           .file_limit = settings.file_limit};
    if (hf_recording_open(&options, &recording) != HF_OK)
        return;
    collections_kept = settings.roots;
    scanner_prepare_words(&words, recording);
    slice = noted_name(recording, "check"); /* first, as it comes before the one with its number */
    minor = noted_name(recording, "minor");
    compaction = noted_name(recording, "compaction");
    invert_root = runtime_symbol("caml_invert_root");
    darken = runtime_symbol("caml_darken");
    programs_own.minor_begin = exchange_hook("caml_minor_gc_begin_hook", on_minor_begin);
    programs_own.minor_end = exchange_hook("caml_minor_gc_end_hook", on_minor_end);
    programs_own.slice_begin = exchange_hook("caml_major_slice_begin_hook", on_slice_begin);
    programs_own.scan_roots = exchange_hook("caml_scan_roots_hook", on_scan_roots);
}

__attribute__((destructor)) static void finish(void)
{
    if (words.recording)
        hf_recording_stop(words.recording);
}
