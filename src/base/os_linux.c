/* base/os.h for Linux. */
#include "base/os.h"

#include "base/descriptor.h"
#include "base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* a kernel before 5.14 refuses it, which costs only speed */
#endif

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 /* likewise, before 6.1 */
#endif

#define TURN_NANOSECONDS 100000

void *os_map(int fd, size_t bytes)
{
    int flags = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED;
    void *mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, fd, 0);
    return mapping == MAP_FAILED ? NULL : mapping;
}

void *os_remap(void *mapping, int fd, size_t old_bytes, size_t bytes)
{
    (void)fd;
    mapping = mremap(mapping, old_bytes, bytes, MREMAP_MAYMOVE);
    return mapping == MAP_FAILED ? NULL : mapping;
}

void os_advise(void *at, size_t bytes, enum os_advice advice)
{
    static const int ADVICE[] = {
        [OS_HUGE_PAGES] = MADV_HUGEPAGE,  [OS_SMALL_PAGES] = MADV_NOHUGEPAGE,
        [OS_MERGE_PAGES] = MADV_COLLAPSE, [OS_POPULATE] = MADV_POPULATE_WRITE,
        [OS_EVICT] = MADV_DONTNEED,       [OS_DISCARD] = MADV_DONTNEED};
    madvise(at, bytes, ADVICE[advice]);
}

struct short_path path_through(int fd, const char *name)
{
    struct short_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d%s%.*s", fd, name ? "/" : "", NAME_MAX,
             name ? name : "");
    return path;
}

int os_create_unnamed(const char *folder)
{
    return open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
}

bool os_give_name(int unnamed_fd, const char *path)
{
    return linkat(AT_FDCWD, path_through(unnamed_fd, NULL).text, AT_FDCWD, path,
                  AT_SYMLINK_FOLLOW) == 0;
}

int os_create_in_memory(void)
{
    return memfd_create("holdfast-scratch", MFD_CLOEXEC);
}

/* Only the files of tmpfs have seals. */
bool os_is_in_memory(int fd)
{
    return fcntl(fd, F_GET_SEALS) >= 0;
}

bool os_allocate(int fd, uint64_t bytes)
{
    errno = posix_fallocate(fd, 0, (off_t)bytes);
    return !errno;
}

void os_begin_writeback(int fd, uint64_t offset, size_t size)
{
    sync_file_range(fd, (off_t)offset, (off_t)size, SYNC_FILE_RANGE_WRITE);
}

bool os_write_directly(int fd, bool directly)
{
    int flags = fcntl(fd, F_GETFL);
    return flags >= 0 && fcntl(fd, F_SETFL, directly ? flags | O_DIRECT : flags & ~O_DIRECT) == 0;
}

uint64_t os_boot_id(void)
{
    char id[64] = "";
    SCOPED_DESCRIPTOR int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    return fd >= 0 && read(fd, id, sizeof id - 1) > 0 ? hash_string(id) : 0;
}

/* Control groups. /proc/self/cgroup has a line for each hierarchy, with its controllers and our
 * group's path in it; /proc/self/mountinfo says which part of that hierarchy is mounted where:
 *
 *     4:cpu,memory:/pod/app
 *     36 25 0:31 /pod /sys/fs/cgroup/cpu,memory rw shared:9 - cgroup cgroup rw,cpu,memory
 *
 * The page cache is not counted as used, since the kernel gives it up first. */
static const struct cgroup_version {
    const char *file_system;
    const char *limits[2];
    const char *uses[2]; /* in memory.stat */
} CGROUP_1 = {"cgroup", {"memory.limit_in_bytes"}, {"total_rss ", "total_shmem "}},
  CGROUP_2 = {"cgroup2", {"memory.max", "memory.high"}, {"anon ", "shmem "}};

struct lines {
    FILE *in;
    char *line;
    size_t capacity;
};

static struct lines lines_open(const char *folder, const char *file)
{
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/%s", folder, file);
    return (struct lines){.in = fopen(path, "re")};
}

