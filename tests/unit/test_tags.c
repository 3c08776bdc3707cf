/* Tag tables against plain arrays, while objects move and die, and under threads. */
#include "toy_heap.h"

#include <pthread.h>
#include <stdatomic.h>

#define PLACES 300
#define TAG_VALUES 40
#define THREADS 4
#define ROUNDS 300

struct client {
    hf_tags *table;
    hf_tag tags[PLACES];
    int deaths_due[TAG_VALUES];
};

struct world {
    struct toy toy;
    struct client clients[2];
    uint32_t moves_to[PLACES]; /* NONE for death */
    uint64_t seed;
};

static void note_death(void *context, hf_tag tag)
{
    struct client *client = context;
    assert_true(client->deaths_due[tag]-- > 0);
    assert_int_equal(hf_tag_set(client->table, toy_id(0), 1), HF_BUSY);
}

static hf_id forward(void *context, hf_id old)
{
    uint32_t place = ((struct world *)context)->moves_to[toy_object(old)];
    return place == NONE ? 0 : toy_id(place);
}

/* Survivors take each other's places. */
static hf_status collect(void *context)
{
    struct world *world = context;
    for (uint32_t place = 0; place < PLACES; place++) {
        uint32_t other = random_below(&world->seed, place + 1);
        world->moves_to[place] = world->moves_to[other];
        world->moves_to[other] = place;
    }
    for (int deaths = 0; deaths < 20; deaths++)
        world->moves_to[random_below(&world->seed, PLACES)] = NONE;
    for (struct client *client = world->clients; client < world->clients + 2; client++) {
        hf_tag after[PLACES] = {0};
        for (uint32_t place = 0; place < PLACES; place++)
            if (world->moves_to[place] != NONE)
                after[world->moves_to[place]] = client->tags[place];
            else if (client->tags[place])
                client->deaths_due[client->tags[place]]++;
        memcpy(client->tags, after, sizeof after);
    }
    return hf_heap_moved(world->toy.heap, forward, world);
}

static void free_one(struct world *world, uint32_t place)
{
    for (struct client *client = world->clients; client < world->clients + 2; client++) {
        client->deaths_due[client->tags[place]] += client->tags[place] != 0;
        client->tags[place] = 0;
    }
    assert_int_equal(hf_heap_freed(world->toy.heap, toy_id(place)), HF_OK);
}

static void check_client(const struct client *client, hf_tag first_wanted)
{
    hf_tag wanted[] = {first_wanted, 1, first_wanted};
    struct hf_tagged *found = NULL;
    size_t found_count = 0;
    hf_tag found_tags[PLACES] = {0};
    assert_int_equal(hf_tags_find(client->table, wanted, 3, &found, &found_count), HF_OK);
    for (size_t i = 0; i < found_count; i++)
        found_tags[toy_object(found[i].object)] += found[i].tag;
    free(found);
    for (uint32_t place = 0; place < PLACES; place++) {
        hf_tag tag = client->tags[place];
        assert_int_equal(tag_of(client->table, toy_id(place)), tag);
        assert_int_equal(found_tags[place], tag == first_wanted || tag == 1 ? tag : 0);
    }
    for (int tag = 0; tag < TAG_VALUES; tag++)
        assert_int_equal(client->deaths_due[tag], 0);
}

static void live_a_life(enum toy_style style)
{
    struct world world = {.toy.count = PLACES, .seed = style};
    struct hf_binding binding = toy_binding(&world.toy, style);
    binding.collect = collect;
    assert_int_equal(hf_heap_create(&binding, &world, &world.toy.heap), HF_OK);
    for (struct client *client = world.clients; client < world.clients + 2; client++) {
        struct hf_tags_options options = {sizeof options, note_death, client};
        assert_int_equal(hf_tags_create(world.toy.heap, &options, &client->table), HF_OK);
    }
    for (int step = 0; step < 20000; step++) {
        struct client *client = &world.clients[random_below(&world.seed, 2)];
        uint32_t place = random_below(&world.seed, PLACES);
        client->tags[place] = step % 3 ? random_below(&world.seed, TAG_VALUES) : 0;
        assert_int_equal(hf_tag_set(client->table, toy_id(place), client->tags[place]), HF_OK);
        if (style != TOY_NUMBERED && step % 7 == 0)
            free_one(&world, random_below(&world.seed, PLACES));
        if (style != TOY_NUMBERED && step % 170 == 0)
            assert_int_equal(hf_collect(world.toy.heap), HF_OK);
        if (step % 50 == 0)
            check_client(client, 1 + random_below(&world.seed, TAG_VALUES - 1));
    }
    struct hf_tagged *found = NULL;
    assert_int_equal(
        hf_tags_find(world.clients[0].table, (hf_tag[]){1, 0}, 2, &found, &(size_t){0}),
        HF_BAD_ARGUMENT);
    toy_free(&world.toy);
}

TEST(tags_follow_moves_and_each_death_is_reported_once)
{
    live_a_life(TOY_LIVE);
}

TEST(tags_of_numbered_objects_are_set_removed_and_found)
{
    live_a_life(TOY_NUMBERED);
}

struct crowd {
    struct toy toy;
    atomic_uint next_thread;
    atomic_int failures;
};

static hf_action add_one(void *context, const struct hf_visit *visit)
{
    (void)context;
    ++*visit->tag;
    return HF_CONTINUE;
}

/* Adds to the tags of all objects, and meanwhile uses ids and a table that are its own. */
static void *jostle(void *context)
{
    struct crowd *crowd = context;
    hf_heap *heap = crowd->toy.heap;
    hf_tags *shared = crowd->toy.tags;
    hf_id own = toy_id(PLACES + crowd->next_thread++);
    struct hf_walk walk = {sizeof walk, shared, .on_object = add_one};
    for (hf_tag round = 1; round <= ROUNDS; round++) {
        hf_tags *table = NULL;
        hf_tag before = 0;
        hf_tag after = 0;
        crowd->failures += hf_tags_create(heap, NULL, &table) || hf_tag_set(shared, own, round) ||
                           hf_iterate(heap, &walk) || hf_tag_get(shared, own, &before) ||
                           hf_heap_freed(heap, own) || hf_tag_get(shared, own, &after) ||
                           hf_tags_destroy(table) || before != round || after != 0;
    }
    return NULL;
}

TEST(threads_share_a_table_and_lose_no_change)
{
    struct crowd crowd = {0};
    pthread_t threads[THREADS];
    toy_make(&crowd.toy, TOY_LISTED, PLACES, &(uint64_t){3});
    for (int i = 0; i < THREADS; i++)
        assert_ok(pthread_create(&threads[i], NULL, jostle, &crowd) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(crowd.failures, 0);
    for (uint32_t object = 0; object < PLACES; object++)
        assert_int_equal(tag_of(crowd.toy.tags, toy_id(object)), THREADS * ROUNDS);
    toy_free(&crowd.toy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tags_follow_moves_and_each_death_is_reported_once),
        cmocka_unit_test(tags_of_numbered_objects_are_set_removed_and_found),
        cmocka_unit_test(threads_share_a_table_and_lose_no_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
