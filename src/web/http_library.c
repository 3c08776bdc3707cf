#include "web/http_library.h"

#include "base/os.h"

#include <dlfcn.h>

struct http_library http;

bool http_load(struct error *error)
{
    void *library = dlopen(OS_LIBRARY("microhttpd", "12"), RTLD_NOW);
#define FIND(name) &&(http.name = dlsym(library, "MHD_" #name))
    return (library HTTP_FUNCTIONS(FIND)) ||
           fail(error, "serve needs libmicrohttpd: %s", dlerror());
}
