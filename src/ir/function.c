#include "ir/function.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

Function *function_new(Context *cx, const Code *code, const Text *sites, int site_count) {
  Traits traits = code_traits(code->at, code->count);
  if (traits.local_bytes > MAX_LOCAL_BYTES)
    return fail_null(cx,
                     "%s: the function's lists and recursion need %" PRId64
                     " MiB for each element, and at most %d MiB are allowed",
                     sites->at, ceil_div(traits.local_bytes, 1 << 20), MAX_LOCAL_BYTES >> 20);
  size_t code_bytes = (size_t)code->count * sizeof(Ins);
  size_t list_bytes = (size_t)site_count * sizeof(char *);
  Function *f = context_alloc(cx, sizeof *f + list_bytes + code_bytes + sites->length);
  if (!f) return NULL;
  *f = (Function){.refs = 1, .count = code->count, .site_count = site_count};
  f->traits = traits;
  f->sites = (const char **)(f + 1);
  f->code = memcpy(f->sites + site_count, code->at, code_bytes);
  const char *text = memcpy(f->code + code->count, sites->at, sites->length);
  for (int i = 0; i < site_count; i++, text += strlen(text) + 1) f->sites[i] = text;
  return f;
}

void function_release(Function *f) {
  if (f && --f->refs == 0) free(f);
}

void function_inline(const Inliner *in) {
  for (int i = 0; i < in->f->count; i++) {
    Ins ins = in->f->code[i];
    for (int k = 0; k < op_info[ins.op].arity; k++) ins.arg[k] = in->map[ins.arg[k]];
    if (ins.op == OP_INPUT) in->map[i] = in->inputs[ins.n];
    else if (ins.op == OP_OUTPUT) in->map[i] = in->outputs[ins.n] = ins.arg[0];
    else if ((in->map[i] = in->copy(in, ins, i)) < 0) return;
  }
}
