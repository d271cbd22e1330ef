/* JPEG files. The library decodes them whole; only the camera's orientation is read here. */
#include <string.h>

#include "array/view.h"
#include "io/api/turbojpeg.h"
#include "io/dataset.h"
#include "io/image.h"

/* A block of 64 pixels takes at least a bit, or half of one if only its brightness is sent. */
enum { MOST_PIXELS_A_BYTE = 1024 };

enum { APP1 = 0xe1, START_OF_SCAN = 0xda, ORIENTATION_TAG = 0x112, ENTRY_SIZE = 12, UPRIGHT = 1 };

/* From here on, colours are kept for every pixel, and not for each four. */
enum { FINE_QUALITY = 90 };

typedef struct JpegBytes {
  const uint8_t *at;
  size_t length;
  bool big_endian;
} JpegBytes;

/* It is 0 past the end. */
static size_t number_at(JpegBytes b, size_t at, size_t size) {
  size_t n = 0;
  for (size_t k = 0; k < size && at + size <= b.length; k++)
    n = n << 8 | b.at[at + (b.big_endian ? k : size - 1 - k)];
  return n;
}

/* Exif data is a TIFF file: a byte order, and the place of a list of tagged entries. */
static int tiff_orientation(JpegBytes tiff) {
  tiff.big_endian = number_at(tiff, 0, 1) == 'M';
  size_t list = number_at(tiff, 4, 4), count = number_at(tiff, list, 2);
  for (size_t k = 0, at = list + 2; k < count; k++, at += ENTRY_SIZE)
    if (number_at(tiff, at, 2) == ORIENTATION_TAG) return (int)number_at(tiff, at + 8, 2);
  return UPRIGHT;
}

/* Each segment is 0xff, its kind, and a length that counts itself. More 0xff may come first. */
static int find_orientation(JpegBytes file) {
  static const char exif[6] = "Exif";
  for (size_t at = 2; number_at(file, at, 1) == 0xff;) {
    size_t kind = number_at(file, at + 1, 1), length = number_at(file, at + 2, 2);
    size_t next = kind == 0xff ? at + 1 : at + 2 + length, body = at + 4 + sizeof exif;
    if (kind == START_OF_SCAN || next > file.length) break;
    if (kind == APP1 && next >= body && memcmp(file.at + at + 4, exif, sizeof exif) == 0)
      return tiff_orientation((JpegBytes){.at = file.at + body, .length = next - body});
    at = next;
  }
  return UPRIGHT;
}

/* From channels x width x height. Orientations 5 to 8 swap the sides, and each four then mirror
   nothing, the columns, both, and the rows. */
static Array *turn_upright(Context *cx, const Array *pixels, int orientation) {
  int turn = orientation >= 1 && orientation <= 8 ? orientation - 1 : 0, mirror = turn % 4;
  Array *x = array_permute(cx, pixels, turn >= 4 ? (int[]){1, 2, 0} : (int[]){2, 1, 0});
  for (int d = 0; x && d < 2; d++)
    if (mirror == 2 || mirror == (d == 0 ? 3 : 1))
      x = array_slice(cx, x, d, x->shape.size[d] - 1, x->shape.size[d], -1);
  return x;
}

static bool report(Context *cx, const TurboJpeg *tj, void *codec) {
  const char *reason = tj->tjGetErrorStr2(codec);
  if (strcasestr(reason, "memory")) context_out_of_memory(cx, "out of memory on the host");
  else if (strstr(reason, "Premature end of")) context_error(cx, "the file is cut short");
  else context_error(cx, "the image is cut short, damaged or of a rare kind: %s", reason);
  return false;
}

static bool check_header(Context *cx, const Shape *s, int colours, size_t length) {
  if (colours == TJCS_CMYK || colours == TJCS_YCCK)
    return fail(cx, "the image is in CMYK, for print; convert it to RGB");
  return (shape_count(s) > 0 && s->size[1] * s->size[2] / MOST_PIXELS_A_BYTE <= (int64_t)length) ||
         fail(cx, "the file is cut short");
}

static Array *decode(Context *cx, const TurboJpeg *tj, void *codec, JpegBytes file) {
  int width = 0, height = 0, sampling, colours = 0;
  if (number_at(file, 0, 2) != 0xffd8) return fail_null(cx, "this is not a JPEG file");
  if (tj->tjDecompressHeader3(codec, file.at, file.length, &width, &height, &sampling, &colours)) {
    report(cx, tj, codec);
    return NULL;
  }
  Shape s = {3, {colours == TJCS_GRAY ? 1 : 3, width, height}};
  Array *x =
      check_header(cx, &s, colours, file.length) ? array_new(cx, NULL, type_of(U8), &s) : NULL;
  if (!x) return NULL;
  int status = tj->tjDecompress2(codec, file.at, file.length, array_memory(x, 0), width, 0, height,
                                 colours == TJCS_GRAY ? TJPF_GRAY : TJPF_RGB,
                                 TJFLAG_ACCURATEDCT | TJFLAG_STOPONWARNING | TJFLAG_LIMITSCANS);
  return status == 0 || report(cx, tj, codec) ? turn_upright(cx, x, find_orientation(file)) : NULL;
}

Array *jpeg_load(Input *in) {
  const TurboJpeg *tj = turbojpeg_library(in->cx);
  Text file = {0};
  Array *x = NULL;
  if (tj && input_get_rest(in, &file)) {
    void *codec = tj->tjInitDecompress();
    if (codec) x = decode(in->cx, tj, codec, (JpegBytes){(uint8_t *)file.at, file.length, true});
    else report(in->cx, tj, NULL);
    if (codec) tj->tjDestroy(codec);
  }
  text_free(&file);
  return x;
}

typedef struct Encoder {
  Context *cx;
  const TurboJpeg *tj;
  int quality;
  FILE *file;
} Encoder;

static bool encode(void *encoder, const Block *image) {
  const Encoder *e = encoder;
  const int64_t *size = image->shape.size;
  int sampling = size[2] == 1 ? TJSAMP_GRAY : e->quality >= FINE_QUALITY ? TJSAMP_444 : TJSAMP_420;
  unsigned char *bytes = NULL;
  unsigned long length = 0;
  void *codec = e->tj->tjInitCompress();
  bool ok = codec && e->tj->tjCompress2(codec, image->bytes, (int)size[1], 0, (int)size[0],
                                        size[2] == 1 ? TJPF_GRAY : TJPF_RGB, &bytes, &length,
                                        sampling, e->quality, TJFLAG_ACCURATEDCT) == 0;
  if (ok) fwrite(bytes, 1, length, e->file);
  else report(e->cx, e->tj, codec);
  e->tj->tjFree(bytes);
  if (codec) e->tj->tjDestroy(codec);
  return ok;
}

bool jpeg_save(Context *cx, const Array *image, int quality, FILE *file) {
  Encoder e = {cx, turbojpeg_library(cx), quality, file};
  Dataset d = dataset_of(image, true);
  memcpy(d.chunk, image->shape.size, sizeof d.chunk);
  return e.tj && dataset_write(cx, &d, image, encode, &e);
}
