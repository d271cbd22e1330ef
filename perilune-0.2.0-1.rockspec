rockspec_format = "3.0"
package = "perilune"
version = "0.2.0-1"

-- `luarocks make` ignores this, and `make rock` puts the archive's full path here.
source = { url = "perilune-0.2.0.tar.gz" }

description = {
  summary = "An embeddable array engine for Lua 5.4",
  detailed = "Fuses operators and Lua functions into kernels for the CPU, OpenCL and CUDA.",
  license = "MIT",
}

supported_platforms = { "linux" }
dependencies = { "lua >= 5.4, < 5.5" }

external_dependencies = {
  DLPACK = { header = "dlpack/dlpack.h" },
  PNG = { header = "png.h", library = "png" },
  SLEEF = { library = "sleef" }, -- LuaRocks does not look where Debian puts its header
  XXHASH = { header = "xxhash.h" },
}

build = {
  type = "make",
  build_target = "module",
  install_target = "install-module",
  copy_directories = { "docs", "examples" },
  variables = {
    BUILD = "build/rock",
    LUA = "$(LUA)",
    LUA_INCDIR = "$(LUA_INCDIR)",
    CFLAGS = "$(CFLAGS)",
    CPPFLAGS = "-I$(DLPACK_INCDIR) -I$(PNG_INCDIR) -I$(XXHASH_INCDIR)",
    LDFLAGS = "-L$(PNG_LIBDIR) -L$(SLEEF_LIBDIR)",
    MODULEDIR = "$(LIBDIR)",
    DATADIR = "$(PREFIX)",
  },
}
