#include "web/http_library.h"

#include <dlfcn.h>

struct http_library http;

bool http_load(struct error *error)
{
    void *library = dlopen("libmicrohttpd.so.12", RTLD_NOW);
#define FIND(name) &&(http.name = dlsym(library, "MHD_" #name))
    return (library HTTP_FUNCTIONS(FIND)) ||
           fail(error, "serve needs libmicrohttpd: %s", dlerror());
}
