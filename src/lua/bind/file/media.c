/* Images and sound. */
#include <inttypes.h>

#include "array/node.h"
#include "array/view.h"
#include "array/write.h"
#include "io/image.h"
#include "io/sound.h"
#include "lua/bind/file/format.h"

enum { PNG, JPEG, USUAL_QUALITY = 90 };

/* It is `otherwise` if it is not given. */
static int check_bounded(const FileCall *call, int index, const char *what, int most,
                         int otherwise) {
  int64_t n = index ? check_integer(call->f, index, what) : otherwise;
  if (n < 1 || n > most)
    frame_error(call->f, "%s must be from 1 to %d, not %" PRId64, what, most, n);
  return (int)n;
}

/* A whole number of bytes, or 0 if it is not given. */
static int check_depth(const FileCall *call, int least, int most) {
  int index = GIVEN(&call->o, depth);
  int64_t depth = index ? check_integer(call->f, index, "depth") : 0;
  if (index && (depth < least || depth > most || depth % 8))
    frame_error(call->f, "depth must be %d%s or %d", least, most - least > 8 ? ", 24" : "", most);
  return (int)depth;
}

/* 255 becomes 65535. */
static Array *deepen(Context *cx, const Array *x) {
  Array *scaled = array_binary(cx, OP_MUL, x, array_number(cx, I64, (Word){.i = 257}));
  return array_compute(cx, array_convert(cx, scaled, type_of(U16), true), device_cpu(cx));
}

static int load_image(const FileCall *call) {
  int depth = check_depth(call, 8, 16);
  Input in;
  if (!call_input(call, &in)) return 0;
  Array *x = call->format->variant == PNG ? png_load(&in, depth) : jpeg_load(&in);
  if (x && depth == 16 && x->type == type_of(U8)) x = deepen(in.cx, x);
  return input_close(&in, x) ? push_loaded(call, x, NULL) : 0;
}

static Shape check_image(const FileCall *call, const Array *x) {
  const Shape *s = &x->shape;
  Shape image = {3, {shape_size(s, 0), shape_size(s, 1), shape_size(s, 2)}};
  bool png = call->format->variant == PNG;
  int side = png ? MAX_IMAGE_SIDE : MAX_JPEG_SIDE;
  if (x->type != type_of(U8) && !(png && x->type == type_of(U16)))
    frame_error(call->f,
                "a %s file holds u8%s; scale to 0..255 and use :astype \"u8\", or draw with "
                "pn.imshow(x, {file = path})",
                call->format->extension, png ? " or u16" : "");
  if (s->rank < 2 || s->rank > 3 || image.size[2] > MAX_CHANNELS || shape_count(s) == 0 ||
      (!png && image.size[2] % 2 == 0))
    frame_error(call->f, "a %s file holds height x width x %s channels, not shape %s",
                call->format->extension, png ? "1 to 4" : "1 or 3", shape_name(s).at);
  if (max64(image.size[0], image.size[1]) > side)
    frame_error(call->f, "a side of the image is past the limit of %d pixels", side);
  return image;
}

static bool save_image(const FileCall *call) {
  Context *cx = call->f->cx;
  const Array *x = check_saved(call, 1);
  Shape shape = check_image(call, x);
  int quality = check_bounded(call, GIVEN(&call->o, quality), "quality", 100, USUAL_QUALITY);
  x = gather_dense(call->f, array_reshape(cx, gather_dense(call->f, x), &shape));
  Output out;
  return call_output(call, &out) &&
         output_close(&out, call->format->variant == PNG ? png_save(cx, x, out.file)
                                                         : jpeg_save(cx, x, quality, out.file));
}

static int load_sound(const FileCall *call) {
  Input in;
  int rate;
  if (call->o.dtype && !is_float(type_domain(call->o.dtype)))
    frame_error(call->f, "samples are from -1 to 1, so dtype must be a float");
  if (!call_input(call, &in)) return 0;
  Array *x = sound_load(&in, &rate);
  if (!input_close(&in, x) || !push_loaded(call, x, NULL)) return 0;
  lua_newtable(call->f->L);
  set_integer(call->f->L, "rate", rate);
  return 2;
}

static const Array *gather_sound(const FileCall *call, int most_channels) {
  Frame *f = call->f;
  const Array *x = check_real(call, check_saved(call, 1));
  Shape shape = {2, {shape_size(&x->shape, 0), shape_size(&x->shape, 1)}};
  if (!is_float(array_scalar(x)))
    frame_error(f, "samples are floats from -1 to 1; divide integers by their full scale");
  if (x->shape.rank > 2 || shape.size[1] < 1 || shape.size[1] > most_channels)
    frame_error(f, "a %s file holds frames x 1 to %d channels, not shape %s",
                call->format->extension, most_channels, shape_name(&x->shape).at);
  if (call->format->variant == SOUND_FLAC && shape.size[0] == 0)
    frame_error(f, "a .flac file cannot be empty; use .wav");
  x = gather_dense(f, array_convert(f->cx, x, type_of(F32), true));
  return gather_dense(f, array_reshape(f->cx, x, &shape));
}

/* By default a format keeps as much as it can. */
static bool save_sound(const FileCall *call) {
  SoundFormat format = (SoundFormat)call->format->variant;
  if (!GIVEN(&call->o, rate))
    frame_error(call->f, "a sound needs its frames a second, as in {rate = 44100}");
  int rate = check_bounded(call, GIVEN(&call->o, rate), "rate", sound_limits[format].rate, 0);
  int deepest = format == SOUND_FLAC ? 24 : 32, depth = check_depth(call, 16, deepest);
  const Array *x = gather_sound(call, sound_limits[format].channels);
  Output out;
  return call_output(call, &out) &&
         output_close(&out,
                      sound_save(call->f->cx, x, format, rate, depth ? depth : deepest, out.file));
}

const FileFormat media_formats[] = {
    {".png", load_image, save_image, TAKES(depth), 0, PNG, false},
    {".jpg", load_image, save_image, TAKES(depth), TAKES(quality), JPEG, false},
    {".jpeg", load_image, save_image, TAKES(depth), TAKES(quality), JPEG, false},
    {".wav", load_sound, save_sound, 0, TAKES(rate) | TAKES(depth), SOUND_WAV, false},
    {".flac", load_sound, save_sound, 0, TAKES(rate) | TAKES(depth), SOUND_FLAC, false},
    {".ogg", load_sound, save_sound, 0, TAKES(rate), SOUND_OGG, false},
    {0}};
