#include "views/summary/application.h"

#include "base/quantity.h"
#include "languages/owners.h"

#define MOST_LISTED 50
#define MOST_PRINTED 4

bool add_application(struct answer *answer)
{
    struct interpreter *interpreter = &answer->snapshot->interpreter;
    const struct heap *heap = &answer->snapshot->heap;
    SCOPED_ARRAY app_namespaces namespaces = {0};
    if (!interpreter_find_owners(interpreter, answer->error) ||
        !list_app_namespaces(interpreter, &namespaces, answer->error))
        return false;
    const char *basis = interpreter->app.count ? "--app" : interpreter->owners_basis;
    if (!basis)
        return true;
    uint32_t main = interpreter->main_class;
    json_t *application = json_pack("{ss ss*}", "basis", basis, "main_class",
                                    main == NONE ? NULL : heap_type_name(heap, main));
    if (!answer_set(answer, answer->result, "application", application))
        return false;
    if (!interpreter->language->namespace_length)
        return true;
    json_t *packages = answer_new_list(answer, application, "packages");
    size_t listed = MIN(namespaces.count, MOST_LISTED);
    for (size_t i = 0; packages && i < listed; i++) {
        const struct app_namespace *each = &namespaces.at[i];
        if (!answer_add_row(answer, packages,
                            json_pack("{ss% sI}", "name", each->name,
                                      each->length - (each->length > 0), "classes",
                                      (json_int_t)each->classes)))
            return false;
    }
    return packages && answer_omit(answer, application, "packages", namespaces.count - listed);
}

void describe_application(const json_t *result, struct text *text)
{
    const json_t *application = json_object_get(result, "application");
    const json_t *packages = json_object_get(application, "packages");
    size_t count = json_array_size(packages);
    if (!application)
        return;
    const char *basis = string_at(application, "basis");
    if (!count) {
        text_add(text, !packages       ? "what --app names"
                       : *basis == '-' ? "none: --app names no class in this dump"
                                       : "none was found; --app names it");
        return;
    }
    for (size_t i = 0; i < MIN(count, MOST_PRINTED); i++) {
        const json_t *package = json_array_get(packages, i);
        const char *name = string_at(package, "name");
        uint64_t classes = number_at(package, "classes");
        text_printf(text, "%s%s (%s class%s)", i ? ", " : "", *name ? name : "the default package",
                    readable_count(classes).text, classes == 1 ? "" : "es");
    }
    if (count > MOST_PRINTED)
        text_printf(
            text, " and %s more",
            readable_count(count - MOST_PRINTED + omitted_from(application, "packages")).text);
    text_printf(text, ", going by %s", basis);
    if (json_object_get(application, "main_class"))
        text_printf(text, " %s", string_at(application, "main_class"));
}
