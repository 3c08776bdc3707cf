import java.util.ArrayList;
import java.util.List;

/** Leaks, says ok, and waits for its input to end. */
public class Shop {
    static final class Order {
        final byte[] note = new byte[1000];
    }

    static final List<Order> ORDERS = new ArrayList<>();

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < 5000; i++) {
            ORDERS.add(new Order());
        }
        System.out.println("ok");
        System.in.readAllBytes();
    }
}
