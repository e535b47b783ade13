/* A QEMU plugin that counts guest instructions, and how often each block follows each other one.
 *
 * The guest calls close(-4242) to start and close(-4243) to stop. The file named by FLOW_FILE then
 * holds the instructions and the bytes of memory traffic, and a line "address length next_address
 * times" for each edge that was taken. Traffic is slow to model, so it is 0 until close(-4244).
 * Counters are not atomic: the guest must run one thread.
 */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "cache.h"

enum { SYS_CLOSE = 57, START = -4242, STOP = -4243, MODEL_CACHES = -4244 };
enum { LOADS_AND_STORES = 3 };

/* Debian ships no qemu-plugin.h. This is the interface of QEMU 7.2: see plugin-qemu.sh. */
int qemu_plugin_version = 1;
size_t qemu_plugin_tb_n_insns(const void *tb);
uint64_t qemu_plugin_tb_vaddr(const void *tb);
void *qemu_plugin_tb_get_insn(const void *tb, size_t index);
bool qemu_plugin_mem_is_store(uint32_t access);
void qemu_plugin_reset(uint64_t id, void (*)(uint64_t));
void qemu_plugin_register_vcpu_mem_cb(void *instruction,
                                      void (*)(unsigned, uint32_t, uint64_t, void *), int flags,
                                      int kinds, void *);
void qemu_plugin_register_vcpu_tb_exec_cb(void *tb, void (*)(unsigned, void *), int flags, void *);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, void *));
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id,
                                          void (*)(uint64_t, unsigned, int64_t, uint64_t));

struct edge {
    const struct block *to;
    uint64_t times;
    struct edge *next;
};

struct block {
    uint64_t address, length;
    struct edge *edges;
    struct block *next;
};

static struct block *blocks, *previous;
static uint64_t instructions;
static bool counting, modelling;
static struct cache cache;

static void on_access(unsigned cpu, uint32_t access, uint64_t address, void *data) {
    cache_access(&cache, address, qemu_plugin_mem_is_store(access));
}

static void on_execute(unsigned cpu, void *data) {
    if (!counting)
        return;
    struct block *block = data;
    instructions += block->length;
    if (previous) {
        struct edge **edge = &previous->edges;
        while (*edge && (*edge)->to != block)
            edge = &(*edge)->next;
        if (!*edge) {
            *edge = calloc(1, sizeof **edge);
            (*edge)->to = block;
        }
        (*edge)->times++;
    }
    previous = block;
}

static void on_translate(uint64_t id, void *tb) {
    struct block *block = malloc(sizeof *block);
    *block = (struct block){qemu_plugin_tb_vaddr(tb), qemu_plugin_tb_n_insns(tb), NULL, blocks};
    blocks = block;
    qemu_plugin_register_vcpu_tb_exec_cb(tb, on_execute, 0, block);
    for (size_t k = 0; modelling && k < block->length; k++)
        qemu_plugin_register_vcpu_mem_cb(qemu_plugin_tb_get_insn(tb, k), on_access, 0,
                                         LOADS_AND_STORES, NULL);
}

static void write_and_reset(void) {
    FILE *file = fopen(getenv("FLOW_FILE"), "w");
    if (!file) {
        perror("FLOW_FILE");
        abort();
    }
    fprintf(file, "%" PRIu64 " %" PRIu64 "\n", instructions, cache.traffic);
    for (struct block *block = blocks; block; block = block->next)
        for (struct edge *edge = block->edges; edge; edge = edge->next) {
            if (edge->times)
                fprintf(file, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", block->address,
                        block->length, edge->to->address, edge->times);
            edge->times = 0;
        }
    fclose(file);
    instructions = 0;
    previous = NULL;
}

static void register_callbacks(uint64_t id);

static void on_syscall(uint64_t id, unsigned cpu, int64_t number, uint64_t first) {
    if (number != SYS_CLOSE)
        return;
    if ((int)first == START) {
        counting = true;
        cache.traffic = 0;
    } else if ((int)first == STOP) {
        counting = false;
        write_and_reset();
    } else if ((int)first == MODEL_CACHES && !modelling) {
        modelling = true;
        qemu_plugin_reset(id, register_callbacks); /* has all code translated again */
    }
}

static void register_callbacks(uint64_t id) {
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translate);
    qemu_plugin_register_vcpu_syscall_cb(id, on_syscall);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
    register_callbacks(id);
    return 0;
}
