/*
** libsndfile reads what there is of a file that is cut short, and calls that the whole. So the end
** of a file is checked here first.
*/
#include "io/sound.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "base/library.h"
#include "base/watch.h"
#include "io/api/sndfile.h"

const SoundLimits sound_limits[] = {
    [SOUND_WAV] = {1024, 10000000}, [SOUND_FLAC] = {8, 655350}, [SOUND_OGG] = {255, 200000}};

/* Vorbis takes stack in step with the frames of one write. */
enum { SAMPLES_A_WRITE = 4096 };

/* A program that writes to a pipe cannot go back, and gives a size of at least this. */
enum { UNKNOWN_SIZE = 0x7fff0000 };

enum { OGG_HEADER = 27, OGG_LAST_PAGE = 4 };

typedef struct Sound {
  Context *cx;
  const Sndfile *sf;
  SNDFILE *handle;
  FILE *file;
  int error; /* the first of the file */
  SF_INFO info;
  int depth; /* of the integers to write, or 0 */
} Sound;

static int64_t noting_error(Sound *s, int64_t result, bool failed) {
  if (failed && !s->error) s->error = errno;
  return result;
}

static int64_t tell(void *sound) { return ftello(((Sound *)sound)->file); }

static int64_t seek(int64_t offset, int whence, void *sound) {
  return fseeko(((Sound *)sound)->file, offset, whence) == 0 ? tell(sound) : -1;
}

static int64_t length(void *sound) {
  int64_t at = tell(sound), end = seek(0, SEEK_END, sound);
  seek(at, SEEK_SET, sound);
  return end;
}

static int64_t get(void *to, int64_t n, void *sound) {
  Sound *s = sound;
  int64_t got = (int64_t)fread(to, 1, (size_t)n, s->file);
  return noting_error(s, got, ferror(s->file));
}

static int64_t put(const void *from, int64_t n, void *sound) {
  Sound *s = sound;
  int64_t done = (int64_t)fwrite(from, 1, (size_t)n, s->file);
  return noting_error(s, done, done < n);
}

static bool report(const Sound *s) {
  if (s->error) return fail(s->cx, "%s", strerror(s->error));
  if (s->handle && !s->sf->sf_error(s->handle)) return fail(s->cx, "the file is cut short");
  return fail(s->cx, "the sound is damaged, or of a rare kind: %s", s->sf->sf_strerror(s->handle));
}

/* Vorbis crashes when an allocation fails. Before a file is opened its channels are not known. */
static bool has_room(const Sound *s) {
  enum { WORKING_BYTES = 2 << 20, CHANNEL_BYTES = 128 << 10 };
  return library_has_room(s->cx,
                          WORKING_BYTES + (int64_t)CHANNEL_BYTES * min64(s->info.channels, 255));
}

/* The library keeps the reason why it could not open a file in a global. */
static bool open_sound(Sound *s, int mode) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  SF_VIRTUAL_IO io = {length, seek, get, put, tell};
  if (!(s->sf = sndfile_library(s->cx)) || !has_room(s)) return false;
  pthread_mutex_lock(&lock);
  bool ok = (s->handle = s->sf->sf_open_virtual(&io, mode, &s->info, s)) || report(s);
  pthread_mutex_unlock(&lock);
  return ok;
}

/* Each chunk has a name and a size, and is padded to an even one. RF64 gives the size of the
   samples in a chunk of its own. */
static bool check_chunks(Input *in, bool big_endian) {
  uint64_t sizes[2] = {0};
  for (int64_t at = 12;;) {
    struct {
      char name[4];
      uint32_t size;
    } chunk;
    if (!input_seek(in, at) || !input_get(in, &chunk, sizeof chunk)) return false;
    int64_t size = big_endian ? __builtin_bswap32(chunk.size) : chunk.size;
    if (memcmp(chunk.name, "ds64", 4) == 0 && !input_get(in, sizes, sizeof sizes)) return false;
    if (memcmp(chunk.name, "data", 4) == 0) {
      uint64_t promised = sizes[1] ? sizes[1] : size < UNKNOWN_SIZE ? (uint64_t)size : 0;
      return promised <= (uint64_t)(in->size - in->at) || input_cut_short(in);
    }
    at += (int64_t)sizeof chunk + size + size % 2;
  }
}

/* A page's header ends with the count of its segments, whose sizes follow. The library would read
   only the first of several streams. */
static bool check_pages(Input *in) {
  uint8_t header[OGG_HEADER], sizes[UINT8_MAX];
  int64_t at = 0;
  do {
    if (!input_seek(in, at) || !input_get(in, header, OGG_HEADER) ||
        !input_get(in, sizes, header[OGG_HEADER - 1]))
      return false;
    if (memcmp(header, "OggS", 4) != 0) return fail(in->cx, "the sound is damaged: a page is lost");
    at = in->at;
    for (int k = 0; k < header[OGG_HEADER - 1]; k++) at += sizes[k];
  } while (!(header[5] & OGG_LAST_PAGE));
  if (at > in->size) return input_cut_short(in);
  return (input_seek(in, at) &&
          (input_read(in, header, 4) < 4 || memcmp(header, "OggS", 4) != 0)) ||
         fail(in->cx, "the file holds several streams; split it");
}

