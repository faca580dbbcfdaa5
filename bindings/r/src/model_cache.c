// Keeps a parsed model, with its search index, for as long as the model's bytes live.
//
// An external pointer among the model's fields would reach saveRDS() and identical(), and older files would lack it.
// So the first predict() replaces the bytes, in place, by an ALTREP vector of the same bytes that also holds the
// pointer. R saves and compares it as a plain raw vector. Bytes that are edited, replaced or read from a file are
// plain again, so a cache can never belong to other bytes.

#include <Rinternals.h>
// These need the types above.
#include <R_ext/Altrep.h>
#include <R_ext/Rdynload.h>

void *nearfold_cache_new(void);
void nearfold_cache_free(void *cache);

// Its first datum is the plain bytes, and its second the pointer.
static R_altrep_class_t model_bytes;

static R_xlen_t bytes_length(SEXP bytes) { return XLENGTH(R_altrep_data1(bytes)); }

static const void *bytes_to_read(SEXP bytes) { return RAW(R_altrep_data1(bytes)); }

// R also asks for writable bytes where it only reads. It copies them before any edit, since they are marked as shared.
static void *bytes_pointer(SEXP bytes, Rboolean writable) { return RAW(R_altrep_data1(bytes)); }

static void free_cache(SEXP cache) {
    nearfold_cache_free(R_ExternalPtrAddr(cache));
    R_ClearExternalPtr(cache);
}

// The cache of the raw vector at `position` in the list `model`.
SEXP model_cache(SEXP model, SEXP position) {
    R_xlen_t at = Rf_asInteger(position) - 1;
    SEXP bytes = VECTOR_ELT(model, at);
    if (R_altrep_inherits(bytes, model_bytes)) return R_altrep_data2(bytes);

    SEXP cache = PROTECT(R_MakeExternalPtr(nearfold_cache_new(), R_NilValue, R_NilValue));
    R_RegisterCFinalizer(cache, free_cache);
    SEXP holder = PROTECT(R_new_altrep(model_bytes, bytes, cache));
    SHALLOW_DUPLICATE_ATTRIB(holder, bytes);
    MARK_NOT_MUTABLE(bytes);
    MARK_NOT_MUTABLE(holder);
    SET_VECTOR_ELT(model, at, holder);
    UNPROTECT(2);
    return cache;
}

void register_model_bytes(DllInfo *dll) {
    model_bytes = R_make_altraw_class("model_bytes", "nearfold", dll);
    R_set_altrep_Length_method(model_bytes, bytes_length);
    R_set_altvec_Dataptr_method(model_bytes, bytes_pointer);
    R_set_altvec_Dataptr_or_null_method(model_bytes, bytes_to_read);
}
