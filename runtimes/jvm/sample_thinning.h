/* What a sample of an allocation stands for, and which samples to follow.
 *
 * Generational ZGC's young collections keep whatever a weak reference points to. Every large array
 * is sampled, so following them all would fill the heap. There, a site that has many bytes followed
 * already has only one sample in N followed, which then counts N times. */
#pragma once

#include "jvm/jvm.h"

/* The size, divided by the chance that an object of that size is sampled. */
uint64_t bytes_per_sample(uint64_t size, uint64_t interval);

void thinning_start(void);

/* How many times the sample counts; 0 if it is not to be followed. */
uint64_t thinning_admit(hf_stack stack, uint64_t size);

/* An admitted sample is no longer followed. */
void thinning_forget(hf_stack stack, uint64_t size);
