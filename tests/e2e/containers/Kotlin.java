import java.util.*;
import kotlin.collections.*;
import kotlin.collections.builders.*;

public class Kotlin {
    public static void main(String[] args) throws Exception {
        List<String> deque = Cases.fill(new kotlin.collections.ArrayDeque<String>(16), 14);
        for (int i = 0; i < 9; i++) deque.add(deque.remove(0));
        deque.add(null);
        Cases.ordered("deque", deque);
        Cases.ordered("buildList", Cases.fill(new ListBuilder<String>(), 50));
        Cases.ordered("its sublist", Cases.fill(new ListBuilder<String>(), 50).subList(5, 30).subList(2, 5));
        Cases.ordered("buildSet", Cases.fill(new SetBuilder<String>(), 50));
        Map<String, String> map = Cases.fill(new MapBuilder<String, String>(), 50);
        map.remove(Cases.word(7));
        map.put(null, null);
        Cases.ordered("buildMap", map);
        Cases.ordered("its keys", map.keySet());
        Cases.ordered("its values", map.values());
        Cases.ordered("withDefault", MapsKt.withDefault(map, key -> ""));
        Cases.ordered("asReversed", CollectionsKt.asReversedMutable(Cases.words(9)));
        Cases.ordered("asList", ArraysKt.asList(new int[] {1, -2, 3}));
        Cases.ordered("emptyList", CollectionsKt.emptyList());
        Cases.ordered("emptySet", SetsKt.emptySet());
        Cases.ordered("emptyMap", MapsKt.emptyMap());
        Cases.dump(args[0]);
    }
}
