# make lint and make format. FILES='a.c lua/pcrun/event' limits them to those files and folders.

STYLUA ?= $(if $(shell test -x $(own_stylua) && echo installed),$(own_stylua),stylua)
LUALS ?= $(if $(shell test -x $(own_luals) && echo installed),$(own_luals),lua-language-server)
ACTIONLINT ?= $(if $(shell test -x $(own_actionlint) && echo installed),$(own_actionlint),actionlint)
BIOME ?= $(if $(shell test -x $(own_biome) && echo installed),$(own_biome),biome)
FILES ?= $(wildcard .ci examples lua scripts src tests tools packaging)

ifneq ($(filter lint% format,$(MAKECMDGOALS)),)
$(foreach file,$(FILES),$(if $(wildcard $(file)),,$(error FILES: there is no $(file))))
lint_files := $(sort $(shell find $(patsubst $(CURDIR)/%,%,$(FILES:./%=%)) -type f \
	-not -path 'tests/release/[0-9]*'))
lint_shell := $(shell grep -lIE '^\#!.*[/ ](ba)?sh$$|^\# shellcheck shell=' /dev/null \
	$(filter-out %.c %.h %.in %.lua %.md,$(lint_files)))
endif
lint_c := $(filter %.c,$(lint_files))
lint_clang_format := $(filter %.c %.h %.cc %.cpp,$(lint_files))
lint_cxx := $(filter src/include/benchmark/%,$(lint_files))
lint_lua := $(filter %.lua,$(lint_files))
lint_web := $(filter %.js %.css,$(lint_files))
lint_workflows := $(filter %workflow.yml,$(lint_files))
lint_typed := $(filter-out tests/%,$(lint_lua))
lint_cflags = $(own_cflags) -Werror -Isrc $(host_cflags) $(VALGRIND_CFLAGS:-I%=-isystem %)

lint_steps := $(if $(lint_clang_format),lint-clang-format) $(if $(lint_shell),lint-shellcheck) \
	$(if $(lint_lua),lint-stylua lint-luacheck) $(if $(lint_typed),lint-types) \
	$(if $(lint_workflows),lint-actionlint) $(if $(lint_cxx),lint-cxx) $(if $(lint_web),lint-biome) \
	$(addprefix lint-warnings/,$(lint_c)) $(addprefix lint-tidy/,$(lint_c))

.PHONY: lint format lint-tools $(lint_steps)
lint: $(lint_steps)
	@echo "lint: $(words $(lint_clang_format) $(lint_lua) $(lint_shell) $(lint_workflows) $(lint_web)) files are clean"

$(lint_steps) format: | lint-tools
lint-tools: | $(requested_deps)
	@for tool in clang clang-format clang-tidy luacheck shellcheck $(STYLUA) $(LUALS) $(ACTIONLINT) $(BIOME); do \
		command -v $$tool >/dev/null || { echo "$$tool is missing: run 'make deps-lint'"; exit 1; }; \
	done

lint-clang-format:
	@clang-format --dry-run --Werror $(lint_clang_format)

lint-shellcheck:
	@shellcheck --external-sources --format=gcc $(lint_shell)

lint-actionlint:
	@$(ACTIONLINT) $(lint_workflows)

lint-biome:
	@$(BIOME) check --error-on-warnings --reporter=github $(lint_web)

lint-stylua:
	@$(STYLUA) --config-path .stylua.toml --check $(lint_lua)

lint-luacheck:
	@luacheck --formatter plain $(lint_lua)

lint-types:
	@mkdir -p $(BUILD)/luals
	@$(LUA) tools/typecheck.lua $(LUALS) $(BUILD)/luals $(lint_typed)

# benchmark/benchmark.h, through a suite that uses its macros. The suite's spec compiles it as C++11.
lint-cxx:
	@for compiler in 'g++ -std=c++20' 'clang++ -std=c++11' 'clang++ -std=c++20'; do \
		$$compiler -Wall -Wextra -Werror -fsyntax-only -DPCRUN_BENCHMARK_WARNINGS -Isrc/include \
			tests/fixtures/suite/features.cc || exit 1; \
	done

# gcc finds some faults only while it optimises.
$(addprefix lint-warnings/,$(lint_c)): lint-warnings/%:
	@gcc $(lint_cflags) -O2 -S -o /dev/null $*
	@clang $(lint_cflags) -fsyntax-only $*

$(addprefix lint-tidy/,$(lint_c)): lint-tidy/%:
	@clang-tidy --quiet $* -- $(lint_cflags) -fno-caret-diagnostics

format:
	$(if $(lint_clang_format),@clang-format -i $(lint_clang_format))
	$(if $(lint_lua),@$(STYLUA) --config-path .stylua.toml $(lint_lua))
	$(if $(lint_web),@$(BIOME) check --write --linter-enabled=false --reporter=github $(lint_web))
