#include "live/python_binding.h"

#include "base/descriptor.h"
#include "heap/cache.h"
#include "live/bindings.h"
#include "python/protocol.h"

#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define OLDEST_MINOR 11
#define NEWEST_MINOR 14
#define BINDING_VARIABLE "HOLDFAST_PYTHON_BINDING"
#define BUILDER PYTHON_FOLDER "/build-binding"
#define SOURCE PYTHON_FOLDER "/source.tar"

/* From a prefix to its interpreter, as in lib/x86_64-linux-gnu/libpython3.11.so. */
#define DEEPEST_IN_PREFIX 3

uint32_t python_version(const struct process_image *image)
{
    uint32_t version = 0;
    process_image_read(image, process_image_symbol(image, "Py_Version"), &version, sizeof version);
    return version;
}

static unsigned minor_of(uint32_t version)
{
    return version >> 16 & 0xff;
}

bool check_python(const struct process *process, const struct process_image *image,
                  struct error *error)
{
    uint32_t version = python_version(image);
    if (version >> 24 != 3 || minor_of(version) < OLDEST_MINOR || minor_of(version) > NEWEST_MINOR)
        return fail(error,
                    "process %d (%.200s) is not a dynamically linked CPython 3.%d to 3.%d, which "
                    "are the Pythons that Holdfast can read",
                    process->pid, process->executable, OLDEST_MINOR, NEWEST_MINOR);
    return !process_image_symbol(image, "_Py_MergeZeroLocalRefcount") ||
           fail(error, "process %d is a Python without the GIL, which Holdfast cannot read",
                process->pid);
}

static int open_installed(const struct process *process, uint32_t version)
{
    char pattern[64];
    snprintf(pattern, sizeof pattern, PYTHON_FOLDER "/packages/holdfast/_binding.cpython-3%u-*.so",
             minor_of(version));
    return binding_open(pattern, process);
}

struct header_search {
    const struct process *process;
    unsigned minor;
    char folder[PATH_MAX]; /* as the process sees it; empty until it is found */
};

static void look_near(struct header_search *search, const char *interpreter)
{
    char prefix[PATH_MAX], header[PATH_MAX];
    folder_of(interpreter, prefix);
    for (int depth = 1; depth < DEEPEST_IN_PREFIX && !*search->folder; depth++) {
        folder_of(prefix, prefix);
        snprintf(header, sizeof header, "%.4000s/include/python3.%u/Python.h", prefix,
                 search->minor);
        SCOPED_DESCRIPTOR int fd = process_open_path(search->process, header, O_PATH);
        if (fd >= 0)
            folder_of(header, search->folder);
    }
}

/* A virtual environment may have a copy of the interpreter, but not of the standard library. */
static void look_near_mapping(void *search, const char *path, const char *permissions)
{
    char folder[PATH_MAX];
    folder_of(path, folder);
    if (permissions[2] == 'x' && starts_with(file_name_of(path), "libpython3"))
        look_near(search, path);
    else if (permissions[2] == 'x' && ends_with(folder, "/lib-dynload"))
        look_near(search, folder);
}

static bool run_builder(const char *builder, const char *headers, const char *output)
{
    const char *words[] = {"nice", builder, headers, output, NULL};
    posix_spawn_file_actions_t silence;
    posix_spawn_file_actions_init(&silence);
    posix_spawn_file_actions_addopen(&silence, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&silence, STDOUT_FILENO, STDERR_FILENO);
    pid_t child = 0;
    int status = -1;
    if (posix_spawnp(&child, words[0], &silence, NULL, (char **)words, environ) == 0)
        while (waitpid(child, &status, 0) < 0 && errno == EINTR)
            continue;
    posix_spawn_file_actions_destroy(&silence);
    return status == 0;
}

