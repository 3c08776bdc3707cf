/* `record --allocs`: samples what Python's allocator hands out, and through the interposer what
 * malloc does, which includes the raw allocator and NumPy. */
#pragma once

void sampling_start(void);
void sampling_stop(void);

/* Between these the calling thread's mallocs are the binding's own, and are not sampled. */
void sampling_mute(void);
void sampling_unmute(void);

/* The same for Python's allocator too, whose caller has the GIL. */
void sampling_pause(void);
void sampling_resume(void);
