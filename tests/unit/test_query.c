/* What a front end other than the command line relies on: cancelling, and many queries in turn. */
#include "support.h"

#include "snapshot/opened_input.h"
#include "sql/query.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char TWO_NODES[] =
    "{\"snapshot\":{\"meta\":{"
    "\"node_fields\":[\"type\",\"name\",\"id\",\"self_size\",\"edge_count\"],"
    "\"node_types\":[[\"synthetic\",\"object\"]],"
    "\"edge_fields\":[\"type\",\"name_or_index\",\"to_node\"],\"edge_types\":[[\"property\"]]},"
    "\"node_count\":2,\"edge_count\":1},"
    "\"nodes\":[0,0,1,0,1,1,1,3,24,0],\"edges\":[0,1,5],\"strings\":[\"\",\"Item\"]}";

static void open_two_nodes(struct opened_input *input, struct work *work)
{
    char path[] = "/tmp/holdfast-query-XXXXXX";
    int fd = mkstemp(path);
    assert_ok(fd >= 0 && write_fully(fd, TWO_NODES, strlen(TWO_NODES), 0));
    close(fd);
    bool opened = input_open(input, path, HOLDS_HEAP, &(struct open_options){0}, work, &problem);
    unlink(path);
    assert_ok(opened);
}

static void *cancel_soon(void *flag)
{
    usleep(20000);
    atomic_store((atomic_bool *)flag, true);
    return NULL;
}

TEST(another_thread_cancels_an_endless_query_and_the_snapshot_lives_on)
{
    SCOPED(input_close) struct opened_input input = {0};
    SCOPED(query_close) struct query query = {0};
    struct work work = {.threads = 1};
    atomic_bool cancelled = false;
    bool has_row = false;
    open_two_nodes(&input, &work);

    assert_ok(query_open(&query, &input.snapshot,
                         "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
                         "SELECT count(*) FROM n",
                         &work, &cancelled, &problem));
    pthread_t thread;
    assert_ok(pthread_create(&thread, NULL, cancel_soon, &cancelled) == 0);
    bool stepped = query_next(&query, &has_row, &problem);
    pthread_join(thread, NULL);
    assert_false(stepped);
    assert_string_equal(problem.message, "the query was cancelled");
    query_close(&query);

    struct sql_value value;
    assert_ok(query_open(&query, &input.snapshot, "SELECT sum(shallow) FROM objects", &work, NULL,
                         &problem) &&
              query_next(&query, &has_row, &problem) && has_row &&
              query_value(&query, 0, &value, &problem));
    assert_int_equal(value.integer, 24);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_thread_cancels_an_endless_query_and_the_snapshot_lives_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
