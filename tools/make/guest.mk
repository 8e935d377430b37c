# make arm64 and test-pmu: the cross build, and the hardware tests in the guest of tests/vm/.

ARM64_CFLAGS ?= -O2 -g
guest_tests := $(or $(TESTS),$(sort $(wildcard tests/pmu/*_spec.lua)))
guest_fixtures := $(patsubst tests/pmu/%.c,$(BUILD)/%.so,$(wildcard tests/pmu/workloads/*.c)) \
	$(patsubst tests/pmu/%.c,$(BUILD)/%,$(wildcard tests/pmu/programs/*.c))

.PHONY: arm64 test-pmu guest-files
arm64: deps-guest | $(requested_deps)
	@sysroot=$$(tests/vm/image)/sysroot && $(MAKE) guest-files BUILD=$(BUILD)/arm64 \
		CC="aarch64-linux-gnu-gcc --sysroot=$$sysroot" CFLAGS='$(ARM64_CFLAGS)' CPPFLAGS= LDFLAGS= \
		LUA_CFLAGS="-I$$sysroot/usr/include/lua5.4"

test-pmu: arm64
	@RUN_AS=guest tests/run $(BUILD)/arm64 $(guest_tests)

guest-files: $(BUILD)/pcrun $(guest_fixtures) $(call unit_programs,$(guest_tests))
	@mkdir -p $(BUILD)/workloads $(BUILD)/programs

# tests/harness/native.lua compiles these with the same flags where there is a compiler.
$(BUILD)/workloads/%.so: tests/pmu/workloads/%.c src/include/pcrun/workload.h
	@mkdir -p $(@D)
	$(call say,cc)$(CC) $(CFLAGS) $(fixture_cflags) -shared -fPIC -o $@ $<

$(BUILD)/programs/%: tests/pmu/programs/%.c
	@mkdir -p $(@D)
	$(call say,cc)$(CC) $(CFLAGS) $(fixture_cflags) -o $@ $<

fixture_cflags := -D_GNU_SOURCE -Wall -Wextra -pthread -Isrc/include
