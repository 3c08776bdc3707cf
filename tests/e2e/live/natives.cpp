#include <jni.h>

namespace shop
{
struct Cache {
    jobject last;
    void put(JNIEnv *jni, jobject object)
    {
        last = jni->NewGlobalRef(object);
    }
};
} // namespace shop

extern "C" JNIEXPORT void JNICALL Java_Natives_keepInCpp(JNIEnv *jni, jclass, jobject object)
{
    static shop::Cache cache;
    cache.put(jni, object);
}