static bool lines_next(struct lines *lines)
{
    if (!lines->in || getline(&lines->line, &lines->capacity, lines->in) <= 0)
        return false;
    *strchrnul(lines->line, '\n') = '\0';
    return true;
}

static void lines_close(struct lines *lines)
{
    if (lines->in)
        fclose(lines->in);
    free(lines->line);
}

/* What follows `key` on the first line that begins with it. */
static uint64_t read_number(const char *folder, const char *file, const char *key,
                            uint64_t otherwise)
{
    SCOPED(lines_close) struct lines lines = lines_open(folder, file);
    while (lines_next(&lines))
        if (starts_with(lines.line, key) &&
            sscanf(lines.line + strlen(key), "%" SCNu64, &otherwise) == 1)
            break;
    return otherwise;
}

static uint64_t room_in_group(const struct cgroup_version *version, const char *folder, bool is_own)
{
    uint64_t limit = UINT64_MAX;
    for (size_t i = 0; i < COUNT_OF(version->limits) && version->limits[i]; i++) {
        uint64_t own = read_number(folder, version->limits[i], "", UINT64_MAX);
        limit = MIN(limit, own);
    }
    /* Version 1 also tells the limits of groups that are out of sight, and may exempt children. */
    if (version == &CGROUP_1 && is_own) {
        uint64_t inherited =
            read_number(folder, "memory.stat", "hierarchical_memory_limit ", limit);
        limit = MIN(limit, inherited);
    }
    if (limit >= INT64_MAX / 2 ||
        (version == &CGROUP_1 && !is_own && !read_number(folder, "memory.use_hierarchy", "", 1)))
        return UINT64_MAX;
    for (size_t i = 0; i < COUNT_OF(version->uses); i++) {
        uint64_t used = read_number(folder, "memory.stat", version->uses[i], 0);
        limit -= MIN(limit, used);
    }
    return limit;
}

/* In the group at `path` under a mount, and in each above it. One that is missing has no limit. */
static uint64_t room_in_groups(const struct cgroup_version *version, const char *root,
                               const char *mount, const char *path)
{
    char folder[PATH_MAX];
    uint64_t room = UINT64_MAX;
    size_t top = strlen(root) + strlen(mount);
    snprintf(folder, sizeof folder, "%s%s%s", root, mount, strcmp(path, "/") == 0 ? "" : path);
    char *own = folder + strlen(folder);
    for (char *end = own; end && (size_t)(end - folder) >= top; end = strrchr(folder, '/')) {
        *end = '\0';
        uint64_t here = room_in_group(version, folder, end == own);
        room = MIN(room, here);
    }
    return room;
}

static bool lists_memory(const char *commas)
{
    for (const char *at = commas; (at = strstr(at, "memory")); at++)
        if ((at == commas || at[-1] == ',') && strchr(",", at[strlen("memory")]))
            return true;
    return false;
}

