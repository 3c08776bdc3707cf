import it.unimi.dsi.fastutil.doubles.*;
import it.unimi.dsi.fastutil.ints.*;
import it.unimi.dsi.fastutil.longs.*;
import it.unimi.dsi.fastutil.objects.*;
import java.util.*;

public class Fastutil {
    /** With the key 0, which has a slot of its own. */
    static <M extends Int2ObjectMap<String>> M fill(M map) {
        for (int i = 0; i < 100; i++) map.put(i * 37 % 100 - 20, Cases.word(i));
        for (int i = 1; i < 50; i += 9) map.remove(i);
        return map;
    }

    static <C extends LongCollection> C fill(C numbers) {
        for (long i = 0; i < 100; i++) numbers.add((i * 37 % 100 - 20) << 33);
        numbers.rem(1L << 33);
        return numbers;
    }

    static IntArrayList roomy = new IntArrayList(10_000);
    static Long2IntOpenHashMap roomyMap = new Long2IntOpenHashMap(10_000);

    public static void main(String[] args) throws Exception {
        Cases.ordered("open map", fill(new Int2ObjectOpenHashMap<>()));
        Cases.ordered("open map keys", fill(new Int2ObjectOpenHashMap<>()).keySet());
        Cases.ordered("open map values", fill(new Int2ObjectOpenHashMap<>()).values());
        Cases.ordered("linked map", fill(new Int2ObjectLinkedOpenHashMap<>()));
        Cases.ordered("linked map values", fill(new Int2ObjectLinkedOpenHashMap<>()).values());
        Cases.ordered("array map", fill(new Int2ObjectArrayMap<>()));
        Cases.ordered("AVL map", fill(new Int2ObjectAVLTreeMap<>()));
        Cases.ordered("red-black map", fill(new Int2ObjectRBTreeMap<>()));
        Cases.ordered("wrapped map", Int2ObjectMaps.synchronize(Int2ObjectMaps.unmodifiable(fill(new Int2ObjectOpenHashMap<>()))));
        Cases.add("range", Cases.Told.NOTHING, fill(new Int2ObjectRBTreeMap<>()).headMap(3));
        Cases.ordered("objects", Cases.fill(new Object2ObjectOpenHashMap<String, String>(), 50));
        Cases.ordered("references", Cases.fill(new ReferenceOpenHashSet<String>(), 50));
        Object2DoubleMap<String> weights = new Object2DoubleOpenHashMap<>();
        weights.put(null, 0.5);
        weights.put("one", -1.25);
        Cases.ordered("null key", weights);
        Cases.ordered("open set", fill(new LongOpenHashSet()));
        Cases.ordered("linked set", fill(new LongLinkedOpenHashSet()));
        Cases.ordered("array set", fill(new LongArraySet()));
        Cases.ordered("tree set", fill(new LongAVLTreeSet()));
        Cases.ordered("list", fill(new LongArrayList()));
        Cases.ordered("sublist", fill(new LongArrayList()).subList(10, 30));
        Cases.ordered("big list", fill(new LongBigArrayBigList()));
        Cases.ordered("wrapped list", LongLists.unmodifiable(fill(new LongArrayList())));
        Cases.ordered("immutable list", new DoubleImmutableList(new double[] {0.5, 1.5}));
        Cases.ordered("object list", Cases.fill(new ObjectArrayList<String>(), 50));
        IntArrayFIFOQueue queue = new IntArrayFIFOQueue(8);
        for (int i = 0; i < 12; i++) {
            queue.enqueue(i);
            if (i > 5) queue.dequeueInt();
        }
        Cases.add("queue", Cases.Told.IN_ORDER, queue, Arrays.asList(6, 7, 8, 9, 10, 11));
        roomy.add(1);
        roomyMap.put(1, 1);
        Cases.dump(args[0]);
    }
}
