/* The public functions that intern: each checks its arguments and lays out its definition. */
#include "probe/definitions.h"

_Static_assert(sizeof(void *) == sizeof(uint64_t) && sizeof(struct hf_site) == 16,
               "a stack's frames are stored as they are");

/* The number is 0 unless a call succeeds. */
static bool can_answer(const hf_recording *recording, uint32_t *number)
{
    if (number)
        *number = 0;
    return recording && number;
}

static hf_status intern_parts(hf_recording *recording, enum hfr_definition_kind kind,
                              const struct iovec *parts, size_t count, uint32_t *number)
{
    struct intern_key key = intern_key_of(kind, parts, count);
    return definitions_intern(recording, &key, number);
}

hf_status hf_intern_name(hf_recording *recording, const char *text, hf_name *name)
{
    if (!can_answer(recording, name))
        return HF_BAD_ARGUMENT;
    struct iovec bytes = part_of_name(text);
    return bytes.iov_len ? intern_parts(recording, HFR_NAME, &bytes, 1, name) : HF_OK;
}

/* A body of numbers, with the first failure to intern a name among them. */
struct body {
    hf_recording *recording;
    hf_status status;
    uint8_t bytes[(2 + 2 * HF_MOST_COLUMNS) * HFR_LONGEST_NUMBER];
    size_t size;
};

static void add_number(struct body *body, uint64_t number)
{
    body->size = (size_t)(put_number(body->bytes + body->size, number) - body->bytes);
}

static void add_name(struct body *body, const char *text)
{
    hf_name name = 0;
    if (body->status == HF_OK)
        body->status = hf_intern_name(body->recording, text, &name);
    add_number(body, name);
}

static hf_status intern_body(struct body *body, enum hfr_definition_kind kind, uint32_t *number)
{
    struct iovec part = {body->bytes, body->size};
    return body->status == HF_OK ? intern_parts(body->recording, kind, &part, 1, number)
                                 : body->status;
}

hf_status hf_intern_method(hf_recording *recording, const char *class_name, const char *name,
                           const char *file, hf_method *method)
{
    if (!can_answer(recording, method))
        return HF_BAD_ARGUMENT;
    struct body body = {.recording = recording};
    add_name(&body, class_name);
    add_name(&body, name);
    add_name(&body, file);
    return intern_body(&body, HFR_METHOD, method);
}

hf_status hf_intern_stack(hf_recording *recording, void *const *addresses, size_t address_count,
                          const struct hf_site *sites, size_t site_count, hf_stack *stack)
{
    if (!can_answer(recording, stack) || (address_count && !addresses) || (site_count && !sites))
        return HF_BAD_ARGUMENT;
    const uint64_t numbers[] = {(address_count > HF_MOST_ADDRESSES ? HFR_ADDRESSES_CUT : 0U) |
                                    (site_count > HF_MOST_SITES ? HFR_SITES_CUT : 0U),
                                MIN(address_count, HF_MOST_ADDRESSES),
                                MIN(site_count, HF_MOST_SITES)};
    uint8_t head[COUNT_OF(numbers) * HFR_LONGEST_NUMBER];
    struct iovec parts[] = {part_between(head, put_numbers(head, numbers, COUNT_OF(numbers))),
                            {(void *)addresses, numbers[1] * sizeof *addresses},
                            {(void *)sites, numbers[2] * sizeof *sites}};
    return intern_parts(recording, HFR_STACK, parts, COUNT_OF(parts), stack);
}

hf_status hf_intern_event(hf_recording *recording, const char *name,
                          const struct hf_column *columns, size_t column_count, hf_event *event)
{
    if (!can_answer(recording, event) || !name || !*name || column_count > HF_MOST_COLUMNS ||
        (column_count && !columns))
        return HF_BAD_ARGUMENT;
    for (size_t i = 0; i < column_count; i++)
        if (!columns[i].name || !*columns[i].name || (unsigned)columns[i].meaning > HF_AS_STACK)
            return HF_BAD_ARGUMENT;
    struct body body = {.recording = recording};
    add_name(&body, name);
    add_number(&body, column_count);
    for (size_t i = 0; i < column_count; i++) {
        add_name(&body, columns[i].name);
        add_number(&body, columns[i].meaning);
    }
    hf_status status = intern_body(&body, HFR_EVENT_KIND, event);
    if (status == HF_OK)
        recording->columns_plus_one[*event - HFR_FIRST_DEFINED_EVENT] = (uint8_t)(column_count + 1);
    return status;
}
