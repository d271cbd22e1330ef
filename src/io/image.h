/*
** Images: PNG through libpng, and JPEG through libjpeg-turbo. An image is height x width x
** channels, and the channels are grey, grey and alpha, RGB, or RGB and alpha. Gamma and colour
** profiles are ignored.
*/
#ifndef PN_IMAGE_H
#define PN_IMAGE_H

#include "array/array.h"
#include "io/stream.h"

enum { MAX_IMAGE_SIDE = 1000000, MAX_JPEG_SIDE = 65500, MAX_CHANNELS = 4 };

/* Samples are scaled to `depth` bits: 8, 16, or with 0 the fewer that hold them. A palette becomes
   RGB, and a transparent colour alpha. The result is packed, and lives nowhere. */
Array *png_load(Input *in, int depth);

/* It is turned upright, as a view of the pixels in the file's order. */
Array *jpeg_load(Input *in);

/* These take a packed image on the CPU: of u8 or u16, and of u8 with 1 or 3 channels. */
bool png_save(Context *cx, const Array *image, FILE *file);
bool jpeg_save(Context *cx, const Array *image, int quality, FILE *file);

#endif
