# make test, test-sanitized, test-tools, fuzz and bench. TESTS= chooses the files; tests/run lists
# the other switches.

product_tests := $(sort $(wildcard tests/unit/*_test.c tests/spec/*_spec.lua tests/cli/*_spec.lua \
	tests/pmu/*_spec.lua tests/release/*_spec.lua))
tests := $(or $(TESTS),$(product_tests))
# These spend their time in compilers, Valgrind or Lua, so a second run would mostly repeat the first.
slow_tests := $(wildcard tests/spec/compile_*_spec.lua tests/*/simulate*_spec.lua \
	tests/*/examples_spec.lua tests/cli/own_*_spec.lua) tests/cli/suites_spec.lua \
	tests/spec/docs_spec.lua tests/spec/grammars_spec.lua tests/release/flags_spec.lua \
	tests/release/formats_spec.lua tests/cli/revisions_spec.lua tests/cli/viewers_spec.lua \
	tests/cli/google_benchmark_spec.lua
unit_programs = $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(filter tests/unit/%.c,$(1)))

sanitizers := address,undefined
sanitized_cflags := -O1 -g -fno-omit-frame-pointer -fno-sanitize-recover=all

.PHONY: test test-sanitized test-tools fuzz run-fuzzers bench
test: $(BUILD)/pcrun $(call unit_programs,$(tests))
	@SPEEDSCOPE=$(own_speedscope) ONCE='$(if $(TESTS),,$(slow_tests))' tests/run $(BUILD) $(tests)

test-sanitized: | $(requested_deps)
	@$(MAKE) test BUILD=$(BUILD)/sanitized CFLAGS='$(sanitized_cflags) -fsanitize=$(sanitizers)' \
		TESTS='$(or $(TESTS),$(filter-out $(slow_tests),$(product_tests)))'

tool_tests := $(or $(TESTS),$(wildcard tests/tools/*_spec.lua))
test-tools: $(BUILD)/pcrun | $(if $(filter %/real_tables_spec.lua,$(tool_tests)),deps-tables)
	@REAL_TABLES=$(own_tables) LUALS=$(LUALS) RUN_AS=self tests/run $(BUILD) $(tool_tests)

$(BUILD)/unit/%: tests/unit/%.c $(core_objects) $(kernel_objects)
	@mkdir -p $(@D)
	$(call say,link)$(CC) $(own_cflags) -Isrc $(CPPFLAGS) $(CFLAGS) $(own_ldflags) $(LDFLAGS) -MMD -MP \
		-o $@ $< $(core_objects) $(kernel_objects) $(system_libs)

FUZZ_RUNS ?= 200000
FUZZ_SECONDS ?= 20
FUZZ_SEED ?= 1
fuzzers := $(patsubst tests/fuzz/%.c,$(BUILD)/fuzzers/%,$(wildcard tests/fuzz/*_fuzz.c))

fuzz: | $(requested_deps)
	@$(MAKE) run-fuzzers BUILD=$(BUILD)/fuzz CC=clang \
		CFLAGS='$(sanitized_cflags) -fsanitize=fuzzer-no-link,$(sanitizers)'

run-fuzzers: $(fuzzers)
	@tests/fuzz/run $(FUZZ_RUNS) $(FUZZ_SECONDS) $(FUZZ_SEED) $(fuzzers)

$(BUILD)/fuzzers/%: tests/fuzz/%.c $(core_objects)
	@mkdir -p $(@D)
	$(call say,link)$(CC) $(own_cflags) -Isrc $(CFLAGS) -fsanitize=fuzzer -MMD -MP \
		-o $@ $< $(core_objects) $(system_libs)

bench: $(BUILD)/pcrun
	@status=0; for file in $(or $(TESTS),$(sort $(wildcard tests/bench/*_bench.lua))); do \
		printf '\n== %s\n' $$file; \
		SPEEDSCOPE=$(own_speedscope) LUA_PATH_5_4='tests/?.lua;tests/?/init.lua;;' \
			$(BUILD)/pcrun $$file || status=1; \
	done; exit $$status

-include $(wildcard $(BUILD)/unit/*.d $(BUILD)/fuzzers/*.d)
