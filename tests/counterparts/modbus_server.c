/* A Modbus TCP server on libmodbus, with 200 holding registers. */
#include <modbus/modbus.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/select.h>
#include <unistd.h>

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    signal(SIGPIPE, SIG_IGN);
    modbus_t *modbus = modbus_new_tcp("127.0.0.1", atoi(argv[1]));
    modbus_mapping_t *memory = modbus_mapping_new(0, 0, 200, 0);
    int listener = modbus_tcp_listen(modbus, 8);
    if (listener < 0) return 1;

    fd_set open, ready;
    FD_ZERO(&open);
    FD_SET(listener, &open);
    for (;;) {
        ready = open;
        if (select(FD_SETSIZE, &ready, NULL, NULL, NULL) < 0) continue;
        for (int peer = 0; peer < FD_SETSIZE; peer++) {
            if (!FD_ISSET(peer, &ready)) continue;
            if (peer == listener) {
                int accepted = modbus_tcp_accept(modbus, &listener);
                if (accepted >= 0) FD_SET(accepted, &open);
                continue;
            }
            uint8_t request[MODBUS_TCP_MAX_ADU_LENGTH];
            modbus_set_socket(modbus, peer);
            int length = modbus_receive(modbus, request);
            if (length > 0) {
                modbus_reply(modbus, request, length, memory);
            } else if (length < 0) {
                close(peer);
                FD_CLR(peer, &open);
            }
        }
    }
}
