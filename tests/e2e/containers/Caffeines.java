import com.github.benmanes.caffeine.cache.*;
import java.util.concurrent.TimeUnit;

/** Each combination of features has generated classes of its own. */
public class Caffeines {
    public static void main(String[] args) throws Exception {
        for (int features = 0; features < 24; features++) {
            Caffeine<Object, Object> builder = Caffeine.newBuilder().executor(Runnable::run);
            if (features % 2 == 1) builder.weakKeys();
            if (features / 2 % 2 == 1) builder.maximumSize(100);
            if (features / 4 % 2 == 1) builder.expireAfterWrite(1, TimeUnit.DAYS);
            if (features / 8 == 1) builder.weakValues();
            if (features / 8 == 2) builder.softValues();
            Cache<String, String> cache = features % 3 == 0 ? builder.build() : builder.build((String key) -> key);
            Cases.fill(cache.asMap(), 150).remove(Cases.word(7));
            cache.cleanUp();
            Cases.add("cache " + features, Cases.Told.IN_ANY_ORDER, cache, cache.asMap().entrySet());
            if (features < 4) {
                Cases.unordered("map " + features, cache.asMap());
                Cases.unordered("keys " + features, cache.asMap().keySet());
                Cases.unordered("values " + features, cache.asMap().values());
            }
        }
        Cases.dump(args[0]);
    }
}
