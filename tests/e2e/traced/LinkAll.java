/** Has the JVM load and verify the classes that are named, and runs none. */
public class LinkAll {
    public static void main(String[] names) throws Exception {
        for (String name : names) {
            boolean isOfTools = name.startsWith("com.sun.tools.") || name.startsWith("com.sun.source.")
                || name.startsWith("sun.tools.") || name.startsWith("jdk.internal.shellsupport.");
            Class.forName(name, false, isOfTools ? LinkAll.class.getClassLoader() : null)
                .getConstructors();
        }
        System.out.println(names.length);
    }
}
