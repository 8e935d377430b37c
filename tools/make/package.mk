# make install, uninstall, dist, deb and test-debian.

PREFIX ?= /usr/local
# pcrun writes its own manual, completions and editor types; a cross build names a native one.
NATIVE_PCRUN ?= $(BUILD)/pcrun

generated := $(addprefix $(BUILD)/generated/,man bash zsh types)
release := pcrun-$(VERSION)
sources := $(wildcard .ci .clang-format .clang-tidy .gitignore .luacheckrc .luarc.json .stylua.toml \
	LICENSE Makefile README.md docs examples lua packaging scripts src tests tools)

# SOURCE:PLACE, under the prefix. Folders that are pcrun's alone are copied and removed whole.
installed_files := $(BUILD)/generated/man:share/man/man1/pcrun.1 \
	$(BUILD)/generated/bash:share/bash-completion/completions/pcrun \
	$(BUILD)/generated/zsh:share/zsh/site-functions/_pcrun \
	src/include/pcrun/workload.h:include/pcrun/workload.h \
	$(foreach file,$(filter-out lua/pcrun/init.lua lua/pcrun/report/format/%,$(filter lua/%.lua,$(embedded))), \
		$(file):$(file:lua/%=share/pcrun/types/%)) \
	$(BUILD)/generated/types:share/pcrun/types/pcrun/init.lua \
	$(foreach file,$(shell find $(wildcard LICENSE README.md docs examples) /dev/null -type f), \
		$(file):share/doc/pcrun/$(file))
own_folders := include/pcrun share/pcrun share/doc/pcrun
destination = $(call quoted,$(DESTDIR)$(PREFIX))

.PHONY: install uninstall dist deb test-debian

$(generated): $(BUILD)/generated/%: packaging/%.lua $(wildcard packaging/*) $(NATIVE_PCRUN)
	@mkdir -p $(@D)
	$(call say,write)$(NATIVE_PCRUN) $< >$@

install: $(BUILD)/pcrun $(generated)
	@install -D -m 755 $(BUILD)/pcrun $(destination)/bin/pcrun
	@rm -rf $(destination)/share/pcrun/types
	@for pair in $(installed_files); do install -D -m 644 $${pair%:*} $(destination)/$${pair##*:} || exit; done
	@{ printf 'prefix=%s\n' $(call quoted,$(PREFIX)) | sed 's/ /\\ /g'; \
		sed 's/@VERSION@/$(VERSION)/' packaging/pcrun.pc.in; } | \
		install -D -m 644 /dev/stdin $(destination)/share/pkgconfig/pcrun.pc
	@echo Installed $(destination)/bin/pcrun

uninstall:
	@for pair in $(installed_files); do rm -f $(destination)/$${pair##*:} || exit; done
	@rm -f $(destination)/bin/pcrun $(destination)/share/pkgconfig/pcrun.pc
	@for folder in $(own_folders); do rm -rf $(destination)/$$folder || exit; done

dist:
	@mkdir -p $(BUILD)
	@tar --create --gzip --file=$(BUILD)/$(release).tar.gz --sort=name --owner=0 --group=0 \
		--numeric-owner --mode=go=rX,u+w --transform='s,^,$(release)/,S' $(sources)
	@echo $(BUILD)/$(release).tar.gz

deb: $(BUILD)/pcrun $(generated)
	@rm -rf $(BUILD)/deb
	@$(MAKE) install PREFIX=/usr DESTDIR=$(abspath $(BUILD))/deb >/dev/null
	@packaging/deb $(BUILD)/deb $(VERSION) $(BUILD)

RELEASES ?= bullseye trixie
test-debian: dist
	@tools/deps chroot
	@tests/debian/run $(BUILD)/$(release).tar.gz $(RELEASES)
