/* A stub that lacks CAMLlocal, and its careful twin. */
#include <caml/alloc.h>
#include <caml/callback.h>
#include <caml/memory.h>
#include <caml/minor_gc.h>
#include <signal.h>

/* It allocates until a collection comes by itself. */
static void churn(void)
{
    for (value before = caml_alloc_tuple(2), after; (after = caml_alloc_tuple(2)) < before;)
        before = after; /* collects */
}

value careless(value text)
{
    churn();
    return text;
}

value careful(value text)
{
    CAMLparam1(text);
    churn();
    CAMLreturn(text);
}

value calls_back(value function, value text)
{
    CAMLparam2(function, text);
    caml_callback(function, Val_unit);
    CAMLreturn(text);
}

value die(value number)
{
    signal(Int_val(number), SIG_DFL);
    return Val_int(raise(Int_val(number)));
}
