# The targets that install packages, and the check that stands in for them in a plain build.

dev_cache := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/pcrun-dev
# Debian 12 has none of these. The versions are fixed because each release behaves differently.
stylua_version := 2.5.2
luals_version := 3.17.1
speedscope_version := 1.25.0
actionlint_version := 1.7.12
biome_version := 2.4.10
own_stylua := $(dev_cache)/stylua-$(stylua_version)/bin/stylua
own_speedscope := $(dev_cache)/speedscope-$(speedscope_version)/bin/speedscope
own_luals := $(dev_cache)/luals-$(luals_version)/bin/lua-language-server
own_actionlint := $(dev_cache)/actionlint-$(actionlint_version)/bin/actionlint
own_biome := $(dev_cache)/biome-$(biome_version)/bin/biome
# The vendors' tables of events, which come with Linux's source.
tables_package := linux-source-6.12
own_tables := $(dev_cache)/pmu-events-$(tables_package)

# Whatever needs a package waits for these, so that `make -j deps test` installs first.
requested_deps := $(filter-out deps-tables,$(filter deps deps-%,$(MAKECMDGOALS)))

.PHONY: deps deps-bench deps-browser deps-fuzz deps-guest deps-lint deps-package deps-viewers
deps:
	@tools/deps build test

deps-bench deps-browser deps-fuzz deps-guest deps-package: deps-%:
	@tools/deps build $*

deps-bench: deps-viewers
deps-viewers: $(own_speedscope)
	@tools/deps build browser viewers

# Only a built pcrun can install them, so the build cannot wait for this one.
.PHONY: deps-tables
deps-tables: $(own_tables)
$(own_tables): | $(BUILD)/pcrun
	@fetch() { PCRUN_TABLES=$@ $(BUILD)/pcrun tables --fetch --package $(tables_package) >/dev/null; }; \
		fetch || { $$([ "$$(id -u)" -eq 0 ] || echo sudo) apt-get -qq update; fetch; }

deps-lint: $(own_stylua) $(own_luals) $(own_actionlint) $(own_biome)
	@tools/deps build lint

# Its makers' build, since conda-forge's parses only Lua 5.1.
$(own_stylua): npm_package := @johnnymorganz/stylua-bin@$(stylua_version)
$(own_speedscope): npm_package := speedscope@$(speedscope_version)
$(own_stylua) $(own_speedscope):
	@command -v npm >/dev/null || tools/deps npm
	@npm install --loglevel=error --global --ignore-scripts --prefix $(@D:/bin=) $(npm_package)

$(own_luals): conda_package := lua-language-server=$(luals_version)
$(own_actionlint): conda_package := actionlint=$(actionlint_version)
$(own_biome): conda_package := biome=$(biome_version)
$(own_luals) $(own_actionlint) $(own_biome):
	@command -v micromamba >/dev/null || { echo "micromamba is needed to install $(@F)"; exit 1; }
	@rm -rf $(@D:/bin=)
	@micromamba create --quiet --yes --prefix $(@D:/bin=) --override-channels -c conda-forge \
		$(conda_package)

checked_with = LUA=$(call quoted,$(LUA)) LUA_LIBS=$(call quoted,$(LUA_LIBS)) JSON_LIBS=$(call quoted,$(JSON_LIBS)) \
	COMPILE=$(call quoted,$(CC) $(LUA_CFLAGS) $(VALGRIND_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS))

$(BUILD)/deps.list: FORCE | $(requested_deps)
	$(call remember,$(checked_with))

$(BUILD)/deps.checked: tools/check-deps $(BUILD)/deps.list
	@$(checked_with) tools/check-deps
	@mkdir -p $(@D) && touch $@
