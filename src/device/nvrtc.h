/* NVRTC, CUDA's compiler. A machine may have several releases, and each knows only some cards. */
#ifndef PN_NVRTC_H
#define PN_NVRTC_H

#include "base/text.h"
#include "device/cuda_api.h"

/* A release, and what it is to make for one card. */
typedef struct CudaCompiler {
  const Nvrtc *rtc;
  int architecture; /* 10 times the major compute capability, plus the minor */
  bool ptx;         /* the driver finishes the compiling */
} CudaCompiler;

/* Finds a release whose code will run on such a card, under a driver of that version. */
bool nvrtc_choose(Context *cx, int architecture, int driver, CudaCompiler *compiler);

/* Adds all that a binary depends on. */
void nvrtc_identify(const CudaCompiler *compiler, Text *identity);

bool nvrtc_compile(Context *cx, const CudaCompiler *compiler, const Text *source, Text *binary);

#endif
