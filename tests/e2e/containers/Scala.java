import java.util.*;
import scala.Tuple2;

/** Calls by reflection, since the methods' types differ between the versions. */
public class Scala {
    static Object module(String name) throws Exception {
        return Class.forName("scala." + name + "$").getField("MODULE$").get(null);
    }

    /** Null if this version lacks the collection. */
    static Object empty(String name) throws Exception {
        try {
            Object companion = module("collection." + name);
            /* Up to 2.12, the empty stack is one that all share. */
            if (name.endsWith("Stack")) return Cases.call(Cases.call(companion, "newBuilder"), "result");
            return name.contains("Tree") ? Cases.call(companion, "empty", module("math.Ordering$String")) : Cases.call(companion, "empty");
        } catch (ClassNotFoundException absent) {
            return null;
        }
    }

    static Object with(Object items, String name, Object key, Object value) throws Exception {
        Object element = name.endsWith("Map") ? new Tuple2<>(key, value) : key;
        if (!name.startsWith("immutable")) return Cases.call(items, name.endsWith("Stack") ? "push" : "$plus$eq", element);
        if (name.endsWith("Map") || name.endsWith("Set")) return Cases.call(items, "$plus", element);
        if (name.endsWith("List")) return Cases.call(items, "$colon$colon", element);
        return Cases.call(items, "enqueue", element);
    }

    static Object make(String name, int count) throws Exception {
        Object items = empty(name);
        for (int i = 0; items != null && i < count; i++) {
            Object key = name.endsWith("LongMap") ? (Object) (i - 3L) : name.endsWith("IntMap") ? (Object) (i - 3) : Cases.word(i);
            items = with(items, name, key, Cases.word(i + 1));
        }
        return items;
    }

    static Object vector(int count) throws Exception {
        Object builder = Cases.call(module("collection.immutable.Vector"), "newBuilder");
        for (int i = 0; i < count; i++) Cases.call(builder, "$plus$eq", Cases.word(i));
        return Cases.call(builder, "result");
    }

    static void add(String name, Cases.Told told, Object items) throws Exception {
        if (items == null) return;
        List<Object> entries = new ArrayList<>();
        for (scala.collection.Iterator<?> each = (scala.collection.Iterator<?>) Cases.call(items, "iterator"); each.hasNext(); ) {
            Object entry = each.next();
            entries.add(entry instanceof Tuple2 ? ((Tuple2<?, ?>) entry)._1() + "=" + ((Tuple2<?, ?>) entry)._2() : entry);
        }
        Cases.add(name, told, items, entries);
    }

    public static void main(String[] args) throws Exception {
        for (int size : new int[] {0, 1, 4, 200}) {
            for (String name : ("immutable.List immutable.Queue immutable.Map immutable.Set immutable.HashMap immutable.HashSet "
                    + "immutable.TreeMap immutable.TreeSet immutable.IntMap immutable.LongMap mutable.ArrayBuffer mutable.ListBuffer "
                    + "mutable.Queue mutable.Stack mutable.ArrayDeque mutable.LinkedHashMap mutable.LinkedHashSet mutable.TreeMap "
                    + "mutable.AnyRefMap mutable.LongMap").split(" "))
                add(name + " " + size, Cases.Told.IN_ORDER, make(name, size));
            for (String name : "immutable.ListMap immutable.ListSet mutable.HashMap mutable.HashSet mutable.ListMap mutable.WeakHashMap concurrent.TrieMap".split(" "))
                add(name + " " + size, Cases.Told.IN_ANY_ORDER, make(name, size));
        }
        for (String name : "immutable.HashMap immutable.HashSet mutable.HashSet mutable.AnyRefMap concurrent.TrieMap".split(" ")) {
            Object items = make(name, 50);
            for (int i = 0; i < 9; i++) items = with(items, name, new Cases.Clash(), "clash");
            add(name + " with collisions", Cases.Told.IN_ANY_ORDER, name.contains("Trie") ? items : with(items, name, null, "of null"));
        }
        for (int size : new int[] {0, 5, 33, 1100}) add("vector " + size, Cases.Told.IN_ORDER, vector(size));
        Object edited = Cases.call(vector(3000), "drop", 70);
        for (int index : new int[] {2000, 40}) {
            Object updated = Cases.call(edited, "updated", index, "edited");
            edited = updated != null ? updated : Cases.call(edited, "updateAt", index, "edited");
        }
        add("edited vector", Cases.Told.IN_ORDER, edited);
        add("used queue", Cases.Told.IN_ORDER, with(Cases.call(make("immutable.Queue", 50), "tail"), "immutable.Queue", "last", null));
        Cases.dump(args[0]);
    }
}
