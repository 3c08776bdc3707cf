#include "live/node/listeners.h"

#include "base/descriptor.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <netinet/tcp.h>
#include <string.h>

/* A line of net/tcp or net/tcp6. An address is printed as words in the machine's byte order. */
static void take_socket(void *context, char *line)
{
    struct listeners *all = context;
    struct listener listener = {0};
    char digits[33];
    unsigned state = 0;
    uint32_t words[4] = {0};
    if (sscanf(line, "%*u: %32[0-9A-F]:%" SCNx16 " %*s %x %*s %*s %*s %*s %*s %" SCNu64, digits,
               &listener.port, &state, &listener.inode) != 4 ||
        state != TCP_LISTEN)
        return;
    if (sscanf(digits, "%8x%8x%8x%8x", words, words + 1, words + 2, words + 3) == 1) {
        listener.address.four = (struct sockaddr_in){
            AF_INET, htons(listener.port), {words[0] ? words[0] : htonl(INADDR_LOOPBACK)}, {0}};
    } else {
        struct sockaddr_in6 *six = &listener.address.six;
        *six = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(listener.port)};
        memcpy(&six->sin6_addr, words, sizeof words);
        if (IN6_IS_ADDR_UNSPECIFIED(&six->sin6_addr))
            six->sin6_addr = in6addr_loopback;
    }
    (void)array_push(&all->list, &(struct error){0}, listener);
}

static void close_folder(DIR **folder)
{
    if (*folder)
        closedir(*folder);
}

bool listeners_read(struct listeners *listeners, const struct process *process, struct error *error)
{
    SCOPED(listeners_free) struct listeners all = {0};
    process_visit_lines(process, "net/tcp", '\n', take_socket, &all);
    process_visit_lines(process, "net/tcp6", '\n', take_socket, &all);
    SCOPED(close_folder)
    DIR *files = fdopendir(openat(process->handle, "fd", O_RDONLY | O_CLOEXEC));
    if (!files)
        return fail(error, "process %d has ended", process->pid);
    listeners->list.count = 0;
    for (const struct dirent *entry; (entry = readdir(files));) {
        char target[64] = "";
        struct listener own = {0};
        if (readlinkat(dirfd(files), entry->d_name, target, sizeof target - 1) < 0 ||
            sscanf(target, "socket:[%" SCNu64 "]", &own.inode) != 1)
            continue;
        for (size_t i = 0; i < all.list.count; i++)
            if (all.list.at[i].inode == own.inode &&
                !array_push(&listeners->list, error, all.list.at[i]))
                return false;
    }
    return true;
}

void listeners_free(struct listeners *listeners)
{
    array_free(&listeners->list);
}

bool listeners_have(const struct listeners *listeners, const struct listener *listener)
{
    for (size_t i = 0; i < listeners->list.count; i++)
        if (listeners->list.at[i].inode == listener->inode)
            return true;
    return false;
}
