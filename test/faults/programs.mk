# The programs that test/faults/main.rs starts, and the OpenCL shim that they load.

FAULTS := $(BUILD)/test/faults-
FAULT_PROGRAMS := $(BUILD)/test/libshim.so $(addprefix $(FAULTS),sweep misuse cases soak)
TEST_PROGRAMS += $(FAULT_PROGRAMS)
programs: $(FAULT_PROGRAMS)

$(BUILD)/test/libshim.so: $(wildcard test/faults/shim/*) $(BUILD)/commands
	$(CC) -std=gnu11 -Wall -Wextra $(WERROR) $(CFLAGS) -shared -fPIC -Wl,-Bsymbolic $(filter %.c,$^) -o $@ -ldl -pthread

$(FAULTS)sweep: test/faults/steps.c test/faults/pmpi.c
$(FAULTS)soak: test/faults/pmpi.c

$(FAULTS)%: test/faults/%.c $(wildcard test/faults/*.h) test/faults/shim/shim.h $(C_INPUTS)
	$(COMPILE_C) -DCL_TARGET_OPENCL_VERSION=120 $(filter %.c,$^) -o $@ $(LINK) -Wl,--as-needed -lOpenCL -ldl -pthread

# The suite on other implementations. Debug builds compile faster, and check for overflow.

.PHONY: test-large test-strict test-mpich test-oclgrind test-asan
CHECKED := PROFILE=dev WERROR=-Werror BUILD=$(BUILD)/checked
ON_MPICH := PROFILE=dev WERROR=-Werror BUILD=$(BUILD)/mpich MPICC=mpicc.mpich MPIFC=mpifort.mpich MPIRUN=mpirun.mpich

test-large:
	@packaging/prerequisites --install build run test
	@$(MAKE) cargo-test WERROR=-Werror TEST_FLAGS="-- --ignored --test-threads=1"

test-strict:
	@$(MAKE) programs $(CHECKED)
	OPENCL_DYLIB_PATH=$(abspath $(BUILD))/checked/test/libshim.so OCLRT_SHIM=late,discrete,nvidia \
		$(MAKE) cargo-test $(CHECKED) TEST_FLAGS="--test store --test kernels_arithmetic --test exchange --test wave"

# MPICH's ranks spin while they wait, so the runs on many more ranks than cores are left out.
test-mpich:
	@$(ON_MPICH) packaging/prerequisites --install build run test
	@$(MAKE) cargo-test $(ON_MPICH) \
		TEST_FLAGS="--test wave --test exchange --test faults -- $(addprefix --skip ,random_layouts edge_cases opencl_call lost soak dev_shm)"
	@$(MAKE) all $(CHECKED)
	. packaging/mpi-environment && for pair in mpich:checked openmpi:mpich; do \
		mpicc.$${pair%:*} -Iinclude -DCL_TARGET_OPENCL_VERSION=120 test/faults/cases.c -o $(BUILD)/mismatched -lOpenCL -ldl -pthread \
			-Wl,--no-as-needed -L$(BUILD)/$${pair#*:} -lopenclruntime && \
		LD_LIBRARY_PATH=$(BUILD)/$${pair#*:} $(BUILD)/mismatched another_mpi || exit; \
	done

test-oclgrind:
	@packaging/prerequisites --install build run test oclgrind
	@$(MAKE) programs $(CHECKED)
	test/faults/under-oclgrind $(BUILD)/checked

# MPI and the OpenCL compiler leak, so leaks are left to the shim's counts and to the soak.
# That compiler also replaces a thread's signal stack, which the sanitizer would try to unmap.
test-asan:
	ASAN_OPTIONS=detect_leaks=0:use_sigaltstack=0 $(MAKE) cargo-test PROFILE=dev WERROR=-Werror BUILD=$(BUILD)/asan \
		SANITIZE=-fsanitize=address TEST_FLAGS="--test wave --test kernels_call --test faults -- --skip soak --skip opencl_call --skip lost"
