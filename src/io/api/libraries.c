/* Where the file libraries are found. A package with -dev is named where that of the library alone
   has a version in its name. */
#include <stdio.h>

#include "base/library.h"
#include "io/api/hdf5.h"
#include "io/api/jansson.h"
#include "io/api/sndfile.h"
#include "io/api/turbojpeg.h"
#include "io/api/zip.h"
#include "io/api/zlib.h"

#define FUNCTION(result, name, parameters) SYMBOL(__typeof__(table), name),
#define VARIABLE(name) SYMBOL(__typeof__(table), name),

const Zlib *zlib_library(Context *cx) {
  static Zlib table;
  static const Symbol symbols[] = {ZLIB_FUNCTIONS(FUNCTION){0}};
  static const char *const files[] = {"libz.so.1", NULL};
  static Library library = {.title = "zlib",
                            .package = "zlib1g",
                            .variable = "PERILUNE_ZLIB_LIBRARY",
                            .files = files,
                            .symbols = symbols,
                            .table = &table};
  return library_load(cx, &library) ? &table : NULL;
}

const Zip *zip_library(Context *cx) {
  static Zip table;
  static const Symbol symbols[] = {ZIP_FUNCTIONS(FUNCTION){0}};
  static const char *const files[] = {"libzip.so.5", "libzip.so.4", NULL};
  static Library library = {.title = "libzip",
                            .package = "libzip-dev",
                            .variable = "PERILUNE_ZIP_LIBRARY",
                            .files = files,
                            .symbols = symbols,
                            .table = &table};
  return library_load(cx, &library) ? &table : NULL;
}

const Jansson *jansson_library(Context *cx) {
  static Jansson table;
  static const Symbol symbols[] = {JANSSON_FUNCTIONS(FUNCTION){0}};
  static const char *const files[] = {"libjansson.so.4", NULL};
  static Library library = {.title = "Jansson",
                            .package = "libjansson4",
                            .variable = "PERILUNE_JANSSON_LIBRARY",
                            .files = files,
                            .symbols = symbols,
                            .table = &table};
  return library_load(cx, &library) ? &table : NULL;
}

const Sndfile *sndfile_library(Context *cx) {
  static Sndfile table;
  static const Symbol symbols[] = {SNDFILE_FUNCTIONS(FUNCTION){0}};
  static const char *const files[] = {"libsndfile.so.1", NULL};
  static Library library = {.title = "libsndfile",
                            .package = "libsndfile1",
                            .variable = "PERILUNE_SNDFILE_LIBRARY",
                            .files = files,
                            .symbols = symbols,
                            .table = &table};
  return library_load(cx, &library) ? &table : NULL;
}

const TurboJpeg *turbojpeg_library(Context *cx) {
  static TurboJpeg table;
  static const Symbol symbols[] = {TURBOJPEG_FUNCTIONS(FUNCTION){0}};
  static const char *const files[] = {"libturbojpeg.so.0", NULL};
  static Library library = {.title = "libjpeg-turbo",
                            .package = "libturbojpeg0-dev",
                            .variable = "PERILUNE_TURBOJPEG_LIBRARY",
                            .files = files,
                            .symbols = symbols,
                            .table = &table};
  return library_load(cx, &library) ? &table : NULL;
}

static void start_hdf5(Library *library) {
  Hdf5 *table = library->table;
  if (table->H5Lvisit2) table->H5Lvisit = table->H5Lvisit2;
  if (!table->H5Lvisit)
    snprintf(library->problem, sizeof library->problem, "HDF5 (%.400s) cannot start",
             library->path);
}

const Hdf5 *hdf5_library(Context *cx) {
  static Hdf5 table;
  static const Symbol symbols[] = {HDF5_FUNCTIONS(FUNCTION) HDF5_VARIABLES(VARIABLE)
                                       OPTIONAL_SYMBOL(Hdf5, H5Lvisit),
                                   OPTIONAL_SYMBOL(Hdf5, H5Lvisit2),
                                   {0}};
  static const char *const files[] = {
      "libhdf5_serial.so.310", "libhdf5_serial.so.200", "libhdf5_serial.so.103", "libhdf5.so.320",
      "libhdf5.so.310",        "libhdf5.so.200",        "libhdf5.so.103",        NULL};
  static Library library = {.title = "HDF5",
                            .package = "libhdf5-dev",
                            .variable = "PERILUNE_HDF5_LIBRARY",
                            .files = files,
                            .symbols = symbols,
                            .table = &table,
                            .start = start_hdf5};
  return library_load(cx, &library) ? &table : NULL;
}
