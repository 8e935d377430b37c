VERSION := 0.2.0

BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
LUA ?= lua5.4
LUA_CFLAGS ?= $(shell $(PKG_CONFIG) --cflags lua5.4 2>/dev/null)
# Found unasked, so that `sudo make install` builds what `make` did.
LPEG_SOURCE ?= $(patsubst %/lptree.c,%,$(lastword $(sort $(wildcard lpeg-*/lptree.c))))
# Static, so that the binary starts quickly and runs where Lua is not installed.
LUA_LIBS ?= $(if $(LPEG_SOURCE),,-l:liblua5.4-lpeg.a) -l:liblua5.4.a
lpeg_objects := $(patsubst $(LPEG_SOURCE)/%.c,$(BUILD)/obj/lpeg/%.o, \
	$(if $(LPEG_SOURCE),$(wildcard $(LPEG_SOURCE)/lp*.c)))

# Callgrind's client requests are macros for any architecture; nothing of Valgrind is linked.
VALGRIND_CFLAGS ?= $(shell $(PKG_CONFIG) --cflags valgrind 2>/dev/null)

# -fPIC: pcrun takes no copy of `environ`, so a library that looks in libc first finds the real one.
own_cflags := -std=c11 -D_GNU_SOURCE -Wall -Wextra -pthread -fPIC -ftls-model=local-exec \
	-fvisibility=hidden -Isrc/include
host_cflags = $(LUA_CFLAGS) -DPCRUN_VERSION='"$(VERSION)"'
# -z now: no lazy binding inside a measurement. Lua's API is exported for C modules, and the kernels
# so that they are found as any library's workloads are. Any other name could displace a workload's.
own_ldflags := -pthread -Wl,-z,now $(foreach names,'lua_*' 'luaL_*' 'luaopen_*' 'pcrun_*', \
	-Wl,--export-dynamic-symbol=$(names))
# libiberty demangles C++ and Rust. yajl is static so that it cannot stand in for a workload's own.
JSON_LIBS ?= -l:libyajl_s.a
system_libs := -liberty $(JSON_LIBS) -lm -ldl -lrt

objects_in = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)/*.c $(1)/*/*.c))
core_objects := $(call objects_in,src/core)
kernel_objects := $(call objects_in,src/kernels)
lua_objects := $(call objects_in,src/bind) $(call objects_in,src/host)
objects := $(core_objects) $(kernel_objects) $(lua_objects) $(lpeg_objects) $(BUILD)/obj/embedded.o
preload_objects := $(call objects_in,src/preload)
embedded := $(sort $(shell find $(wildcard lua scripts) src/include -type f))

# $(call remember,TEXT) rewrites the target only when TEXT changes, which rebuilds what depends on it.
quoted = '$(subst ','\'',$(1))'
remember = @mkdir -p $(@D); echo $(call quoted,$(1)) | cmp -s - $@ || echo $(call quoted,$(1)) >$@
# One short line a step; V=1 shows the commands.
say = $(if $(V),,@$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,printf '  %-5s %s\n' $(1) $@;))

.PHONY: all demo clean FORCE
all: $(BUILD)/pcrun

include tools/make/deps.mk

$(BUILD)/pcrun: $(objects) $(BUILD)/objects.list | $(BUILD)/deps.checked
	$(call say,link)$(CC) $(CFLAGS) $(own_ldflags) $(LDFLAGS) -o $@ $(objects) $(LUA_LIBS) $(system_libs)

# Only the binding and the host are shown Lua, and the kernels see nothing but workload.h.
$(core_objects): includes = -Isrc
$(BUILD)/obj/src/core/simulate/callgrind.o $(BUILD)/obj/src/core/perf.o: \
	includes += $(VALGRIND_CFLAGS:-I%=-isystem %)
$(lua_objects): includes = -Isrc $(host_cflags)

$(BUILD)/obj/%.o: %.c $(BUILD)/flags.list | $(BUILD)/deps.checked
	@mkdir -p $(@D)
	$(call say,cc)$(CC) $(own_cflags) $(includes) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(lpeg_objects): $(BUILD)/obj/lpeg/%.o: $(LPEG_SOURCE)/%.c $(BUILD)/flags.list | $(BUILD)/deps.checked
	@mkdir -p $(@D)
	$(call say,cc)$(CC) -fPIC -DNDEBUG $(LUA_CFLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

# The library that counts a heap runs inside other programs, which have no sanitizer's runtime. Its
# stack walk starts from its own frames' unwind tables.
preload_cflags = $(filter-out -ftls-model=% -fsanitize% -O% -flto%,$(own_cflags) $(CFLAGS)) -O2 \
	-ftls-model=initial-exec -fasynchronous-unwind-tables -fno-tree-vectorize \
	-fno-builtin-malloc -fno-builtin-calloc

$(preload_objects): $(BUILD)/obj/%.o: %.c $(BUILD)/flags.list | $(BUILD)/deps.checked
	@mkdir -p $(@D)
	$(call say,cc)$(CC) $(preload_cflags) -Isrc $(CPPFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/preload.so: $(preload_objects) $(BUILD)/objects.list
	$(call say,link)$(CC) $(preload_cflags) -shared -s -Wl,-z,now,-z,defs,-Bsymbolic -o $@ \
		$(preload_objects) -ldl

$(BUILD)/embedded.c: tools/embed.lua $(BUILD)/embedded.list $(embedded) $(BUILD)/preload.so
	$(call say,embed)$(LUA) tools/embed.lua $@ $(embedded) preload.so=$(BUILD)/preload.so

$(BUILD)/obj/embedded.o: $(BUILD)/embedded.c src/host/embedded.h $(BUILD)/flags.list
	@mkdir -p $(@D)
	$(call say,cc)$(CC) $(own_cflags) -Isrc $(LUA_CFLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/flags.list: FORCE
	$(call remember,$(VERSION) $(CC) $(own_cflags) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS))

$(BUILD)/objects.list: FORCE
	$(call remember,$(objects) $(preload_objects) $(own_ldflags) $(LUA_LIBS) $(system_libs))

$(BUILD)/embedded.list: FORCE
	$(call remember,$(embedded))

demo: $(BUILD)/pcrun
	$(BUILD)/pcrun examples/tour.lua

clean:
	rm -rf $(BUILD)

include tools/make/test.mk tools/make/guest.mk tools/make/lint.mk tools/make/package.mk

.DELETE_ON_ERROR:
MAKEFLAGS += --no-print-directory
-include $(objects:.o=.d) $(preload_objects:.o=.d)
