// slurm_read tree|block: reads ./topology.conf with Slurm 22.05's own code, and prints what that
// has understood, with every range expanded. No daemon runs, and Slurm's complaints go to standard
// error.
//
//   tree    "HOST LEVEL SWITCH" for each switch above each host of $SLURM_CONF; leaves are level 0
//   block   "HOST BLOCK" for each host of each block
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

// libslurmfull.so exports these, but no package has their headers.
enum key_type { kString = 1, kLine = 9 };
struct key {
  const char* name;
  enum key_type type;
  void* handler;
  void* destructor;
  const struct key* keys_of_line;
};
void* s_p_hashtbl_create(const struct key* keys);
int s_p_parse_file(void* table, uint32_t* hash, const char* path, bool ignore_new, char* ancestor);
int s_p_get_line(void*** lines, int* count, const char* key, const void* table);
int s_p_get_string(char** value, const char* key, const void* table);
void* hostlist_create(const char* ranges);
char* hostlist_shift(void* list);
int slurm_conf_init(const char* path);
void init_node_conf(void);
void build_all_nodeline_info(bool set_bitmap, int tres_count);
char* bitmap2node_name(void* bitmap);
void* bit_alloc(int64_t size);
void bit_set_all(void* bitmap);
extern int node_record_count;
int slurm_topo_init(void);
int slurm_topo_build_config(void);
int slurm_topo_get_node_addr(char* host, char** address, char** pattern);

// An address is like "spine[0-1].leaf3.node17", so the names here must have no dots.
static void print_switches_above(const char* host, char* address) {
  *strrchr(address, '.') = '\0';
  for (int level = 0;; ++level) {
    char* dot = strrchr(address, '.');
    void* switches = hostlist_create(dot ? dot + 1 : address);
    for (char* name; (name = hostlist_shift(switches));) printf("%s %d %s\n", host, level, name);
    if (!dot) return;
    *dot = '\0';
  }
}

// The steps of slurmctld's start that concern the topology.
static int read_tree(void) {
  if (slurm_conf_init(NULL) != 0) return 1;
  init_node_conf();
  build_all_nodeline_info(true, 0);
  if (slurm_topo_init() != 0 || slurm_topo_build_config() != 0) return 1;
  void* everyone = bit_alloc(node_record_count);
  bit_set_all(everyone);
  void* hosts = hostlist_create(bitmap2node_name(everyone));
  for (char* host; (host = hostlist_shift(hosts));) {
    char* address = NULL;
    char* pattern = NULL;
    if (slurm_topo_get_node_addr(host, &address, &pattern) != 0) return 1;
    print_switches_above(host, address);
  }
  return 0;
}

// 22.05 has no topology/block. These are the keys that later releases give to the same parser.
static int read_blocks(void) {
  static const struct key block_keys[] = {
      {.name = "BlockName", .type = kString}, {.name = "Nodes", .type = kString}, {0}};
  static const struct key file_keys[] = {
      {.name = "BlockName", .type = kLine, .keys_of_line = block_keys},
      {.name = "BlockSizes", .type = kString},
      {0}};
  void* file = s_p_hashtbl_create(file_keys);
  void** blocks = NULL;
  int count = 0;
  if (s_p_parse_file(file, NULL, "topology.conf", false, NULL) != 0) return 1;
  if (!s_p_get_line(&blocks, &count, "BlockName", file)) return 1;
  for (int i = 0; i < count; ++i) {
    char* name = NULL;
    char* ranges = NULL;
    if (!s_p_get_string(&name, "BlockName", blocks[i])) return 1;
    if (!s_p_get_string(&ranges, "Nodes", blocks[i])) return 1;
    void* hosts = hostlist_create(ranges);
    if (!hosts) return 1;
    for (char* host; (host = hostlist_shift(hosts));) printf("%s %s\n", host, name);
  }
  return 0;
}

int main(int argc, char** argv) {
  if (argc == 2 && strcmp(argv[1], "tree") == 0) return read_tree();
  if (argc == 2 && strcmp(argv[1], "block") == 0) return read_blocks();
  fputs("usage: slurm_read tree|block\n", stderr);
  return 2;
}
