// sa_send METHOD ATTRIBUTE MASK HEX: sends one SA request through libibumad, and fails unless the
// answer is a success. The stock tools only read; this registers something for them to read.
#include <endian.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char** argv) {
  umad_port_t self;
  if (argc != 5 || umad_get_port(NULL, 0, &self) < 0) return 2;
  const int port = umad_open_port(NULL, 0);
  const int agent = umad_register(port, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 0, NULL);
  if (agent < 0) return 2;

  struct umad_sa_packet* packet;
  int size = sizeof *packet;
  void* buffer = umad_alloc(1, umad_size() + size);
  packet = umad_get_mad(buffer);
  packet->mad_hdr = (struct umad_hdr){.base_version = UMAD_BASE_VERSION,
                                      .mgmt_class = UMAD_CLASS_SUBN_ADM,
                                      .class_version = UMAD_SA_CLASS_VERSION,
                                      .method = strtoul(argv[1], NULL, 0),
                                      .tid = htobe64(getpid()),
                                      .attr_id = htobe16(strtoul(argv[2], NULL, 0))};
  packet->comp_mask = htobe64(strtoull(argv[3], NULL, 0));
  const char* hex = argv[4];
  for (int i = 0, used = 0; i < UMAD_LEN_SA_DATA; ++i, hex += used) {
    if (sscanf(hex, " %2hhx%n", &packet->data[i], &used) != 1) break;
  }

  umad_set_addr(buffer, self.sm_lid, 1, 0, UMAD_QKEY);
  if (umad_send(port, agent, buffer, size, 1000, 10) < 0) return 2;
  if (umad_recv(port, buffer, &size, -1) < 0 || umad_status(buffer) != 0) return 2;
  printf("status %#06x\n", be16toh(packet->mad_hdr.status));
  return packet->mad_hdr.status != 0;
}
