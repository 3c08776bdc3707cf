/* The dumps that `leaks PID` leaves in the cache. */
#include "support.h"

#include "heap/cache.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define HOUR 3600L

static char folder[64];

static int use_new_cache(__attribute__((unused)) void **state)
{
    strcpy(folder, P_tmpdir "/kept-XXXXXX");
    return !mkdtemp(folder) || setenv("HOLDFAST_CACHE", folder, true) ||
           setenv("HOLDFAST_CACHE_LIMIT", "2500", true);
}

static int remove_cache(__attribute__((unused)) void **state)
{
    remove_tree(AT_FDCWD, folder);
    return 0;
}

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static size_t entries_in_cache(void)
{
    char pattern[PATH_MAX];
    glob_t found = {0};
    snprintf(pattern, sizeof pattern, "%s/*", folder);
    size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static void take(struct kept_dump *dump, off_t size)
{
    assert_ok(kept_dump_open(dump, "42.hprof", true, &problem));
    int fd = creat(dump->path, 0600);
    assert_ok(fd >= 0 && ftruncate(fd, size) == 0 && close(fd) == 0);
    dump->keep = true;
}

static void take_and_close(struct kept_dump *dump, off_t size)
{
    take(dump, size);
    kept_dump_close(dump);
}

static void make_older(const struct kept_dump *dump, time_t seconds)
{
    char own[PATH_MAX];
    const struct timespec then[] = {{time(NULL) - seconds, 0}, {time(NULL) - seconds, 0}};
    folder_of(dump->path, own);
    assert_ok(utimensat(AT_FDCWD, own, then, 0) == 0);
}

TEST(each_dump_has_a_private_place_and_stays_only_if_asked)
{
    struct kept_dump first;
    struct kept_dump second;
    struct stat status;
    take(&first, 10);
    take(&second, 10);
    assert_string_not_equal(first.path, second.path);
    assert_ok(fstat(first.folder.fd, &status) == 0 && (status.st_mode & 0777) == 0700);
    second.keep = false;
    kept_dump_close(&first);
    kept_dump_close(&second);
    assert_true(exists(first.path));
    assert_int_equal(entries_in_cache(), 1);
}

TEST(dumps_count_toward_the_limit_but_one_in_use_is_not_removed)
{
    struct kept_dump open;
    struct kept_dump old;
    struct kept_dump newest;
    take(&open, 1000);
    make_older(&open, 48 * HOUR);
    take_and_close(&old, 1000);
    assert_true(exists(old.path));
    take_and_close(&newest, 1000);
    assert_true(exists(open.path) && !exists(old.path) && exists(newest.path));
    kept_dump_close(&open);

    take(&old, 2501);
    assert_false(kept_dump_fits(&old));
    kept_dump_close(&old);
    assert_true(!exists(old.path) && exists(newest.path));
}

TEST(a_dump_expires_after_a_day)
{
    struct kept_dump dumps[3];
    take_and_close(&dumps[0], 10);
    take_and_close(&dumps[1], 10);
    make_older(&dumps[0], 25 * HOUR);
    make_older(&dumps[1], 23 * HOUR);
    take_and_close(&dumps[2], 10);
    assert_true(!exists(dumps[0].path) && exists(dumps[1].path));
}

static void take_and_be_killed(bool with_remover)
{
    pid_t child = fork();
    if (!child) {
        struct kept_dump dump;
        take(&dump, 10);
        if (with_remover)
            kill(dump.folder.remover, SIGKILL);
        raise(SIGKILL);
    }
    int status = 0;
    assert_ok(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGKILL);
}

TEST(a_killed_run_leaves_nothing)
{
    take_and_be_killed(false);
    for (int tries = 0; entries_in_cache() && tries < 3000; tries++)
        usleep(10000);
    assert_int_equal(entries_in_cache(), 0);

    take_and_be_killed(true);
    assert_int_equal(entries_in_cache(), 1);
    struct kept_dump next;
    take_and_close(&next, 10);
    assert_true(exists(next.path) && entries_in_cache() == 1);
}

int main(void)
{
#define IN_NEW_CACHE(test) cmocka_unit_test_setup_teardown(test, use_new_cache, remove_cache)
    const struct CMUnitTest tests[] = {
        IN_NEW_CACHE(each_dump_has_a_private_place_and_stays_only_if_asked),
        IN_NEW_CACHE(dumps_count_toward_the_limit_but_one_in_use_is_not_removed),
        IN_NEW_CACHE(a_dump_expires_after_a_day),
        IN_NEW_CACHE(a_killed_run_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
