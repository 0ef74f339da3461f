// Open MPI's registration cache, whose headers Debian's libopenmpi-dev has.
#include <opal/mca/rcache/base/base.h>

#include "card.h"

typedef struct {
	mca_rcache_base_registration_t base;
	registration pages;
} entry;

static mca_rcache_base_module_t *cache;

static int on_miss(void *context, void *address, size_t bytes, mca_rcache_base_registration_t *r) {
	card_register(&((entry *)r)->pages, address, bytes);
	return 0;
}

static int on_eviction(void *context, mca_rcache_base_registration_t *r) {
	card_deregister(&((entry *)r)->pages);
	return 0;
}

void cache_open(void) {
	mca_rcache_base_resources_t resources = {"test", NULL, sizeof(entry), on_miss, on_eviction};
	card_require((cache = mca_rcache_base_module_create("grdma", NULL, &resources)) != NULL, "mca_rcache_base_module_create");
}

void cache_use(void *buffer, size_t bytes) {
	mca_rcache_base_registration_t *r;
	card_require(!cache->rcache_register(cache, buffer, bytes, 0, MCA_RCACHE_ACCESS_ANY, &r), "rcache_register");
	card_transfer(&((entry *)r)->pages, buffer, bytes);
	cache->rcache_deregister(cache, r);
}
