// Preloaded into MapReduce's application master and shuffle server, which listen on
// every interface and have no setting to say otherwise.
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int fd, const struct sockaddr *addr, socklen_t len) {
  struct sockaddr_in in;
  if (addr->sa_family == AF_INET) {
    in = *(const struct sockaddr_in *)addr;
    in.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    addr = (const struct sockaddr *)&in;
  }
  return syscall(SYS_bind, fd, addr, len);
}
