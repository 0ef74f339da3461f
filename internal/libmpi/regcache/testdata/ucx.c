// UCX's registration cache, as Debian's libucx-dev declares it.
#include <stdlib.h>
#include <ucm/api/ucm.h>
#include <ucs/memory/rcache.h>
#include <unistd.h>

#include "card.h"

typedef struct {
	ucs_rcache_region_t region;
	registration pages;
} entry;

static ucs_rcache_t *cache;

static ucs_status_t on_miss(void *context, ucs_rcache_t *c, void *arg, ucs_rcache_region_t *r, uint16_t flags) {
	card_register(&((entry *)r)->pages, (void *)r->super.start, r->super.end - r->super.start);
	return UCS_OK;
}

static void on_eviction(void *context, ucs_rcache_t *c, ucs_rcache_region_t *r) { card_deregister(&((entry *)r)->pages); }

static void on_dump(void *context, ucs_rcache_t *c, ucs_rcache_region_t *r, char *text, size_t n) { text[0] = 0; }

void cache_open(void) {
	static const ucs_rcache_ops_t callbacks = {.mem_reg = on_miss, .mem_dereg = on_eviction, .dump_region = on_dump};
	ucs_rcache_params_t p = {.ops = &callbacks, .region_struct_size = sizeof(entry), .ucm_events = UCM_EVENT_VM_UNMAPPED};
	// This stands in for the mode "reloc", in which libc's munmap is not patched
	// either. In that mode UCX 1.13 hangs any program that starts MPICH.
	if (getenv("UCX_MEM_MMAP_HOOK_MODE")) ucm_set_external_event(UCM_EVENT_VM_UNMAPPED);
	p.alignment = p.max_alignment = getpagesize();
	p.max_regions = p.max_size = p.max_unreleased = SIZE_MAX;
	card_require(ucs_rcache_create(&p, "test", NULL, &cache) == UCS_OK, "ucs_rcache_create");
}

void cache_use(void *buffer, size_t bytes) {
	ucs_rcache_region_t *r;
	card_require(ucs_rcache_get(cache, buffer, bytes, PROT_READ | PROT_WRITE, NULL, &r) == UCS_OK, "ucs_rcache_get");
	card_transfer(&((entry *)r)->pages, buffer, bytes);
	ucs_rcache_region_put(cache, r);
}
