# make          builds the library, the tool and the examples into build/
# make run      evolves a wave on two ranks
# make test     runs the test suite
# make test-cactus CACTUS_EXE=...  compares device and host-only runs in a built Cactus
# make stage    gathers the built test suite in build/stage, for a machine without compilers
# make install  installs under PREFIX
# make dist     writes a source archive that builds offline
# docs/install.md describes the variables.

MPI ?= yes
MPICC ?= mpicc
MPIFC ?= $(subst mpicc,mpifort,$(MPICC))
MPIRUN ?= $(subst mpicc,mpirun,$(MPICC))
FORTRAN ?= yes
PROFILE ?= release
BUILD ?= build
CARGO ?= cargo
CFLAGS ?= -O2 -g
FFLAGS ?= -O2 -g
# Only the tests insist, so that a newer compiler's warnings stop nobody's build.
WERROR ?=
# Not in CFLAGS, which cargo passes on to the C parts of crates.
SANITIZE ?=
ifeq ($(origin FC),default)
FC := gfortran
endif

ifeq ($(MPI),no)
FEATURES := --no-default-features
C_COMPILER := $(CC)
F_COMPILER := $(FC)
MPI_ID := serial
else
C_COMPILER := $(MPICC)
F_COMPILER := $(MPIFC)
MPI_ID := mpi-$(firstword $(shell { $(MPICC) -show; echo "$$MPI_PKG_CONFIG $$CRAY_MPICH_DIR"; } 2>&1 | cksum))
# Lets the library and the tool find an MPI that lies off the loader's path.
MPI_FOLDERS := $(filter-out /usr/lib% /lib%,$(patsubst -L%,%,$(filter -L%,$(subst ",,$(shell $(MPICC) -show 2>/dev/null)))))
ifneq ($(MPI_FOLDERS),)
override RUSTFLAGS += $(MPI_FOLDERS:%=-Clink-arg=-Wl,-rpath,%)
export RUSTFLAGS
endif
endif

# Cargo does not notice a change of MPI, so each gets a folder. A debug build with the default MPI
# shares its work with plain cargo commands.
ifeq ($(PROFILE) $(MPI) $(MPICC),dev yes mpicc)
TARGET_DIR ?= target
else
TARGET_DIR ?= target/$(MPI_ID)
endif
ARTIFACTS := $(TARGET_DIR)/$(patsubst dev,debug,$(PROFILE))
PACKAGES := -p openclruntime -p oclrt
CARGO_FLAGS := --profile $(PROFILE) --target-dir $(TARGET_DIR) $(FEATURES)

export MPI MPICC MPIFC MPIRUN FORTRAN CARGO CC FC
export OCLRT_BUILD_DIR := $(abspath $(BUILD))
MAKEFLAGS += --no-print-directory

LIBRARY := $(BUILD)/libopenclruntime.so
FROM_CARGO := $(LIBRARY) $(BUILD)/oclrt
MODULE := $(if $(filter yes,$(FORTRAN)),$(BUILD)/fortran/oclrt.o)
ifneq ($(MPI),no)
EXAMPLES := $(BUILD)/wave $(BUILD)/lattice-boltzmann $(if $(MODULE),$(BUILD)/wave-fortran)
TEST_SOURCES := $(wildcard test/c/*.c $(if $(MODULE),test/fortran/*.f90))
TEST_PROGRAMS := $(addprefix $(BUILD)/test/,$(basename $(notdir $(TEST_SOURCES))) dmda-compare)
# An installed PETSc is built for the default MPI.
PETSC ?= $(if $(filter mpicc,$(MPICC)),$(shell pkg-config --exists PETSc 2>/dev/null && echo yes))
RECORDINGS := $(if $(filter yes,$(PETSC)),$(BUILD)/test/dmda-ghosts)
endif
TEST_PROGRAMS += $(BUILD)/examples/heat $(BUILD)/tutorial/heat-c $(if $(MODULE),$(BUILD)/tutorial/heat-fortran)

.PHONY: all programs run test stage header lint clean prerequisites FORCE
.DELETE_ON_ERROR:
.SUFFIXES:

all: $(FROM_CARGO) $(MODULE) $(EXAMPLES)

programs: all $(TEST_PROGRAMS) $(RECORDINGS)

# These two start make anew, since what they install changes the variables above.
run:
	@packaging/prerequisites --install build run
	@$(MAKE) all
	$(if $(filter no,$(MPI)),$(error the wave example needs MPI))
	. packaging/mpi-environment && $(MPIRUN) -np 2 $(BUILD)/wave examples/wave/wave.par

test:
	@packaging/prerequisites --install build run test
	@$(MAKE) cargo-test WERROR=-Werror

.PHONY: test-cactus
test-cactus:
	test/cactus/run.sh $(CASES)

.PHONY: cargo-test
cargo-test: programs
	$(CARGO) test $(CARGO_FLAGS) $(PACKAGES) --no-fail-fast $(TEST_FLAGS)

STAGE ?= $(BUILD)/stage
stage: programs
	$(CARGO) test $(CARGO_FLAGS) $(PACKAGES) --no-run --message-format json-render-diagnostics >$(BUILD)/tests.json
	packaging/stage $(STAGE) $(BUILD) $(patsubst $(BUILD)/%,%,$(FROM_CARGO) $(EXAMPLES) $(TEST_PROGRAMS)) <$(BUILD)/tests.json
	$(if $(RECORDINGS),cp -R $(RECORDINGS) $(STAGE)/build/test)

header:
	@mkdir -p $(BUILD)
	$(CARGO) run -q -p oclrt-header >$(BUILD)/oclrt.h.new
	mv $(BUILD)/oclrt.h.new include/oclrt.h

lint:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets -- -D warnings
	$(CARGO) run -q -p oclrt-header | diff -u include/oclrt.h - || { echo "include/oclrt.h is out of date: run 'make header'"; false; }

clean:
	rm -rf build target

prerequisites:
	@packaging/prerequisites build

# Rust

.PHONY: cargo-build
cargo-build: prerequisites
	$(CARGO) build $(CARGO_FLAGS) $(PACKAGES)

$(FROM_CARGO): $(BUILD)/%: cargo-build
	@cmp -s $(ARTIFACTS)/$* $@ || install -D $(ARTIFACTS)/$* $@

# Apart from the rest, since an example brings in the tests' dependencies.
$(BUILD)/examples/heat: $(FROM_CARGO) FORCE
	$(CARGO) build $(CARGO_FLAGS) $(PACKAGES) --examples
	@install -D $(ARTIFACTS)/examples/heat $@

# C and Fortran. Without contraction, and with scalar sines, both give the same bits.

COMPILE_C := $(C_COMPILER) -std=gnu11 -Wall -Wextra $(WERROR) -ffp-contract=off $(CFLAGS) $(SANITIZE) -Iinclude -I$(BUILD)/kernels
COMPILE_F := $(F_COMPILER) -Wall -Wextra $(WERROR) -ffp-contract=off $(FFLAGS) -fno-tree-vectorize -J$(BUILD)/fortran -I$(BUILD)/kernels
LINK := $(LDFLAGS) -L$(BUILD) -lopenclruntime -lm -Wl,-rpath,'$$ORIGIN:$$ORIGIN/..'
C_INPUTS := $(LIBRARY) $(BUILD)/commands $(wildcard include/*.h examples/*.h examples/*/*.h test/c/*.h)

# Changes when the commands do, so that nothing stays built for another MPI.
$(BUILD)/commands: FORCE | prerequisites
	@mkdir -p $(BUILD)/kernels $(BUILD)/fortran $(BUILD)/test $(BUILD)/tutorial
	@echo "$(MPI_ID) $(COMPILE_C) $(COMPILE_F) $(LDFLAGS)" >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

vpath %.cl $(wildcard examples/*/)

# A kernel file as a C string, and as Fortran statements that append to `source`.
$(BUILD)/kernels/%.cl.inc: %.cl $(BUILD)/commands
	sed 's/[\\"]/\\&/g; s/.*/"&\\n"/' $< >$@

$(BUILD)/kernels/%.cl.fi: %.cl $(BUILD)/commands
	sed "s/'/''/g; s/.*/source = source\/\/'&'\/\/achar(10)/" $< >$@

$(BUILD)/lattice-boltzmann: examples/lattice_boltzmann/lattice_boltzmann.c $(BUILD)/kernels/lattice_boltzmann.cl.inc $(C_INPUTS)
	$(COMPILE_C) $< -o $@ $(LINK)

$(BUILD)/wave: examples/wave/wave.c $(BUILD)/kernels/wave.cl.inc $(C_INPUTS)
	$(COMPILE_C) $< -o $@ $(LINK)

$(BUILD)/fortran/oclrt.o: include/oclrt.f90 $(wildcard include/fortran/*) $(BUILD)/commands
	$(COMPILE_F) -fPIC -c $< -o $@

$(BUILD)/wave-fortran: examples/wave/wave.f90 examples/wave/host_exchange.inc $(BUILD)/kernels/wave.cl.fi $(MODULE) $(LIBRARY)
	$(COMPILE_F) $< $(MODULE) -o $@ $(LINK)

$(BUILD)/test/%: test/c/%.c $(C_INPUTS)
	$(COMPILE_C) $< -o $@ $(LINK) -Wl,--as-needed -lOpenCL

$(BUILD)/test/dmda-compare: test/petsc/compare.c test/petsc/recording.h $(C_INPUTS)
	$(COMPILE_C) $< -o $@ $(LINK)

$(BUILD)/test/dmda-record: test/petsc/record.c test/petsc/recording.h $(BUILD)/commands
	$(COMPILE_C) $< -o $@ $$(pkg-config --cflags --libs PETSc)

$(BUILD)/test/dmda-ghosts: $(BUILD)/test/dmda-record
	rm -rf $@ && mkdir -p $@.new
	. packaging/mpi-environment && $(MPIRUN) -np 8 $< $@.new
	mv $@.new $@

$(BUILD)/test/%: test/fortran/%.f90 $(MODULE) $(LIBRARY) $(wildcard test/fortran/*.fi)
	$(COMPILE_F) $< $(MODULE) -o $@ $(LINK)

$(BUILD)/tutorial/heat.c $(BUILD)/tutorial/heat.f90: docs/tutorial.md $(BUILD)/commands
	packaging/listing $< $(@F) >$@

$(BUILD)/tutorial/heat-c: $(BUILD)/tutorial/heat.c $(C_INPUTS)
	$(COMPILE_C) $< -o $@ $(LINK)

$(BUILD)/tutorial/heat-fortran: $(BUILD)/tutorial/heat.f90 $(MODULE) $(LIBRARY)
	$(COMPILE_F) $< $(MODULE) -o $@ $(LINK)

include packaging/install.mk

ifneq ($(MPI),no)
include test/faults/programs.mk
include test/manual/programs.mk
endif
