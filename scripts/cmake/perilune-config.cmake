# For find_package(Perilune). `make install` fills in the names between at signs.
# Both targets bring Lua 5.4, whose library the host must link.

include(CMakeFindDependencyMacro)
find_dependency(Lua 5.4 EXACT)

if(NOT TARGET Perilune::perilune)
  add_library(Perilune::perilune SHARED IMPORTED)
  set_target_properties(Perilune::perilune PROPERTIES
    IMPORTED_LOCATION "@LIBDIR@/libperilune.so"
    INTERFACE_INCLUDE_DIRECTORIES "@INCLUDEDIR@;${LUA_INCLUDE_DIR}"
    INTERFACE_LINK_LIBRARIES "${LUA_LIBRARIES}")

  add_library(Perilune::static STATIC IMPORTED)
  set_target_properties(Perilune::static PROPERTIES
    IMPORTED_LOCATION "@LIBDIR@/libperilune.a"
    INTERFACE_INCLUDE_DIRECTORIES "@INCLUDEDIR@;${LUA_INCLUDE_DIR}"
    INTERFACE_LINK_LIBRARIES "${LUA_LIBRARIES};@LIBRARIES@")
endif()
