/* Keeps a query from doing anything but read the heap.
 *
 * SQLite may still sort in temporary files. It creates them for the user alone, and unlinks them
 * before it writes to them. */
#include "sql/database.h"

#include "base/common.h"

#include <string.h>
#include <strings.h>

static int authorize(void *context, int action, const char *first, const char *second,
                     const char *schema, const char *trigger)
{
    (void)context, (void)schema, (void)trigger;
    switch (action) {
    case SQLITE_SELECT:
    case SQLITE_READ:
    case SQLITE_RECURSIVE:
        return SQLITE_OK;
    case SQLITE_FUNCTION:
        /* These two deal in code and addresses. */
        return strcasecmp(second, "load_extension") == 0 ||
                       strcasecmp(second, "fts3_tokenizer") == 0
                   ? SQLITE_DENY
                   : SQLITE_OK;
    case SQLITE_PRAGMA:
        /* Many take effect as they are compiled, so they cannot be left to a later check. */
        return strcasecmp(first, "table_info") == 0 ? SQLITE_OK : SQLITE_DENY;
    case SQLITE_UPDATE:
        /* Asked when a table such as json_each declares its columns, which writes nothing. */
        return strcmp(first, "sqlite_master") == 0 ? SQLITE_OK : SQLITE_DENY;
    default:
        return SQLITE_DENY;
    }
}

int make_read_only(sqlite3 *connection)
{
    static const int SWITCHES[][2] = {
        {SQLITE_DBCONFIG_DEFENSIVE, 1},
        {SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0},
        {SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0},
    };
    const char *kept_modules[] = {"holdfast", "json_each", "json_tree", NULL};
    sqlite3_limit(connection, SQLITE_LIMIT_ATTACHED, 0);
    int status = sqlite3_drop_modules(connection, kept_modules);
    for (size_t i = 0; i < COUNT_OF(SWITCHES) && status == SQLITE_OK; i++)
        status = sqlite3_db_config(connection, SWITCHES[i][0], SWITCHES[i][1], (int *)NULL);
    if (status == SQLITE_OK)
        status = sqlite3_exec(connection, "PRAGMA query_only = ON", NULL, NULL, NULL);
    return status == SQLITE_OK ? sqlite3_set_authorizer(connection, authorize, NULL) : status;
}
