/* Sound files, through libsndfile.
   A sound is frames x channels of f32, at full scale at -1 and 1. */
#ifndef PN_IO_SOUND_H
#define PN_IO_SOUND_H

#include "io/dataset.h"

typedef enum SoundFormat { SOUND_WAV, SOUND_FLAC, SOUND_OGG } SoundFormat;

/* The bounds of a format's encoder. */
typedef struct SoundLimits {
  int channels, rate;
} SoundLimits;

extern const SoundLimits sound_limits[];

/* Reads any of the formats. The result is packed, and lives nowhere. */
Array *sound_load(Input *in, int *rate);

/* Takes a packed sound on the CPU. A depth of 16 or 24 means integers, and 32 floats. Samples past
   full scale are clipped to it, but in floats. */
bool sound_save(Context *cx, const Array *sound, SoundFormat format, int rate, int depth,
                FILE *file);

#endif
