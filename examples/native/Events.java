/** Sends events through events.c, which never lets go of them. */
public class Events {
    static final class Event {
        final byte[] payload = new byte[10_000];
    }

    static native void send(Event event);

    public static void main(String[] args) {
        System.loadLibrary("events");
        for (int i = 0; i < 500; i++) send(new Event());
    }
}
