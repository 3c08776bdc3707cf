import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Takes orders until it runs out of memory. Two collections keep every one of them. */
public class Checkout {
    public static void main(String[] args) {
        for (long id = 1; ; id++) {
            Order order = new Order("order-" + id);
            Orders.BY_ID.put(order.id, order);
            Audit.HISTORY.add(order);
            if (id % 1000 == 0) Statements.print();
        }
    }
}

class Order {
    final String id;
    final byte[] invoice = new byte[1000];

    Order(String id) {
        this.id = id;
    }
}

class Orders {
    static final Map<String, Order> BY_ID = new HashMap<>();
}

class Audit {
    static final List<Order> HISTORY = new ArrayList<>();
}

/** Keeps nothing, but needs the most memory at once, and so is the first to fail. */
class Statements {
    static int print() {
        byte[] page = new byte[4_000_000];
        return page.length;
    }
}
