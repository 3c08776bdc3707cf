/* Whose code is it? Each class and each place in the code is the runtime's, a library's or the
 * application's. An interpreter begins by telling only the runtime's from the rest, by name.
 * `interpreter_find_owners` has the language weigh what the heap shows, and then applies --app. */
#pragma once

#include "languages/holder.h"

/* Sets aside what was found, if these globs or the last ones name anything. They must outlive the
 * interpreter's use of them. */
void interpreter_choose_application(struct interpreter *interpreter, const struct app_globs *globs);

/* Adds a list with commas in it to a `struct app_globs`. False if it is full or the list empty. */
bool parse_app_globs(const char *text, void *globs);

/* Whether --app names this class, module or file. A word with no wildcard also names what lies
 * within it, so `com.acme` names `com.acme.shop.Cart`, and `src` names `/srv/src/cart.js`. */
bool app_names(const struct interpreter *interpreter, const char *name);

/* Whose something is once --app is given. */
static inline enum owner overruled(enum owner guess, bool is_named)
{
    return is_named ? OWNER_APPLICATION : MIN(guess, OWNER_LIBRARY);
}

/* For a language whose classes do not tell whose a variable is: gives each anchor, and the links
 * after it, to the application if --app names its module, class or file, and else to a library.
 * One whose module and file the dump does not tell keeps the guess. */
void apply_app_to_holder(struct interpreter *interpreter, struct holder *holder);

/* Some of the application's classes, which have a namespace in common. */
struct app_namespace {
    const char *name; /* a class's, whose first `length` bytes they share */
    size_t length;
    uint32_t classes;
};

typedef ARRAY(struct app_namespace) app_namespaces;

/* Those with most classes first. None if the language has no `namespace_length`. */
bool list_app_namespaces(const struct interpreter *interpreter, app_namespaces *list,
                         struct error *error);
