import com.google.common.cache.*;
import com.google.common.collect.*;
import java.util.*;
import java.util.concurrent.TimeUnit;

public class Guava {
    static void cache(String name, CacheBuilder<Object, Object> builder) {
        Cache<String, String> cache = builder.build();
        Cases.fill(cache.asMap(), 300).remove(Cases.word(7));
        Cases.add(name, Cases.Told.IN_ANY_ORDER, cache, cache.asMap().entrySet());
        Cases.unordered(name + " as a map", cache.asMap());
        Cases.unordered(name + " keys", cache.asMap().keySet());
    }

    static Multimap<String, String> fill(Multimap<String, String> multimap) {
        for (int i = 0; i < 100; i++) multimap.put(Cases.word(i % 7), Cases.word(i));
        return multimap;
    }

    static void multimap(String name, Multimap<String, String> multimap) {
        Cases.add(name, Cases.Told.IN_ANY_ORDER, multimap, multimap.entries());
    }

    static Table<String, String, String> fill(Table<String, String, String> table, int columns) {
        for (int i = 0; i < 30; i++) table.put(Cases.word(i % 7), Cases.word(i % columns), Cases.word(i));
        return table;
    }

    static void table(String name, Table<String, String, String> table) {
        List<String> cells = new ArrayList<>();
        table.cellSet().forEach(cell -> cells.add(cell.getRowKey() + "," + cell.getColumnKey() + "=" + cell.getValue()));
        Cases.add(name, Cases.Told.IN_ANY_ORDER, table, cells);
    }

    public static void main(String[] args) throws Exception {
        cache("cache", CacheBuilder.newBuilder());
        cache("bounded cache", CacheBuilder.newBuilder().maximumSize(100).expireAfterWrite(1, TimeUnit.DAYS));
        cache("weak cache", CacheBuilder.newBuilder().weakKeys().weakValues());
        cache("weighed cache", CacheBuilder.newBuilder().softValues().maximumWeight(9999).weigher((k, v) -> 2));
        LoadingCache<String, String> loading = CacheBuilder.newBuilder().build(CacheLoader.from(key -> "loaded"));
        loading.getAll(Cases.words(9));
        Cases.add("loading cache", Cases.Told.IN_ANY_ORDER, loading, loading.asMap().entrySet());
        Cases.unordered("weak keys", Cases.fill(new MapMaker().weakKeys().<String, String>makeMap(), 300));
        Cases.unordered("weak values", Cases.fill(new MapMaker().weakValues().<String, String>makeMap(), 300));

        for (int size : new int[] {0, 1, 50}) {
            Map<String, String> map = Cases.fill(new LinkedHashMap<>(), size);
            Cases.ordered("list " + size, ImmutableList.copyOf(Cases.words(size)));
            Cases.ordered("set " + size, ImmutableSet.copyOf(Cases.words(size)));
            Cases.ordered("sorted set " + size, ImmutableSortedSet.copyOf(Cases.words(size)));
            Cases.ordered("map " + size, ImmutableMap.copyOf(map));
            Cases.ordered("map keys " + size, ImmutableMap.copyOf(map).keySet());
            Cases.ordered("map values " + size, ImmutableMap.copyOf(map).values());
            Cases.ordered("sorted map " + size, ImmutableSortedMap.copyOf(map));
            Cases.ordered("bimap " + size, ImmutableBiMap.copyOf(map));
            Cases.ordered("inverse " + size, ImmutableBiMap.copyOf(map).inverse());
        }
        Cases.ordered("sublist", ImmutableList.copyOf(Cases.words(50)).subList(5, 30));
        Cases.ordered("set as a list", ImmutableSet.copyOf(Cases.words(50)).asList());
        Cases.ordered("head map", ImmutableSortedMap.copyOf(Cases.fill(new HashMap<String, String>(), 50)).headMap(Cases.word(3)));
        Cases.ordered("reverse", ImmutableList.copyOf(Cases.words(50)).reverse());
        Cases.ordered("descending", ImmutableSortedSet.copyOf(Cases.words(50)).descendingSet());
        Cases.ordered("enum set", Sets.immutableEnumSet(TimeUnit.DAYS, TimeUnit.HOURS));
        Cases.ordered("evicting", Cases.fill(EvictingQueue.<String>create(9), 50));
        Cases.unordered("HashBiMap", Cases.fill(HashBiMap.<String, String>create(), 50));
        Cases.unordered("HashBiMap inverse", Cases.fill(HashBiMap.<String, String>create(), 50).inverse());
        Map<Object, Object> flooded = new HashMap<>();
        for (int i = 0; i < 99; i++) flooded.put(new Cases.Clash(), i);
        Cases.ordered("flooded map", ImmutableMap.copyOf(flooded));
        Cases.ordered("flooded set", ImmutableSet.copyOf(flooded.keySet()));

        multimap("ArrayListMultimap", fill(ArrayListMultimap.create()));
        multimap("HashMultimap", fill(HashMultimap.create()));
        multimap("LinkedHashMultimap", fill(LinkedHashMultimap.create()));
        multimap("LinkedListMultimap", fill(LinkedListMultimap.create()));
        multimap("TreeMultimap", fill(TreeMultimap.create()));
        multimap("ImmutableListMultimap", ImmutableListMultimap.copyOf(fill(HashMultimap.create())));
        multimap("ImmutableSetMultimap", ImmutableSetMultimap.copyOf(fill(HashMultimap.create())));
        multimap("wrapped multimap", Multimaps.synchronizedMultimap(Multimaps.unmodifiableMultimap(fill(HashMultimap.create()))));
        Cases.ordered("one key's values", fill(ArrayListMultimap.create()).get(Cases.word(3)));

        table("HashBasedTable", fill(HashBasedTable.create(), 5));
        table("TreeBasedTable", fill(TreeBasedTable.create(), 5));
        table("dense", ImmutableTable.copyOf(fill(HashBasedTable.create(), 5)));
        table("sparse", ImmutableTable.copyOf(fill(HashBasedTable.create(), 29)));
        table("one cell", ImmutableTable.of("row", "column", "value"));
        table("ArrayTable", fill(ArrayTable.create(Cases.words(7), Cases.words(5)), 5));
        Cases.dump(args[0]);
    }
}
