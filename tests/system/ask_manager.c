// ask_manager sa|sm LID SECONDS P_KEY_INDEX: on a simulated node, asks the SA for ClassPortInfo or
// the manager for SMInfo, again and again, through libibumad. Prints the number of answers and the
// longest wait in milliseconds. If the device fails, it prints how reading and writing now end.
#include <endian.h>
#include <errno.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <infiniband/umad_sm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { kSize = 256, kPatienceMs = 20000 };

static long now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int report_failure(int port, int agent, void* request, void* reply) {
  for (int attempt = 0; attempt < 2; ++attempt) {
    int size = kSize;
    errno = 0;
    umad_recv(port, reply, &size, 0);
    printf("read: %s\n", strerror(errno));
    errno = 0;
    umad_send(port, agent, request, kSize, 0, 0);
    printf("write: %s\n", strerror(errno));
  }
  return 1;
}

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  const int is_sa = strcmp(argv[1], "sa") == 0;
  const struct umad_hdr header = {
      .base_version = UMAD_BASE_VERSION,
      .mgmt_class = is_sa ? UMAD_CLASS_SUBN_ADM : UMAD_CLASS_SUBN_LID_ROUTED,
      .class_version = is_sa ? UMAD_SA_CLASS_VERSION : 1,
      .method = UMAD_METHOD_GET,
      .attr_id = htobe16(is_sa ? UMAD_ATTR_CLASS_PORT_INFO : UMAD_SM_ATTR_SM_INFO)};
  const int port = umad_open_port("weftsim0", 1);
  const int agent = umad_register(port, header.mgmt_class, header.class_version, 0, NULL);
  if (agent < 0) return 2;

  void* request = umad_alloc(1, umad_size() + kSize);
  void* reply = umad_alloc(1, umad_size() + kSize);
  struct umad_hdr* mad = umad_get_mad(request);
  *mad = header;
  umad_set_addr(request, strtol(argv[2], NULL, 0), is_sa, 0, is_sa ? UMAD_QKEY : 0);
  umad_set_pkey(request, atoi(argv[4]));
  long answers = 0;
  long longest = 0;
  for (const long end = now_ms() + 1000 * atol(argv[3]); answers == 0 || now_ms() < end;) {
    const long start = now_ms();
    int size = kSize;
    mad->tid = htobe64(answers + 1);
    if (umad_send(port, agent, request, kSize, kPatienceMs, 0) < 0 ||
        umad_recv(port, reply, &size, -1) < 0) {
      return report_failure(port, agent, request, reply);
    }
    if (umad_status(reply) != 0 || umad_get_pkey(reply) != atoi(argv[4])) return 3;
    if (now_ms() - start > longest) longest = now_ms() - start;
    if (++answers == 1) fputs("answered\n", stderr);
  }
  printf("%ld %ld\n", answers, longest);
  return 0;
}
