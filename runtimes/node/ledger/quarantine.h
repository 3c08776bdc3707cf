/* Remembers the references that were deleted lately, and keeps their addresses from new ones.
 *
 * A reference is a block from malloc, which gives a freed block to the next that asks. A second
 * delete would then look like the new owner's, or corrupt the heap before it could be reported. */
#pragma once

#include "node/ledger/runtime.h"

bool quarantine_has(napi_ref reference);

/* Deletes it by calling `delete_reference`. */
napi_status quarantine_delete(napi_env env, napi_ref reference,
                              napi_status (*delete_reference)(napi_env, napi_ref));

/* For each new reference, which may have an address that could not be kept. */
void quarantine_forget(napi_ref reference);
