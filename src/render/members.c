#include "render/members.h"

const char *string_at(const json_t *object, const char *key)
{
    const char *string = json_string_value(json_object_get(object, key));
    return string ? string : "";
}

uint64_t number_at(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

int64_t change_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

double real_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

struct omission_key omission_key(const char *list)
{
    struct omission_key key;
    snprintf(key.text, sizeof key.text, "omitted%s%s", list ? "_" : "", list ? list : "");
    return key;
}

uint64_t omitted_from(const json_t *holder, const char *list)
{
    return number_at(json_object_get(holder, omission_key(list).text), "rows");
}
