/* The native and JavaScript frames of a call to Node-API. */
#pragma once

#include "node/ledger/runtime.h"

#include <holdfast/probe.h>

/* `caller` is the hook's return address. This overwrites the env's last status. */
hf_stack intern_caller(hf_recording *recording, napi_env env, const void *caller, bool is_full);

/* Of the value's constructor; 0 if it is no object. */
hf_name intern_class_of(hf_recording *recording, napi_env env, napi_value value);
