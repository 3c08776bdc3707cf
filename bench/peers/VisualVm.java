import java.io.File;
import org.graalvm.visualvm.lib.jfluid.heap.Heap;
import org.graalvm.visualvm.lib.jfluid.heap.HeapFactory;
import org.graalvm.visualvm.lib.jfluid.heap.Instance;
import org.graalvm.visualvm.lib.jfluid.heap.JavaClass;

/**
 * Prints what VisualVM's heap library makes of a dump, for the benchmarks and as a test oracle.
 *
 * <pre>
 * class NAME INSTANCES
 * object ID RETAINED CLASS     for the objects that retain the most
 * </pre>
 */
public class VisualVm {
    public static void main(String[] args) throws Exception {
        Heap heap = HeapFactory.createHeap(new File(args[0]));
        for (Object each : heap.getAllClasses()) {
            JavaClass type = (JavaClass) each;
            System.out.println("class " + type.getName() + " " + type.getInstancesCount());
        }
        for (Object each : heap.getBiggestObjectsByRetainedSize(40)) {
            Instance object = (Instance) each;
            System.out.printf("object 0x%x %d %s%n", object.getInstanceId(),
                    object.getRetainedSize(), object.getJavaClass().getName());
        }
    }
}