static bool check_container(Input *in) {
  char magic[5] = {0};
  if (input_read(in, magic, 4) < 0) return false;
  if (!strcmp(magic, "RIFF") || !strcmp(magic, "RIFX") || !strcmp(magic, "RF64"))
    return check_chunks(in, magic[3] == 'X');
  if (!strcmp(magic, "OggS")) return check_pages(in);
  return !strcmp(magic, "fLaC") || !strncmp(magic, "ID3", 3) ||
         fail(in->cx, "this is not a WAV, FLAC or Ogg file");
}

static bool read_frames(void *sound, const Block *b) {
  const Sound *s = sound;
  int64_t frames = b->shape.size[0];
  if (!has_room(s)) return false;
  return (s->sf->sf_readf_float(s->handle, b->bytes, frames) == frames &&
          !s->sf->sf_error(s->handle)) ||
         report(s);
}

/* The header of a FLAC file may promise any length, so its last frame is sought first. */
static Array *read_sound(Sound *s) {
  int64_t frames = s->info.frames;
  if (frames < 0 || frames == INT64_MAX)
    return fail_null(s->cx, "the file does not give its length; encode it again, to a file");
  if ((s->info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_FLAC && frames > 0 &&
      (s->sf->sf_seek(s->handle, frames - 1, SEEK_SET) < 0 ||
       s->sf->sf_seek(s->handle, 0, SEEK_SET) < 0))
    return fail_null(s->cx, "the file is cut short, or damaged");
  Dataset d = {encoding_packed(type_of(F32), false),
               {2, {frames, s->info.channels}},
               true,
               {1, s->info.channels}};
  return dataset_read(s->cx, &d, read_frames, s);
}

Array *sound_load(Input *in, int *rate) {
  Sound s = {.cx = in->cx, .file = in->file};
  if (!check_container(in) || !input_seek(in, 0) || !open_sound(&s, SFM_READ)) return NULL;
  Array *x = read_sound(&s);
  *rate = s.info.samplerate;
  s.sf->sf_close(s.handle);
  return x;
}

/* The library scales by 2^15 in reading but by 2^15 - 1 in writing, so integers are made here. It
   takes them in the high bits. */
static bool write_integers(const Sound *s, const float *samples, int64_t frames) {
  int integers[SAMPLES_A_WRITE];
  float scale = ldexpf(1, s->depth - 1);
  for (int64_t k = 0; k < frames * s->info.channels; k++)
    integers[k] =
        (int)fminf(fmaxf(rintf(samples[k] * scale), -scale), scale - 1) * (1 << (32 - s->depth));
  return s->sf->sf_writef_int(s->handle, integers, frames) == frames;
}

static bool write_frames(void *sound, const Block *b) {
  const Sound *s = sound;
  int64_t channels = s->info.channels, step = SAMPLES_A_WRITE / channels;
  if (!has_room(s)) return false;
  for (int64_t at = 0; at < b->shape.size[0]; at += step) {
    const float *samples = (const float *)b->bytes + at * channels;
    int64_t frames = min64(step, b->shape.size[0] - at);
    if (!(s->depth ? write_integers(s, samples, frames)
                   : s->sf->sf_writef_float(s->handle, samples, frames) == frames))
      return report(s);
    if (!watch_check(s->cx)) return false;
  }
  return true;
}

static bool check_finite(Context *cx, const Array *sound) {
  const float *samples = array_memory(sound, 0);
  bool finite = true;
  for (int64_t k = 0, count = array_count(sound); k < count; k++) finite &= isfinite(samples[k]);
  return finite ||
         fail(cx, "a sample is NaN or infinite, which only a .wav file of floats can hold");
}

static int choose_format(const Array *sound, SoundFormat format, int depth) {
  int samples = depth == 16 ? SF_FORMAT_PCM_16 : depth == 24 ? SF_FORMAT_PCM_24 : SF_FORMAT_FLOAT;
  if (format == SOUND_OGG) return SF_FORMAT_OGG | SF_FORMAT_VORBIS;
  if (format == SOUND_FLAC) return SF_FORMAT_FLAC | samples;
  return (array_count(sound) * (depth / 8) < UNKNOWN_SIZE ? SF_FORMAT_WAV : SF_FORMAT_RF64) |
         samples;
}

bool sound_save(Context *cx, const Array *sound, SoundFormat format, int rate, int depth,
                FILE *file) {
  Sound s = {.cx = cx, .file = file, .depth = depth < 32 ? depth : 0};
  Dataset d = dataset_of(sound, true);
  d.chunk[1] = s.info.channels = (int)sound->shape.size[1];
  s.info.samplerate = rate;
  s.info.format = choose_format(sound, format, depth);
  if ((format != SOUND_WAV || s.depth) && !check_finite(cx, sound)) return false;
  if (!open_sound(&s, SFM_WRITE)) return false;
  s.sf->sf_command(s.handle, SFC_SET_ADD_PEAK_CHUNK, NULL, 0); /* it holds the time of day */
  bool ok = dataset_write(cx, &d, sound, write_frames, &s);
  s.sf->sf_close(s.handle);
  return ok && (!s.error || report(&s));
}
