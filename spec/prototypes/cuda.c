/* Compiles, with -fsyntax-only -Isrc -I/usr/local/cuda/include, only if our CUDA is NVIDIA's. */
#include <cuda.h>
#include <nvrtc.h>

#include "agree.h"
#include "device/cuda_api.h"

CUDA_CONSTANTS(SAME_CONSTANT)
CUDA_FUNCTIONS(SAME_FUNCTION)
CUDA_LATER_FUNCTIONS(SAME_FUNCTION)
NVRTC_FUNCTIONS(SAME_FUNCTION)