/* Its name changes with the sources and with Python's release. */
static bool name_in_cache(uint32_t version, char path[PATH_MAX], struct error *error)
{
    struct cache cache;
    struct stat source;
    if (!binding_locate(SOURCE, path) || stat(path, &source) != 0 || !cache_locate(&cache, error) ||
        !*cache.folder || !private_folder_create(cache.folder, error))
        return false;
    uint64_t key = hash_number(hash_number((uint64_t)source.st_mtime) ^ (uint64_t)source.st_size);
    snprintf(path, PATH_MAX, "%s/binding-%08" PRIx32 "-%016" PRIx64 ".so", cache.folder, version,
             key);
    return true;
}

/* Headers can have a compiler put any file of ours into the binding, which the process then gets.
 * So those of another user or of a container are compiled only when the user asks. */
static bool find_or_build(const struct process *process, uint32_t version,
                          struct progress *progress, char path[PATH_MAX], struct error *error)
{
    struct header_search search = {process, minor_of(version), ""};
    char builder[PATH_MAX] = BUILDER, root[32] = "";
    binding_locate(BUILDER, builder);
    look_near(&search, process->executable);
    process_visit_mapped_files(process, look_near_mapping, &search);
    if (!*search.folder)
        return fail(
            error,
            "Holdfast has no binding for Python 3.%u, and process %d has no headers to build "
            "one from. Install that version's, such as python3.%u-dev, and run: sudo %.500s "
            "python3.%u",
            search.minor, process->pid, search.minor, builder, search.minor);
    if (!process_shares(process, search.folder))
        snprintf(root, sizeof root, "/proc/%d/root", process->pid);
    if (!*root && process->user == geteuid() && name_in_cache(version, path, error)) {
        progress_begin(progress, "building the binding for this Python, once", 0);
        if (access(path, R_OK) == 0 || run_builder(builder, search.folder, path))
            return true;
    }
    return fail(
        error,
        "Holdfast has no binding for Python 3.%u. To build one from that process's headers, "
        "install a C compiler and run: sudo %.400s %s%.400s",
        search.minor, builder, root, search.folder);
}

bool python_binding_open(const struct process *process, const struct process_image *image,
                         struct progress *progress, int *fd, struct error *error)
{
    char path[PATH_MAX];
    const char *given = getenv(BINDING_VARIABLE);
    bool is_given = given && *given;
    snprintf(path, sizeof path, "%s", is_given ? given : "the binding for Python");
    SCOPED_DESCRIPTOR int file = is_given ? open(path, O_RDONLY | O_CLOEXEC)
                                          : open_installed(process, python_version(image));
    if (!is_given && file < 0 && errno == ENOENT) {
        if (!find_or_build(process, python_version(image), progress, path, error))
            return false;
        file = open(path, O_RDONLY | O_CLOEXEC);
    }
    return (file >= 0 &&
            (*fd = memfd_create("holdfast-binding", MFD_CLOEXEC | MFD_ALLOW_SEALING)) >= 0 &&
            copy_contents(file, *fd) &&
            fcntl(*fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW) == 0) ||
           fail(error, "%s: %s", path, strerror(errno));
}

bool fail_binding_refused(const struct process *process, const char *reason, struct error *error)
{
    char folder[PATH_MAX];
    SCOPED_DESCRIPTOR int fd = process_open_path(process, "/proc/1", O_PATH);
    if (fd < 0 && !process_shares(process, "/proc"))
        return fail(error, "process %d has no /proc, which its copy needs to load the binding",
                    process->pid);
    if (!binding_locate(PYTHON_FOLDER, folder))
        return fail(error, "the copy of process %d could not load the binding: %.500s",
                    process->pid, reason);
    return fail(error,
                "the copy of process %d could not load the binding (%.300s). If it has another C "
                "library, use the portable Holdfast; or copy %.300s to a system like its own, run "
                "build-binding PYTHON FILE there, "
                "and set " BINDING_VARIABLE " to that file",
                process->pid, reason, folder);
}
