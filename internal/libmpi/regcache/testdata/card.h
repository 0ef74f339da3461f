// A model of an RDMA card, which card.c implements on one library's real registration cache.
#include <stddef.h>

// A registration holds the physical pages that a range had when it was made.
typedef struct {
	char *first_page;
	size_t pages;
	int *pipes;
} registration;

// The cache calls these on a miss and on an eviction.
void card_register(registration *r, void *address, size_t bytes);
void card_deregister(registration *r);
// card_transfer counts a use of r for a buffer, and whether r has the buffer's pages.
void card_transfer(registration *r, char *buffer, size_t bytes);
void card_require(int ok, const char *what);

// Each cache's file has these. cache_use looks a buffer up, and calls card_transfer.
void cache_open(void);
void cache_use(void *buffer, size_t bytes);
