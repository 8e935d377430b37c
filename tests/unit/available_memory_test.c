/* The kernels' reading of memory limits, on folders that stand in for /proc and /sys. */
#include "check.h"
#include "kernels/support/available.h"

#include <string.h>

#define MIB ((uint64_t)1 << 20)

static void check_limit(const char *machine, uint64_t bytes, const char *limit)
{
    char root[128];
    snprintf(root, sizeof root, "tests/fixtures/memory/%s", machine);
    struct kernel_available available = kernel_available_memory(root);
    CHECK_EQUAL(available.bytes, bytes);
    CHECK(strstr(available.limit, limit));
}

static void with_no_limit_the_machine_decides(void)
{
    check_limit("unlimited", 900 * MIB, "machine");
}

static void an_ancestors_limit_binds_and_its_page_cache_is_free(void)
{
    check_limit("cgroup2", (500 - 300 + 40 + 60) * MIB, "cgroup");
}

static void a_version_1_container_sees_only_the_mounts_folder(void)
{
    check_limit("cgroup1", (256 - 100 + 10) * MIB, "cgroup");
}

int main(void)
{
    RUN(with_no_limit_the_machine_decides);
    RUN(an_ancestors_limit_binds_and_its_page_cache_is_free);
    RUN(a_version_1_container_sees_only_the_mounts_folder);
}
