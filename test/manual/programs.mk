# The manual's fragments, inside programs that give them their surroundings and check their effect.

MANUAL := $(BUILD)/manual
MANUAL_PROGRAMS := $(BUILD)/test/manual-c $(if $(MODULE),$(BUILD)/test/manual-fortran)
TEST_PROGRAMS += $(MANUAL_PROGRAMS)
programs: $(MANUAL_PROGRAMS)

# PAGE-NAME is the listing NAME of docs/PAGE.md.
$(MANUAL)/%: $(wildcard docs/*.md)
	@mkdir -p $(@D)
	packaging/listing docs/$(firstword $(subst -, ,$*)).md $(lastword $(subst -, ,$*)) >$@

$(MANUAL)/exchange-pack.cl $(MANUAL)/kernels-step.cl:
vpath %.cl $(MANUAL)

$(BUILD)/test/manual-c: test/manual/fragments.c $(C_INPUTS) \
		$(addprefix $(MANUAL)/,exchange-plan.inc exchange-overlap.inc exchange-slice.inc kernels-call.inc) \
		$(addprefix $(BUILD)/kernels/,exchange-pack.cl.inc kernels-step.cl.inc)
	$(COMPILE_C) -I$(MANUAL) $< -o $@ $(LINK)

$(BUILD)/test/manual-fortran: test/manual/fragments.f90 $(MODULE) $(LIBRARY) \
		$(addprefix $(MANUAL)/,fortran-step.inc fortran-pointer.inc)
	$(COMPILE_F) -I$(MANUAL) $< $(MODULE) -o $@ $(LINK)
