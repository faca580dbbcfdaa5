// Registers the entry points, and raises R's errors, since their longjmp must not cross Rust's frames.

#include <stdint.h>

#include <R_ext/Rdynload.h>
#include <R_ext/Utils.h>
#include <Rinternals.h>

SEXP nearfold_call(SEXP request, SEXP poll);
SEXP model_cache(SEXP model, SEXP position);
void register_model_bytes(DllInfo *dll);

// The low bit is set on an error message, or on the token of an R error or interrupt that Rust caught.
static SEXP call_engine(SEXP request, SEXP poll) {
    uintptr_t answer = (uintptr_t)nearfold_call(request, poll);
    SEXP value = (SEXP)(answer & ~(uintptr_t)1);
    if (answer & 1) {
        PROTECT(value);
        if (TYPEOF(value) == CHARSXP) Rf_errorcall(R_NilValue, "%s", CHAR(value));
        R_ContinueUnwind(value);
    }
    return value;
}

static SEXP check_interrupt(void) {
    R_CheckUserInterrupt();
    return R_NilValue;
}

static const R_CallMethodDef entries[] = {
    {"call_engine", (DL_FUNC)&call_engine, 2},
    {"check_interrupt", (DL_FUNC)&check_interrupt, 0},
    {"model_cache", (DL_FUNC)&model_cache, 2},
    {NULL, NULL, 0},
};

void R_init_nearfold(DllInfo *dll) {
    R_registerRoutines(dll, NULL, entries, NULL, NULL);
    R_useDynamicSymbols(dll, FALSE);
    register_model_bytes(dll);
}
