VERSION := 0.1.0

BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
LUA ?= lua5.4
LUA_CFLAGS ?= $(shell $(PKG_CONFIG) --cflags lua5.4)
# Static, so that the binary starts quickly and runs where Lua is not installed.
LUA_LIBS ?= -l:liblua5.4-lpeg.a -l:liblua5.4.a

own_cflags := -std=c11 -D_GNU_SOURCE -Wall -Wextra -pthread -fvisibility=hidden -Isrc/include
# -z now: no lazy binding inside a measurement. -E: Lua's API is exported for C modules,
# and the kernels so that they are found as any library's workloads are.
own_ldflags := -pthread -Wl,-z,now -Wl,-E
host_cflags = $(LUA_CFLAGS) -DPCRUN_VERSION='"$(VERSION)"'
system_libs := -ldw -lelf -lm -ldl

objects_in = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)/*.c $(1)/*/*.c))
core_objects := $(call objects_in,src/core)
kernel_objects := $(call objects_in,src/kernels)
lua_objects := $(call objects_in,src/bind) $(call objects_in,src/host)
objects := $(core_objects) $(kernel_objects) $(lua_objects) $(BUILD)/obj/embedded.o
embedded := $(sort $(shell find $(wildcard lua scripts) -type f)) src/include/pcrun/workload.h
unit_tests := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/*_test.c))

.PHONY: all test clean FORCE
all: $(BUILD)/pcrun

$(BUILD)/pcrun: $(objects)
	$(CC) $(CFLAGS) $(own_ldflags) $(LDFLAGS) -o $@ $^ $(LUA_LIBS) $(system_libs)

# Only the binding and the host are shown Lua, and the kernels see nothing but workload.h.
$(core_objects): includes := -Isrc
$(lua_objects): includes = -Isrc $(host_cflags)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(own_cflags) $(includes) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# Rewritten only when the list changes, so that a removed file is noticed.
$(BUILD)/embedded.list: FORCE
	@mkdir -p $(@D)
	@echo $(embedded) | cmp -s - $@ || echo $(embedded) >$@

$(BUILD)/embedded.c: tools/embed.lua $(BUILD)/embedded.list $(embedded)
	@echo $(LUA) tools/embed.lua $@ ...
	@$(LUA) tools/embed.lua $@ $(embedded)

$(BUILD)/obj/embedded.o: $(BUILD)/embedded.c src/host/embedded.h
	@mkdir -p $(@D)
	$(CC) $(own_cflags) -Isrc $(LUA_CFLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/unit/%: tests/unit/%.c tests/unit/check.h $(core_objects)
	@mkdir -p $(@D)
	$(CC) $(own_cflags) -Isrc $(CPPFLAGS) $(CFLAGS) $(own_ldflags) $(LDFLAGS) -o $@ $< \
		$(core_objects) $(system_libs)

test: $(BUILD)/pcrun $(unit_tests)
	tests/run $(BUILD) $(TESTS)

clean:
	rm -rf $(BUILD)

dev_cache := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/pcrun-dev
lint_tools := $(dev_cache)/lint
include tools/make/lint.mk

.DELETE_ON_ERROR:
-include $(objects:.o=.d)
