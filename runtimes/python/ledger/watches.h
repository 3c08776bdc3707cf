/* The objects whose counts the ledger follows: by a hardware watchpoint if there is one to be had,
 * and otherwise by polling before and after each native call. All of it is under the GIL. */
#pragma once

#include "python/ledger/watchpoint.h"

#include "python/cpython.h"

#define MOST_WATCHES 32

struct watch {
    PyObject *object; /* NULL if this is free. Only a polled watch has a reference. */
    uint64_t serial;
    hf_name class_name;
    Py_ssize_t count; /* as last recorded */
    bool is_polled;
    bool is_instance;
    struct watchpoint watchpoint;

    /* For audit.h. */
    bool is_audited;
    Py_ssize_t unexplained; /* at the last */
    Py_ssize_t native_net;  /* the changes under extensions since the last audit */
    const void *site;       /* an extension's address among those that has seldom been audited */
};

extern struct watch watches[MOST_WATCHES];

void watches_prepare(void);

/* The native frames of a change, innermost first. */
struct change_place {
    void *addresses[48];
    size_t count;
    hf_stack stack; /* 0 until it is interned */
};

/* `birth` is where an instance has just been made, or else NULL. Returns its serial number, or 0 if
 * there is no room. */
uint64_t watch_begin(PyObject *object, struct change_place *birth);

/* NULL if it has ended. */
struct watch *watch_numbered(uint64_t serial);
struct watch *watch_of(const PyObject *object);

/* With a last audit. */
void watch_end(struct watch *watch);
void watches_end_all(void);

void watches_expect_instances(void);
bool watches_have_room_for_instance(void);

/* Says that there was none. In time, instances that have settled down give up their places. */
void watches_miss_instance(void);

/* In a forked child, which the parent's watches do not reach. */
void watches_forget(void);

/* Polls and audits, from inside a call. */
void watches_settle(void);

/* Has what is due done before long: audits, and whatever instances.h has left. */
void watches_settle_soon(void);
