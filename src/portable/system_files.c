/* A static glibc still reads the system's locales, and loads its libraries. Those may be missing,
 * or be of another glibc, which crashes. So the linker sends the calls that would do so here
 * (cmake/portable.cmake). Text is always UTF-8, as it is in the usual build. */
#include "base/archive_library.h"
#include "base/common.h"
#include "web/http_library.h"

#include <errno.h>
#include <iconv.h>
#include <langinfo.h>
#include <locale.h>
#include <string.h>
#include <uniwidth.h>
#include <wchar.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*): the linker chooses the names

#define ARCHIVE_ROW(name) {"archive_" #name, (void *)archive_##name},
#define HTTP_ROW(name) {"MHD_" #name, (void *)MHD_##name},

/* What the usual build loads when it is first needed. */
static const struct {
    const char *name;
    void *address;
} LINKED[] = {ARCHIVE_FUNCTIONS(ARCHIVE_ROW) HTTP_FUNCTIONS(HTTP_ROW)};

/* libdw asks for debuginfod's library, and does without. */
void *__wrap_dlopen(const char *file, int flags)
{
    (void)flags;
    return strstr(file, "libarchive") || strstr(file, "libmicrohttpd") ? (void *)LINKED : NULL;
}

void *__wrap_dlsym(void *library, const char *name)
{
    for (size_t i = 0; library == LINKED && i < COUNT_OF(LINKED); i++)
        if (strcmp(LINKED[i].name, name) == 0)
            return LINKED[i].address;
    return NULL;
}

char *__wrap_setlocale(int category, const char *name)
{
    (void)category, (void)name;
    return NULL;
}

locale_t __wrap_newlocale(int categories, const char *name, locale_t base)
{
    (void)categories, (void)name, (void)base;
    errno = ENOENT;
    return (locale_t)0;
}

char *__real_nl_langinfo(nl_item item);

char *__wrap_nl_langinfo(nl_item item)
{
    return item == CODESET ? "UTF-8" : __real_nl_langinfo(item);
}

/* libarchive converts between the encodings of Unicode by itself. */
iconv_t __wrap_iconv_open(const char *to, const char *from)
{
    (void)to, (void)from;
    errno = EINVAL;
    return (iconv_t)-1;
}

int __wrap_wcwidth(wchar_t character)
{
    return uc_width((ucs4_t)character, "UTF-8");
}

// NOLINTEND(bugprone-reserved-identifier,cert-dcl*)

/* Debian's libmicrohttpd always sets up GnuTLS, which cannot be linked statically. The explorer
 * speaks only plain HTTP, so nothing else of GnuTLS is ever called. */
int gnutls_global_init(void)
{
    return 0;
}

void gnutls_global_deinit(void)
{
}
