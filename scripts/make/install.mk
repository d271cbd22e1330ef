# The libraries for hosts. Neither holds Lua, which the host brings.

OBJCOPY ?= objcopy

# It changes only if a host that was built for an earlier release would break.
SONAME = libperilune.so.0

$(BUILD)/$(SONAME): $(OBJECTS)
	$(LINK_SHARED) -Wl,-soname,$(SONAME) $^ $(LIBRARIES) -o $@

$(BUILD)/libperilune.so: $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

# As one object, the library can keep its inner names from clashing with the host's.
$(BUILD)/libperilune.o: $(OBJECTS)
	$(CC) -r -nostdlib $^ -o $@
	$(OBJCOPY) --localize-hidden $@

$(BUILD)/libperilune.a: $(BUILD)/libperilune.o
	$(AR) rcs $@ $<

# Installing. docs/installing.md lists the files.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
MODULEDIR ?= $(PREFIX)/lib/lua/5.4
DATADIR ?= $(PREFIX)/share/perilune
CMAKEDIR = $(LIBDIR)/cmake/perilune
CMAKE_FILES = perilune-config.cmake perilune-config-version.cmake
LUA_PACKAGE ?= lua5.4

VERSION := $(shell sed -n 's/^.define VERSION "\(.*\)"/\1/p' src/base/version.h)
RELEASE = perilune-$(VERSION)

# What a rock holds.
module: $(BUILD)/perilune.so $(BUILD)/definitions/perilune.lua $(BUILD)/definitions/perilune/mpi.lua

$(BUILD)/definitions/perilune.lua $(BUILD)/definitions/perilune/mpi.lua: | $(filter setup,$(MAKECMDGOALS))

all: module $(BUILD)/libperilune.a $(BUILD)/libperilune.so

install-module: module
	install -D $(BUILD)/perilune.so '$(DESTDIR)$(MODULEDIR)/perilune.so'
	$(if $(MPI_MODULE),install -D $(MPI_MODULE) '$(DESTDIR)$(MODULEDIR)/perilune/mpi.so')
	install -Dm644 $(BUILD)/definitions/perilune.lua '$(DESTDIR)$(DATADIR)/definitions/perilune.lua'
	install -Dm644 -t '$(DESTDIR)$(DATADIR)/definitions/perilune' $(BUILD)/definitions/perilune/mpi.lua

install: all install-module
	install -D $(BUILD)/perilune '$(DESTDIR)$(BINDIR)/perilune'
	install -Dm644 src/perilune.h '$(DESTDIR)$(INCLUDEDIR)/perilune.h'
	install -Dm644 -t '$(DESTDIR)$(LIBDIR)' $(BUILD)/libperilune.a $(BUILD)/$(SONAME)
	ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libperilune.so'
	printf '%s\n' 'libdir=$(LIBDIR)' 'includedir=$(INCLUDEDIR)' '' 'Name: Perilune' \
		'Description: An embeddable array engine for Lua 5.4' 'Version: $(VERSION)' \
		'Requires: $(LUA_PACKAGE)' 'Cflags: -I"$${includedir}"' 'Libs: -L"$${libdir}" -lperilune' \
		'Libs.private: $(LIBRARIES)' | \
		install -Dm644 /dev/stdin '$(DESTDIR)$(LIBDIR)/pkgconfig/perilune.pc'
	for file in $(CMAKE_FILES); do \
		sed 's|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|; s|@VERSION@|$(VERSION)|; s|@LIBRARIES@|$(LIBRARIES)|' \
			scripts/cmake/$$file | install -Dm644 /dev/stdin '$(DESTDIR)$(CMAKEDIR)'/$$file || exit; done

uninstall:
	rm -f '$(DESTDIR)$(BINDIR)/perilune' '$(DESTDIR)$(INCLUDEDIR)/perilune.h' \
		$(foreach f,libperilune.a libperilune.so $(SONAME) pkgconfig/perilune.pc,'$(DESTDIR)$(LIBDIR)/$f') \
		$(foreach f,$(CMAKE_FILES),'$(DESTDIR)$(CMAKEDIR)/$f') \
		$(foreach f,perilune.so perilune/mpi.so,'$(DESTDIR)$(MODULEDIR)/$f') \
		$(foreach f,perilune.lua perilune/mpi.lua,'$(DESTDIR)$(DATADIR)/definitions/$f')
	for folder in '$(DESTDIR)$(MODULEDIR)/perilune' '$(DESTDIR)$(CMAKEDIR)' \
		$(foreach f,definitions/perilune definitions/ /,'$(DESTDIR)$(DATADIR)/$f'); do \
		[ ! -d "$$folder" ] || rmdir --ignore-fail-on-non-empty "$$folder"; done

# The files that git tracks, as they are now.
dist:
	@mkdir -p $(BUILD)
	git ls-files -z > $(BUILD)/dist.list
	tar --null --files-from=$(BUILD)/dist.list --transform='s,^,$(RELEASE)/,' --owner=0 --group=0 \
		--mtime=@$$(git log -1 --format=%ct) -czf $(BUILD)/$(RELEASE).tar.gz

rock: dist
	sed 's|url = "|&file://$(abspath $(BUILD))/|' $(RELEASE)-1.rockspec > $(BUILD)/$(RELEASE)-1.rockspec
	cd $(BUILD) && luarocks --lua-version=5.4 pack $(RELEASE)-1.rockspec

.PHONY: module install-module install uninstall dist rock
