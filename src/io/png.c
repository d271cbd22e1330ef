#include "io/image.h"

#include <errno.h>
#include <png.h>
#include <string.h>

#include "base/watch.h"
#include "io/dataset.h"

/* An image that claims more than this many times its file's size is decoded once without being
   kept, so that only a true header leads to a large allocation. */
enum { TRUSTED_RATIO = 8, SIGNATURE_SIZE = 8 };

typedef struct Codec {
  Context *cx;
  FILE *file;
  png_structp png;
  png_infop info;
  int depth, passes;
  Dataset pixels; /* a block of them is some whole rows */
} Codec;

static void on_error(png_structp png, const char *message) {
  Codec *c = png_get_error_ptr(png);
  if (ferror(c->file)) context_error(c->cx, "%s", strerror(errno));
  else if (feof(c->file)) context_error(c->cx, "the file is cut short");
  else if (strcasestr(message, "memory")) context_out_of_memory(c->cx, "out of memory on the host");
  else context_error(c->cx, "the image is damaged: %s", message);
  png_longjmp(png, 1);
}

/* By default, libpng would print it. */
static void on_warning(png_structp png, const char *message) { (void)png, (void)message; }

static bool make_info(Codec *c) {
  c->info = png_create_info_struct(c->png);
  if (!c->info) context_out_of_memory(c->cx, "out of memory on the host");
  return c->info;
}

static bool read_signature(Codec *c) {
  png_byte signature[SIGNATURE_SIZE] = {0};
  rewind(c->file);
  size_t n = fread(signature, 1, sizeof signature, c->file);
  return png_sig_cmp(signature, 0, n) == 0 || fail(c->cx, "this is not a PNG file");
}

/* Chunks that do not bear on the pixels are passed over, however much they would unpack to. */
static bool read_header(Codec *c) {
  png_init_io(c->png, c->file);
  png_set_sig_bytes(c->png, SIGNATURE_SIZE);
  png_set_user_limits(c->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_keep_unknown_chunks(c->png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
  png_read_info(c->png, c->info);
  return (png_get_image_width(c->png, c->info) <= MAX_IMAGE_SIDE &&
          png_get_image_height(c->png, c->info) <= MAX_IMAGE_SIDE) ||
         fail(c->cx, "a side of the image is past the limit of %d pixels", MAX_IMAGE_SIDE);
}

/* Each pass of an interlaced image adds to every row, so it is one block. */
static bool start_reading(Codec *c) {
  if (setjmp(png_jmpbuf(c->png))) return false;
  if (!read_signature(c) || !read_header(c)) return false;
  bool deep = c->depth ? c->depth == 16 : png_get_bit_depth(c->png, c->info) == 16;
  png_set_expand(c->png);
  if (deep) png_set_expand_16(c->png);
  else png_set_scale_16(c->png);
  c->passes = png_set_interlace_handling(c->png);
  png_read_update_info(c->png, c->info);
  int64_t height = png_get_image_height(c->png, c->info);
  int64_t width = png_get_image_width(c->png, c->info);
  int channels = png_get_channels(c->png, c->info);
  c->pixels = (Dataset){encoding_packed(type_of(deep ? U16 : U8), true),
                        {3, {height, width, channels}},
                        true,
                        {c->passes > 1 ? height : 1, width, channels}};
  return true;
}

static png_byte *block_row(const Block *b, int64_t i) {
  return b->bytes ? (png_byte *)b->bytes + i * (b->size / b->shape.size[0]) : NULL;
}

/* A block with no bytes is only checked. */
static bool read_rows(void *codec, const Block *b) {
  Codec *c = codec;
  if (setjmp(png_jmpbuf(c->png))) return false;
  for (int64_t k = 0, rows = b->shape.size[0]; k < c->passes * rows; k++) {
    if (!watch_check(c->cx)) return false;
    png_read_row(c->png, block_row(b, k % rows), NULL);
  }
  if (b->first[0] + b->shape.size[0] == c->pixels.shape.size[0]) png_read_end(c->png, NULL);
  return true;
}

/* An image of more than `trusted` samples is only checked, and `*x` is left NULL. */
static bool decode(Codec *c, int64_t trusted, Array **x) {
  c->png = png_create_read_struct(PNG_LIBPNG_VER_STRING, c, on_error, on_warning);
  bool ok = make_info(c) && start_reading(c);
  if (ok && shape_count(&c->pixels.shape) > trusted)
    ok = read_rows(c, &(Block){.shape = c->pixels.shape});
  else if (ok) ok = (*x = dataset_read(c->cx, &c->pixels, read_rows, c));
  png_destroy_read_struct(&c->png, &c->info, NULL);
  return ok;
}

Array *png_load(Input *in, int depth) {
  Codec c = {.cx = in->cx, .file = in->file, .depth = depth};
  Array *x = NULL;
  if (decode(&c, TRUSTED_RATIO * in->size, &x) && !x) decode(&c, INT64_MAX, &x);
  return x;
}

static bool start_writing(Codec *c) {
  static const int kinds[MAX_CHANNELS] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                          PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
  const int64_t *size = c->pixels.shape.size;
  if (setjmp(png_jmpbuf(c->png))) return false;
  png_init_io(c->png, c->file);
  png_set_user_limits(c->png, MAX_IMAGE_SIDE, MAX_IMAGE_SIDE);
  png_set_IHDR(c->png, c->info, (png_uint_32)size[1], (png_uint_32)size[0], c->depth,
               kinds[size[2] - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
               PNG_FILTER_TYPE_DEFAULT);
  png_write_info(c->png, c->info);
  png_set_swap(c->png);
  return true;
}

static bool write_rows(void *codec, const Block *b) {
  Codec *c = codec;
  if (setjmp(png_jmpbuf(c->png))) return false;
  for (int64_t i = 0; i < b->shape.size[0]; i++) {
    if (!watch_check(c->cx)) return false;
    png_write_row(c->png, block_row(b, i));
  }
  if (b->first[0] + b->shape.size[0] == c->pixels.shape.size[0]) png_write_end(c->png, NULL);
  return true;
}

bool png_save(Context *cx, const Array *image, FILE *file) {
  Codec c = {.cx = cx,
             .file = file,
             .depth = 8 * type_size(image->type),
             .pixels = dataset_of(image, true)};
  for (int d = 1; d < 3; d++) c.pixels.chunk[d] = image->shape.size[d];
  c.png = png_create_write_struct(PNG_LIBPNG_VER_STRING, &c, on_error, on_warning);
  bool ok =
      make_info(&c) && start_writing(&c) && dataset_write(cx, &c.pixels, image, write_rows, &c);
  png_destroy_write_struct(&c.png, &c.info);
  return ok;
}
