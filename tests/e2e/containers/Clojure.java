import clojure.lang.*;
import java.util.*;

public class Clojure {
    static IPersistentCollection fill(IPersistentCollection items, int count) {
        for (int i = 0; i < count; i++)
            items = items instanceof Map ? ((Associative) items).assoc(Cases.word(i), Cases.word(i + 1)) : items.cons(Cases.word(i));
        return items;
    }

    public static void main(String[] args) throws Exception {
        Class.forName("clojure.lang.RT");
        for (int size : new int[] {0, 1, 8, 32, 33, 1056, 1100}) {
            Cases.ordered("vector " + size, fill(PersistentVector.EMPTY, size));
            Cases.ordered("list " + size, fill(PersistentList.EMPTY, size));
            Cases.ordered("map " + size, fill(PersistentArrayMap.EMPTY, size));
            Cases.ordered("set " + size, fill(PersistentHashSet.EMPTY, size));
            Cases.ordered("sorted map " + size, fill(PersistentTreeMap.EMPTY, size));
            Cases.ordered("sorted set " + size, fill(PersistentTreeSet.EMPTY, size));
        }
        IPersistentMap odd = ((IPersistentMap) fill(PersistentHashMap.EMPTY, 50)).assoc(null, "of null").assoc("null", null);
        for (int i = 0; i < 9; i++) odd = odd.assoc(new Cases.Clash(), i);
        Cases.ordered("null and collisions", odd.without(Cases.word(3)));
        Cases.ordered("subvec", RT.subvec((IPersistentVector) fill(PersistentVector.EMPTY, 100), 30, 70));
        PersistentQueue queue = (PersistentQueue) fill(PersistentQueue.EMPTY, 100);
        Cases.ordered("queue", queue);
        for (int i = 0; i < 40; i++) queue = queue.pop();
        Cases.ordered("used queue", fill(queue, 5));
        Cases.dump(args[0]);
    }
}
