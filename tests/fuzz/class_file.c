/* The agent reads class files for the names of variables, and rewrites them for a trace. */
#include "jvm/bytecode/rewrite.h"
#include "targets.h"

static uint32_t choose(void *context, const struct declaration *method)
{
    const struct class_file *file = context;
    has_annotation(file, method, "Ljava/lang/Deprecated;");
    return method->access & ACCESS_NATIVE ? 0 : 2 * TRACE_CALLS - 1;
}

static bool watches(void *context, const struct reference *field, bool is_write)
{
    (void)context;
    return is_write || span_equals(field->name, "count");
}

static const char *enrol(void *context, struct plan *plan)
{
    (void)context;
    plan->number = 70000;
    return NULL;
}

static void conclude(void *context, const struct declaration *method, const char *refusal)
{
    (void)context, (void)method, (void)refusal;
}

static void look_up_names(const struct class_file *file)
{
    struct span code = class_file_code(file, "main", "([Ljava/lang/String;)V");
    class_file_declares_field(file, "count");
    for (uint32_t location = 0; location < code_length(code) && location < 64; location++)
        code_variable(file, code, location, location % 4);
}

void fuzz_class_file(struct input input)
{
    struct class_file file;
    struct class_file again = {0};
    SCOPED_BYTES(out);
    const struct rewriter rewriter = {
        input.size % 2 ? LONGEST_SHORT_JUMP : 0, &file, choose, watches, enrol, conclude};
    if (class_file_open(&file, input.bytes, input.size)) {
        look_up_names(&file);
        if (rewrite_class(&file, &rewriter, &out))
            REQUIRE(class_file_open(&again, out.at, out.size));
    }
    class_file_free(&again);
    class_file_free(&file);
}