/* mountinfo writes a space, a tab, a newline or a backslash as \ and three octal digits. */
static char *unescape(char *field)
{
    char *to = field;
    for (const char *from = field; *from; to++) {
        bool escaped = *from == '\\' && strspn(from + 1, "01234567") >= 3;
        *to =
            (char)(escaped ? (from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0') : *from);
        from += escaped ? 4 : 1;
    }
    *to = '\0';
    return field;
}

/* Where a group is under a mount of the group `mounted`; NULL if it is not. Both are relative to
 * our namespace, so a mount from outside that is of "/.." or higher. The names on the way down from
 * there are hidden, and only the top can be looked at. */
static const char *path_under(const char *mounted, const char *path)
{
    size_t length = strcmp(mounted, "/") == 0 ? 0 : strlen(mounted);
    if (strncmp(path, mounted, length) == 0 && strchr("/", path[length]))
        return starts_with(path + length, "/../") || strcmp(path + length, "/..") == 0
                   ? NULL
                   : path + length;
    return ends_with(mounted, "/..") ? "" : NULL;
}

static uint64_t room_in_hierarchy(const char *root, const char *controllers, const char *path)
{
    const struct cgroup_version *version = *controllers ? &CGROUP_1 : &CGROUP_2;
    SCOPED(lines_close) struct lines mounts = lines_open(root, "proc/self/mountinfo");
    uint64_t room = UINT64_MAX;
    while (lines_next(&mounts)) {
        char *rest = strstr(mounts.line, " - cgroup");
        char *fields[8] = {0}; /* five before the dash, and three after */
        if (!rest)
            continue;
        char *start = mounts.line;
        rest += strlen(" - ");
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            fields[i] = strsep(i < 5 ? &start : &rest, " ");
        if (!fields[4] || !fields[7] || strcmp(fields[5], version->file_system) != 0 ||
            (version == &CGROUP_1 && !lists_memory(fields[7])))
            continue;
        const char *under = path_under(unescape(fields[3]), path);
        uint64_t here = under ? room_in_groups(version, root, unescape(fields[4]), under) : room;
        room = MIN(room, here);
    }
    /* A sandbox may have no table of mounts. Then it is the usual place, in which a container's own
     * group may be the top. */
    const char *usual = *controllers ? "/sys/fs/cgroup/memory" : "/sys/fs/cgroup";
    return mounts.in ? room : room_in_groups(version, root, usual, path);
}

static uint64_t room_for(const char *root, const char *list_of_groups)
{
    uint64_t kibibytes = read_number(root, "proc/meminfo", "MemAvailable:", UINT64_MAX);
    uint64_t room = kibibytes == UINT64_MAX ? UINT64_MAX : kibibytes * KIB;
    SCOPED(lines_close) struct lines groups = lines_open(root, list_of_groups);
    while (lines_next(&groups)) {
        char *path = groups.line;
        strsep(&path, ":");
        const char *controllers = strsep(&path, ":");
        uint64_t here = path && (!*controllers || lists_memory(controllers))
                            ? room_in_hierarchy(root, controllers, path)
                            : room;
        room = MIN(room, here);
    }
    return room;
}

uint64_t os_free_memory(const char *root)
{
    return room_for(root, "proc/self/cgroup");
}

/* From another container its groups are out of our sight, but it has its own mounted. */
uint64_t os_free_memory_of(int pid)
{
    char groups[32], root[32];
    snprintf(groups, sizeof groups, "proc/%d/cgroup", pid);
    snprintf(root, sizeof root, "/proc/%d/root", pid);
    uint64_t room = room_for("", groups);
    uint64_t first = room_in_groups(&CGROUP_1, root, "/sys/fs/cgroup/memory", "/");
    uint64_t second = room_in_groups(&CGROUP_2, root, "/sys/fs/cgroup", "/");
    return MIN(room, MIN(first, second));
}

/* The file gives pages: all, those that are resident, and of these the shared ones. */
uint64_t os_private_memory(void)
{
    char text[128] = "";
    SCOPED_DESCRIPTOR int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    char *next = fd >= 0 && read(fd, text, sizeof text - 1) > 0 ? strchr(text, ' ') : NULL;
    uint64_t resident = next ? strtoull(next, &next, 10) : 0;
    uint64_t shared = next ? strtoull(next, NULL, 10) : 0;
    return (resident - MIN(shared, resident)) * (uint64_t)sysconf(_SC_PAGESIZE);
}

uint64_t os_peak_memory(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return (uint64_t)usage.ru_maxrss * KIB;
}

unsigned os_core_count(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores) : 1;
}

/* A thread that asks for short turns gets the next one, even when every core is busy. Before
 * Linux 6.12 this does nothing, and a thread that has slept goes first anyway. */
void os_prefer_short_turns(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } wish = {sizeof wish, SCHED_OTHER, .nice = getpriority(PRIO_PROCESS, 0),
              .runtime = TURN_NANOSECONDS};
    syscall(SYS_sched_setattr, 0, &wish, 0);
}

bool os_peer_has_left(int socket)
{
    return poll(&(struct pollfd){socket, POLLRDHUP, 0}, 1, 0) > 0;
}
