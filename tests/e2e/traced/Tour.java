package subject;

import java.util.ArrayList;
import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.function.Supplier;

/** Each shape of bytecode once or twice, on one thread, with the same events on every run. */
public class Tour {
    static long total = 40;
    static String label;
    boolean flag;
    byte small;
    char letter;
    short middle;
    float ratio;
    double precise;
    long[] numbers;
    Object next;

    interface Shape {
        double area(long scale, int sides, double bias, Object unused);

        default String title() {
            return "shape";
        }
    }

    interface Round extends Shape {
        @Override
        default String title() {
            return "round";
        }
    }

    abstract static class Base implements Shape {
        static int made;
        int size;

        Base(int size) {
            if (size < 0)
                throw new IllegalArgumentException();
            this.size = size;
            made++;
        }

        int packaged() {
            return 1;
        }

        private int secret() {
            return 2;
        }

        int both() {
            return packaged() + secret();
        }
    }

    static class Square extends Base {
        Square() {
            this(total > 0 ? 2 : 3);
        }

        Square(int size) {
            super(checked(size));
        }

        static int checked(int size) {
            return 100 / size;
        }

        public double area(long scale, int sides, double bias, Object unused) {
            return scale * sides * size + bias;
        }

        @Override
        int packaged() {
            return 10;
        }

        int secret() {
            return 20;
        }
    }

    static class Circle extends Base implements Round {
        Circle() {
            super(1);
        }

        public double area(long scale, int sides, double bias, Object unused) {
            return 3.25;
        }
    }

    class Inner {
        long outerTotal() {
            return flag ? total : 0;
        }
    }

    static class Broken {
        static int value = Square.checked(0);
    }

    void fields() {
        flag = true;
        small = -3;
        letter = 'é';
        middle += 300;
        ratio = 0.1f;
        precise = ratio * 2.5;
        numbers = new long[] {1, 2};
        numbers[1] += total++;
        next = this;
        next = null;
        label = "tour";
        total += new Inner().outerTotal();
    }

    static int switches(int key, String word) {
        int sum = 0;
        switch (key) {
            case -1: sum++;
            case 0: sum += 2; break;
            case 2: sum += 3; break;
            default: sum--;
        }
        switch (key * 1000) {
            case -1000: return sum;
            case 2000: sum *= 2; break;
            case Integer.MAX_VALUE: return 0;
        }
        switch (word) {
            case "one": return sum + 1;
            default: return sum;
        }
    }

    static int conditions(int a, int b, Object x, Object y) {
        int bits = 0;
        if (a == b) bits |= 1;
        if (a != b) bits |= 2;
        if (a < b) bits |= 4;
        if (a <= b) bits |= 8;
        if (a > b) bits |= 16;
        if (a >= b) bits |= 32;
        if (a == 0 || b != 0) bits |= 64;
        if (a < 0 && b <= 0) bits |= 128;
        if (a > 0 || b >= 0) bits |= 256;
        if (a >= 0 && b > 0) bits |= 512;
        if (x == y) bits |= 1024;
        if (x != y) bits |= 2048;
        if (x == null) bits |= 4096;
        if (y != null) bits |= 8192;
        return bits;
    }

    static int factorial(int n) {
        return n < 2 ? 1 : n * factorial(n - 1);
    }

    static void countDown(int n) {
        while (n-- > 0)
            label = null;
    }

    synchronized float locked(Object lock, boolean fail) {
        synchronized (lock) {
            if (fail)
                throw new IllegalStateException();
            return ratio;
        }
    }

    static void dive(int depth) {
        try {
            if (depth == 0)
                throw new UnsupportedOperationException();
            dive(depth - 1);
        } finally {
            while (depth++ < 1)
                total++;
        }
    }

    static int fail(int how, Tour none) throws Exception {
        switch (how) {
            case 0: return none.middle;
            case 1: return new int[1][how].length + new int[0][how].length;
            case 2: return Integer.parseInt("x");
            case 3: return new Square(0).size;
            case 4: return new Square(-1).size;
            case 5: dive(2); return 0;
            case 6: return (int) new Tour().locked(Tour.class, true);
            case 7: return ((String) (Object) how).length();
            case 8: return Class.forName("subject.Tour$Broken").hashCode();
            default: none.fields(); return 0;
        }
    }

    static void exceptions() {
        for (int how = 0; how < 10; how++) {
            try {
                total += fail(how, null);
            } catch (ArithmeticException | NullPointerException e) {
                total += e.getMessage() == null ? 0 : e.getMessage().length();
            } catch (Exception | Error e) {
                total--;
            }
        }
    }

    static void calls() {
        Base[] shapes = {new Square(), new Circle(), new Square(total > 1 ? 4 : 5)};
        for (Base base : shapes) {
            Shape shape = base;
            total += shape.area(1L << 33, 4, 0.5, base) + shape.title().length() + base.both();
        }
        int step = Base.made + Square.made;
        IntUnaryOperator add = n -> n + step;
        Supplier<List<String>> lists = ArrayList::new;
        List<String> list = lists.get();
        list.add("x");
        total += add.applyAsInt(list.size());
    }

    static char run() {
        Tour tour = new Tour();
        tour.fields();
        for (int key = -2; key < 4; key++)
            total += switches(key, key % 2 == 0 ? "one" : "two");
        for (int a = -1; a < 2; a++)
            total += conditions(a, 0, null, a < 0 ? null : tour) + conditions(0, a, tour, tour);
        total += factorial(4) + (long) tour.locked(tour, false);
        countDown(2);
        calls();
        exceptions();
        return tour.letter;
    }

    public static void main(String[] arguments) {
        run();
        System.out.println(total);
    }
}
