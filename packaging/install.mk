# Installation and the source archive. Included by the Makefile.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
ARCHIVE := openclruntime-$(VERSION)

prefix := $(abspath $(PREFIX))
libdir := $(abspath $(LIBDIR))
fortran_dir := $(DESTDIR)$(prefix)/include/openclruntime
cmake_dir := $(DESTDIR)$(libdir)/cmake/OpenCLRunTime
pkgconfig_dir := $(DESTDIR)$(libdir)/pkgconfig

# What the static library needs, MPI included, is known once cargo-c has written its file.
FILL_IN = sed -e 's|@PREFIX@|$(prefix)|; s|@LIBDIR@|$(libdir)|; s|@VERSION@|$(VERSION)|' \
	-e "s|@PRIVATE_LIBS@|$$(sed -n 's/^Libs.private: *//p' $(pkgconfig_dir)/openclruntime.pc)|"

.PHONY: install install-prerequisites dist test-installed

install-prerequisites:
	@$(if $(word 2,$(PREFIX))$(word 2,$(LIBDIR))$(word 2,$(DESTDIR))$(findstring ~,$(PREFIX)$(LIBDIR)$(DESTDIR)),\
		$(error PREFIX, LIBDIR and DESTDIR must have no spaces, and $$HOME in place of ~))
	@packaging/prerequisites build install

install: install-prerequisites $(FROM_CARGO) $(MODULE)
	$(CARGO) cinstall $(CARGO_FLAGS) -p openclruntime --lib --prefix $(prefix) --libdir $(libdir) \
		$(if $(DESTDIR),--destdir $(DESTDIR))
	install -D -t $(DESTDIR)$(prefix)/bin $(BUILD)/oclrt
	install -D -m 644 -t $(fortran_dir) include/oclrt.f90
	install -D -m 644 -t $(fortran_dir)/fortran include/fortran/*
	install -D -m 644 -t $(DESTDIR)$(prefix)/share/doc/openclruntime LICENSE-*
	install -d $(cmake_dir)
	$(FILL_IN) packaging/OpenCLRunTimeConfig.cmake.in >$(cmake_dir)/OpenCLRunTimeConfig.cmake
	$(FILL_IN) packaging/OpenCLRunTimeConfigVersion.cmake.in >$(cmake_dir)/OpenCLRunTimeConfigVersion.cmake
ifneq ($(MODULE),)
	install -m 644 $(BUILD)/fortran/oclrt.mod $(fortran_dir)
	$(AR) rcs $(DESTDIR)$(libdir)/libopenclruntime_fortran.a $(MODULE)
	$(FILL_IN) packaging/openclruntime-fortran.pc.in >$(pkgconfig_dir)/openclruntime-fortran.pc
endif

# The last commit, with the sources of all crates that it needs.
dist:
	rm -rf $(BUILD)/dist
	mkdir -p $(BUILD)/dist/$(ARCHIVE)/.cargo
	git archive -o $(BUILD)/dist/sources.tar HEAD
	tar -xf $(BUILD)/dist/sources.tar -C $(BUILD)/dist/$(ARCHIVE)
	cd $(BUILD)/dist/$(ARCHIVE) && $(CARGO) vendor --locked vendor >../sources.toml
	cat $(BUILD)/dist/sources.toml >>$(BUILD)/dist/$(ARCHIVE)/.cargo/config.toml
	tar -czf $(BUILD)/$(ARCHIVE).tar.gz --owner=0 --group=0 -C $(BUILD)/dist $(ARCHIVE)
	rm -rf $(BUILD)/dist

test-installed:
	@packaging/prerequisites --install build run install test-installed
	@$(MAKE) dist
	test/installed/run $(BUILD)/$(ARCHIVE).tar.gz
