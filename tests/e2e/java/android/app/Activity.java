package android.app;

/** Stands in for Android's class, of which Holdfast reads this one field. */
public class Activity {
    private boolean mDestroyed;

    public void finish() {
        mDestroyed = true;
    }
}
