/* Compiles, with -fsyntax-only -Isrc, only if our FFTW is the real one. */
#include <fftw3.h>

#include "agree.h"
#include "ops/fourier/fftw_api.h"

FFTW_CONSTANTS(SAME_CONSTANT)
FFTW_FUNCTIONS(SAME_FUNCTION, fftw_, double)
FFTW_FUNCTIONS(SAME_FUNCTION, fftwf_, float)
FFTW_OPTIONAL(SAME_FUNCTION, fftw_)
FFTW_OPTIONAL(SAME_FUNCTION, fftwf_)
