package com.acme;

import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.lang.ref.Reference;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.*;
import javax.management.ObjectName;
import jdk.internal.misc.Unsafe;

/**
 * Clears named fields in the running program, and asks the JVM how much that freed.
 *
 * <p>It knows nothing of any case. It walks the heap from the threads, the round's code and the
 * static fields of each class that it meets, and clears the fields in every object that has them.
 */
final class LetGo {
    private static final Unsafe UNSAFE = Unsafe.getUnsafe();

    private record Slot(Object base, long offset) {}

    private final List<String> names;
    private final Set<String> found = new HashSet<>();
    private final List<Slot> slots = new ArrayList<>();
    private final Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    private final Deque<Object> pending = new ArrayDeque<>();
    private final Map<Class<?>, Field[]> fields = new HashMap<>();

    private LetGo(List<String> names) {
        this.names = names;
    }

    /** Each name is CLASS#FIELD, with the class that declares the field. */
    static long bytesFreed(List<String> names, Object round) throws Exception {
        List<Slot> slots = new LetGo(names).find(round);
        long before = bytesInUse();
        for (Slot slot : slots) UNSAFE.putReferenceVolatile(slot.base, slot.offset, null);
        slots.clear();
        return before - bytesInUse();
    }

    private List<Slot> find(Object round) {
        meet(round);
        for (Class<?> nested : round.getClass().getNestMembers()) meet(nested);
        for (Thread thread : Thread.getAllStackTraces().keySet()) meet(thread);
        for (String name : names) {
            try {
                meet(Class.forName(name.split("#")[0], false, LetGo.class.getClassLoader()));
            } catch (ClassNotFoundException inAnotherLoader) {
                // The walk may still come to it.
            }
        }
        while (!pending.isEmpty()) visit(pending.pop());
        if (!found.containsAll(names)) {
            throw new IllegalArgumentException("of " + names + ", found only " + found);
        }
        return slots;
    }

    private void meet(Object object) {
        if (object != null && object != LetGo.class && seen.add(object)) pending.push(object);
    }

    private void visit(Object object) {
        if (object instanceof Object[] array) {
            for (Object element : array) meet(element);
        } else if (object instanceof Class<?> type) {
            meet(type.getSuperclass());
            for (Field field : referenceFields(type)) {
                if (Modifier.isStatic(field.getModifiers())) {
                    follow(field, UNSAFE.staticFieldBase(field), UNSAFE.staticFieldOffset(field));
                }
            }
        } else {
            meet(object.getClass());
            for (Class<?> type = object.getClass(); type != null; type = type.getSuperclass()) {
                // The collector treats a reference's own fields specially.
                if (type == Reference.class) break;
                for (Field field : referenceFields(type)) {
                    if (!Modifier.isStatic(field.getModifiers())) {
                        follow(field, object, UNSAFE.objectFieldOffset(field));
                    }
                }
            }
        }
    }

    private void follow(Field field, Object base, long offset) {
        meet(UNSAFE.getReference(base, offset));
        for (String name : names) {
            if (name.endsWith(field.getName())
                    && name.equals(field.getDeclaringClass().getName() + "#" + field.getName())) {
                found.add(name);
                slots.add(new Slot(base, offset));
            }
        }
    }

    private Field[] referenceFields(Class<?> type) {
        return fields.computeIfAbsent(type, key -> {
            try {
                return Arrays.stream(type.getDeclaredFields())
                        .filter(field -> !field.getType().isPrimitive())
                        .toArray(Field[]::new);
            } catch (LinkageError optionalLibraryIsMissing) {
                return new Field[0];
            }
        });
    }

    /** Live objects and direct buffers, once cleaners have run and the figure is steady. */
    private static long bytesInUse() throws Exception {
        for (long last = Long.MAX_VALUE; ; ) {
            clearSoftReferences();
            Thread.sleep(200);
            long now = liveBytes() + directBytes();
            if (last - now < 16 << 10) return now;
            last = now;
        }
    }

    /** The JVM must clear them all before it refuses an allocation. */
    private static void clearSoftReferences() {
        try {
            Reference.reachabilityFence(new long[(int) (Runtime.getRuntime().maxMemory() / 8)]);
        } catch (OutOfMemoryError expected) {
            return;
        }
        throw new AssertionError("an array as large as the heap was allocated");
    }

    private static long liveBytes() throws Exception {
        String histogram = (String) ManagementFactory.getPlatformMBeanServer().invoke(
                new ObjectName("com.sun.management:type=DiagnosticCommand"),
                "gcClassHistogram",
                new Object[] {null},
                new String[] {String[].class.getName()});
        String total = histogram.strip();
        return Long.parseLong(total.substring(total.lastIndexOf(' ') + 1));
    }

    private static long directBytes() {
        return ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
                .filter(pool -> pool.getName().equals("direct"))
                .mapToLong(BufferPoolMXBean::getMemoryUsed)
                .sum();
    }
}
