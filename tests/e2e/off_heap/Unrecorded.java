/** Fills memory that no object records, as a native library might, and waits. */
public class Unrecorded {
    public static void main(String[] args) throws Exception {
        java.lang.reflect.Field field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        sun.misc.Unsafe unsafe = (sun.misc.Unsafe) field.get(null);
        long size = Long.parseLong(args[0]);
        unsafe.setMemory(unsafe.allocateMemory(size), size, (byte) 1);
        System.out.println("ok");
        System.in.read();
    }
}
