/* What no server can do without, for 20,000 pods: the CPU time to encrypt and send them, to write
 * and sync them, and to read them back into new memory. It makes a file in the current folder. */
#include <fcntl.h>
#include <netinet/in.h>
#include <openssl/evp.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    PODS = 20000,
    JSON_POD = 6200,
    PROTOBUF_POD = 4530,
    ALL_JSON = PODS * JSON_POD,
    TLS_RECORD = 16 * 1024,
    PACKET = 63 * 1024,
    WRITES_A_SYNC = 16,
    KEY_SIZE = 16,
};

static void require(bool has_worked, const char *what) {
    if (!has_worked) {
        perror(what);
        exit(EXIT_FAILURE);
    }
}

static double cpu_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void report(const char *work, double began_us) {
    printf("%5.2f µs a pod to %s\n", (cpu_us() - began_us) / PODS, work);
}

static unsigned char *new_memory(void) {
    void *pages = mmap(NULL, ALL_JSON, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    require(pages != MAP_FAILED, "mmap");
    return pages;
}

static void move_to_core(int number) {
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(number, &only);
    require(sched_setaffinity(0, sizeof only, &only) == 0, "it needs cores 0 and 1");
}

/* Over loopback, to a child that discards what it reads. */
static int connect_to_reader(int core) {
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    require(bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, 1) == 0 &&
                getsockname(listener, (struct sockaddr *)&address, &size) == 0,
            "listen");
    pid_t child = fork();
    require(child >= 0, "fork");
    if (child == 0) {
        static char discarded[2 * PACKET];
        move_to_core(core);
        int reader = accept(listener, NULL, NULL);
        while (read(reader, discarded, sizeof discarded) > 0)
            continue;
        _exit(EXIT_SUCCESS);
    }
    int sender = socket(AF_INET, SOCK_STREAM, 0);
    require(connect(sender, (struct sockaddr *)&address, size) == 0, "connect");
    close(listener);
    return sender;
}

static void encrypt_records(unsigned char *out, EVP_CIPHER_CTX *cipher, const unsigned char *text,
                            int length) {
    static const unsigned char nonce[KEY_SIZE];
    for (int done = 0, count = 0; done < length; done += count) {
        int none = 0;
        require(EVP_EncryptInit_ex(cipher, NULL, NULL, NULL, nonce) &&
                    EVP_EncryptUpdate(cipher, out + done, &count, text + done,
                                      MIN(length - done, TLS_RECORD)) &&
                    EVP_EncryptFinal_ex(cipher, out + done, &none),
                "AES-GCM");
    }
}

static void time_sending(const char *work, const unsigned char *pods, int pod_size, int core) {
    static const unsigned char key[KEY_SIZE];
    static unsigned char packet[PACKET];
    EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    require(cipher && EVP_EncryptInit_ex(cipher, EVP_aes_128_gcm(), NULL, key, NULL), "AES-GCM");
    int sender = connect_to_reader(core);

    double began_us = cpu_us();
    for (int done = 0; done < PODS * pod_size; done += PACKET) {
        int length = MIN(PODS * pod_size - done, PACKET);
        encrypt_records(packet, cipher, pods + done, length);
        require(send(sender, packet, (size_t)length, 0) == length, "send");
    }
    report(work, began_us);

    close(sender);
    wait(NULL);
    EVP_CIPHER_CTX_free(cipher);
}

static void time_storing(const unsigned char *pods) {
    enum {
        GROUP = WRITES_A_SYNC * JSON_POD
    };
    char name[] = "floor-XXXXXX";
    int file = mkstemp(name);
    require(file >= 0 && unlink(name) == 0, name);

    double began_us = cpu_us();
    for (int done = 0; done < ALL_JSON; done += GROUP)
        require(write(file, pods + done, GROUP) == GROUP && fdatasync(file) == 0, "write");
    report("write JSON, and sync every 16", began_us);

    began_us = cpu_us();
    require(pread(file, new_memory(), ALL_JSON, 0) == ALL_JSON, "read");
    report("read it back into new memory", began_us);
    close(file);
}

int main(void) {
    move_to_core(0);
    unsigned char *pods = memset(new_memory(), 'p', ALL_JSON);
    time_sending("encrypt and send JSON, to the same core", pods, JSON_POD, 0);
    time_sending("encrypt and send JSON, to another core", pods, JSON_POD, 1);
    time_sending("encrypt and send protobuf, to the same core", pods, PROTOBUF_POD, 0);
    time_sending("encrypt and send protobuf, to another core", pods, PROTOBUF_POD, 1);
    time_storing(pods);
    return EXIT_SUCCESS;
}
