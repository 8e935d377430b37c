# The targets that install packages, and the check that stands in for them in a plain build.

dev_cache := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/pcrun-dev
lint_tools := $(dev_cache)/lint
# Debian 12 has neither. The versions are fixed because each release formats and infers differently.
conda_tools := stylua=2.5.2 lua-language-server=3.17.1

# Whatever needs a package waits for these, so that `make -j deps test` installs first.
requested_deps := $(filter deps deps-%,$(MAKECMDGOALS))

.PHONY: deps deps-bench deps-browser deps-fuzz deps-guest deps-lint deps-package
deps:
	@tools/deps build test

deps-bench deps-browser deps-fuzz deps-guest deps-package: deps-%:
	@tools/deps build $*

deps-lint:
	@tools/deps build lint
	@echo $(conda_tools) | cmp -s - $(lint_tools)/versions || { \
		command -v micromamba >/dev/null || { echo "micromamba is needed to install $(conda_tools)"; exit 1; }; \
		rm -rf $(lint_tools) && \
		micromamba create --quiet --yes --prefix $(lint_tools) --override-channels -c conda-forge $(conda_tools) && \
		echo $(conda_tools) >$(lint_tools)/versions; }

$(BUILD)/deps.checked: tools/check-deps | $(requested_deps)
	@LUA=$(call quoted,$(LUA)) LUA_LIBS=$(call quoted,$(LUA_LIBS)) \
		COMPILE=$(call quoted,$(CC) $(LUA_CFLAGS) $(VALGRIND_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS)) tools/check-deps
	@mkdir -p $(@D) && touch $@
