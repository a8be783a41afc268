/* LMDB trusts its own pages: it follows a junk one out of the map, and a junk list of free pages
 * would have it overwrite live ones. So its two trees are walked once, before it sees them.
 *
 * The structures are those of LMDB's data format 1, which its header does not export. */
#include "alloc.h"
#include "errors.h"
#include "store/embedded/data_internal.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

_Static_assert(MDB_VERSION_MAJOR == 0, "another LMDB may not open the files of this one");

#define NO_PAGE SIZE_MAX

enum {
    LMDB_DATA_FORMAT = 1,
    ROOT_PAGES = 2,
    TREES = 2, /* the free pages, and the records */
    DEEPEST_TREE = 32,
    PAGE_BRANCH = 1,
    PAGE_LEAF = 2,
    NODE_OVERFLOWS = 1,
};

typedef struct page_head {
    size_t number;
    uint16_t padding;
    uint16_t kind;
    uint16_t offsets_end; /* the nodes' offsets follow the head */
    uint16_t nodes_start;
} page_head;

typedef struct node_head {
    uint32_t size;  /* of the data; in a branch, the child's number */
    uint16_t flags; /* in a branch, that number's high bits */
    uint16_t key_size;
} node_head;

typedef struct tree_head {
    uint32_t padding;
    uint16_t flags;
    uint16_t depth;
    size_t branch_pages;
    size_t leaf_pages;
    size_t overflow_pages;
    size_t entries;
    size_t root;
} tree_head;

typedef struct root_page {
    page_head head;
    uint32_t magic;
    uint32_t format;
    void *address;
    size_t map_size;
    tree_head trees[TREES];
    size_t last_page;
    size_t commit;
} root_page;

typedef struct page_walk {
    const data_file *file;
    size_t page_size;
    size_t last_page;
    size_t pages_left; /* so that pages that lead to each other end the walk */
    size_t entries;
    char *pages; /* one for each level */
} page_walk;

static lw_error *damaged(const page_walk *self, size_t number) {
    return lw_error_new(LW_ERROR_SYSTEM, "%s is damaged: page %zu makes no sense", self->file->name,
                        number);
}

static lw_error *read_page(void *out, size_t size, const page_walk *self, size_t number) {
    ssize_t count = pread(self->file->descriptor, out, size, (off_t)(number * self->page_size));
    if (count < 0)
        return data_file_check(self->file, errno, "read");
    return (size_t)count == size ? NULL : damaged(self, number);
}

/* False if the node does not lie within its page. */
static bool read_node(node_head *out, const page_walk *self, const char *page, size_t position) {
    const page_head *head = (const page_head *)(const void *)page;
    uint16_t offset = 0;
    memcpy(&offset, page + position, sizeof offset);
    if (offset < head->nodes_start || offset + sizeof *out > self->page_size)
        return false;
    memcpy(out, page + offset, sizeof *out);
    size_t end = offset + sizeof *out + out->key_size;
    if (head->kind == PAGE_BRANCH)
        return end <= self->page_size;
    end += out->flags == NODE_OVERFLOWS ? sizeof(size_t) : out->size;
    return out->flags <= NODE_OVERFLOWS && end <= self->page_size;
}

/* `height` is 0 for a leaf. */
static lw_error *check_page(page_walk *self, size_t number, size_t height) {
    if (number > self->last_page || self->pages_left-- == 0)
        return damaged(self, number);
    char *page = self->pages + (height * self->page_size);
    lw_error *err = read_page(page, self->page_size, self, number);
    if (err)
        return err;
    const page_head *head = (const page_head *)(const void *)page;
    if (head->number != number || head->kind != (height > 0 ? PAGE_BRANCH : PAGE_LEAF) ||
        head->offsets_end <= sizeof *head || head->offsets_end % sizeof(uint16_t) != 0 ||
        head->offsets_end > head->nodes_start || head->nodes_start > self->page_size)
        return damaged(self, number);

    for (size_t at = sizeof *head; at < head->offsets_end && !err; at += sizeof(uint16_t)) {
        node_head node;
        if (!read_node(&node, self, page, at))
            return damaged(self, number);
        uint64_t high_bits = (uint64_t)node.flags << (sizeof node.size * CHAR_BIT);
        if (height > 0)
            err = check_page(self, (size_t)(high_bits | node.size), height - 1);
        else
            self->entries++;
    }
    return err;
}

static lw_error *check_tree(page_walk *self, const tree_head *tree) {
    self->entries = 0;
    lw_error *err = NULL;
    if (tree->root != NO_PAGE)
        err = tree->depth > 0 && tree->depth <= DEEPEST_TREE
                  ? check_page(self, tree->root, tree->depth - 1U)
                  : damaged(self, tree->root);
    if (!err && self->entries != tree->entries)
        return lw_error_new(LW_ERROR_SYSTEM,
                            "%s is damaged: it has %zu entries, and should have %zu",
                            self->file->name, self->entries, tree->entries);
    return err;
}

lw_error *data_file_check_pages(const data_file *self) {
    page_walk walk = {.file = self, .page_size = data_file_page_size(self)};
    root_page roots[ROOT_PAGES] = {0};
    lw_error *err = NULL;
    for (size_t i = 0; i < ROOT_PAGES && !err; i++)
        err = read_page(&roots[i], sizeof roots[i], &walk, i);
    const root_page *latest = &roots[roots[1].commit > roots[0].commit];
    if (err || latest->format != LMDB_DATA_FORMAT)
        return err;

    walk.last_page = latest->last_page;
    walk.pages_left = latest->last_page;
    walk.pages = alloc_bytes(DEEPEST_TREE * walk.page_size);
    for (size_t i = 0; i < TREES && !err; i++)
        err = check_tree(&walk, &latest->trees[i]);
    alloc_free(walk.pages);
    return err;
}
