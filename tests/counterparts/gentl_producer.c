/* A GenTL producer with one camera, for what no public simulator does: deep and packed pixels,
 * padding, triggers, broken frames and a cable that can be pulled.
 *
 * The test plays the world through the file named in TEST_CAMERA. It holds a `World`, followed by
 * the bytes that the next exposure will give. There is no thread: time passes when we are polled.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    uint32_t width, height, padding, bytes, period_ms, transfer_ms;
    uint32_t pulses, incomplete, dropped, next_id, exposures;
    uint32_t unplugged, mute, hung, crashed, always_mono8;
    uint32_t format, trigger_mode, trigger_source, gain, acquiring;
} World;

enum { OK = 0, UNBUILT = -1003, IO = -1010, TIMEOUT = -1011, ABSENT = -1014, SMALL = -1016 };
enum { TEXT = 1, I32 = 5, U32 = 6, U64 = 8, POINTER = 10, FLAG = 11, SIZE = 12 };
enum { WIDTH, HEIGHT, FORMAT, MODE, SOURCE, GAIN, PAYLOAD, START, STOP, FIRE, MODE_OF_RUN };
enum { MONO8 = 0x01080001, XML_AT = 0x10000, MOST_BUFFERS = 64 };

typedef struct {
    void *memory, *user;
    size_t size;
    uint64_t id, ready_ms, turn;
    enum { IDLE, QUEUED, FILLED } state;
    int incomplete;
} Buffer;

static World *world;
static Buffer buffers[MOST_BUFFERS];
static char xml[16384], system_, interface, device, remote, stream, event;
static uint64_t announced, turns, last_frame_ms;

static uint64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int give(int kind, const void *value, size_t bytes, int32_t *type, void *out, size_t *room) {
    if (type) *type = kind;
    if (out && *room < bytes) return SMALL;
    if (out) memcpy(out, value, bytes);
    *room = bytes;
    return OK;
}

#define ANSWER int32_t *type, void *out, size_t *room
#define GIVE(kind, c_type, value) give(kind, &(c_type){value}, sizeof(c_type), type, out, room)
#define SAY(text) give(TEXT, text, strlen(text) + 1, type, out, room)
#define NAME(text) give(TEXT, text, strlen(text) + 1, NULL, out, room)
#define ADD(...) snprintf(xml + strlen(xml), sizeof xml - strlen(xml), __VA_ARGS__)

static void add_register(const char *name, int number, const char *access) {
    ADD("<IntReg Name='%sReg'><Address>%d</Address><Length>4</Length><AccessMode>%s</AccessMode>"
        "<pPort>Device</pPort><Sign>Unsigned</Sign><Endianess>LittleEndian</Endianess></IntReg>",
        name, 4 * number, access);
}

static void add_integer(const char *name, int number, const char *access, int most) {
    ADD("<Integer Name='%s'><pValue>%sReg</pValue><Min>0</Min><Max>%d</Max></Integer>", name, name,
        most);
    add_register(name, number, access);
}

static void add_command(const char *name, int number) {
    ADD("<Command Name='%s'><pValue>%sReg</pValue><CommandValue>1</CommandValue></Command>", name,
        name);
    add_register(name, number, "WO");
}

static void add_choice(const char *name, int number, const char *entries) {
    char entry[32];
    int value, used;
    ADD("<Enumeration Name='%s'>", name);
    for (; sscanf(entries, "%31s %x%n", entry, &value, &used) == 2; entries += used)
        ADD("<EnumEntry Name='%s'><Value>%d</Value></EnumEntry>", entry, value);
    ADD("<pValue>%sReg</pValue></Enumeration>", name);
    add_register(name, number, "RW");
}

int GCInitLib(void) {
    struct stat status;
    int file = open(getenv("TEST_CAMERA"), O_RDWR);
    if (fstat(file, &status)) return IO;
    world = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    world->acquiring = xml[0] = 0;
    puts("a producer may print whatever it likes");
    fflush(stdout);
    ADD("<?xml version='1.0'?><RegisterDescription ModelName='Panel' VendorName='Test' "
        "StandardNameSpace='None' SchemaMajorVersion='1' SchemaMinorVersion='1' "
        "SchemaSubMinorVersion='0' MajorVersion='1' MinorVersion='0' SubMinorVersion='0' "
        "ProductGuid='00000000-0000-0000-0000-000000000001' "
        "VersionGuid='00000000-0000-0000-0000-000000000002' "
        "xmlns='http://www.genicam.org/GenApi/Version_1_1'>"
        "<Category Name='Root'><pFeature>Width</pFeature></Category><Port Name='Device'/>");
    add_integer("Width", WIDTH, "RO", 1 << 16);
    add_integer("Height", HEIGHT, "RO", 1 << 16);
    add_integer("PayloadSize", PAYLOAD, "RO", 1 << 30);
    add_integer("Gain", GAIN, "RW", 7);
    add_choice("PixelFormat", FORMAT,
               "Mono8 1080001 Mono10 1100003 Mono10p 10A0046 Mono10Packed 10C0004 Mono12 1100005 "
               "Mono12p 10C0047 Mono12Packed 10C0006 Mono14 1100025 Mono14p 10E0104 "
               "Mono16 1100007 RGB8 2180014");
    add_choice("AcquisitionMode", MODE_OF_RUN, "Continuous 0");
    add_choice("TriggerMode", MODE, "Off 0 On 1");
    add_choice("TriggerSource", SOURCE, "Software 0 Line0 1");
    add_command("AcquisitionStart", START);
    add_command("AcquisitionStop", STOP);
    add_command("TriggerSoftware", FIRE);
    ADD("</RegisterDescription>");
    return OK;
}

static Buffer *oldest(unsigned state) {
    Buffer *found = NULL;
    for (Buffer *one = buffers; one < buffers + announced; one++)
        if (one->state == state && (!found || one->turn < found->turn)) found = one;
    return found;
}

static void expose(void) {
    Buffer *buffer = oldest(QUEUED);
    uint32_t id = world->next_id;
    world->next_id = id % 65535 + 1;
    world->exposures++;
    last_frame_ms = now_ms();
    if (world->dropped) world->dropped--, buffer = NULL;
    if (!buffer || world->mute) return;
    memcpy(buffer->memory, world + 1, world->bytes < buffer->size ? world->bytes : buffer->size);
    buffer->id = id, buffer->state = FILLED, buffer->turn = turns++;
    buffer->ready_ms = now_ms() + world->transfer_ms;
    if ((buffer->incomplete = world->incomplete > 0)) world->incomplete--;
}

static int link_state(void) {
    while (((volatile World *)world)->hung) usleep(1000);
    if (world->crashed) world->crashed = 0, _exit(139);
    return world->unplugged ? IO : OK;
}

static uint32_t *register_at(uint64_t address) {
    static uint32_t none;
    uint32_t *known[] = {&world->width,          &world->height, &world->format, &world->trigger_mode,
                         &world->trigger_source, &world->gain,   &world->bytes};
    none = 0;
    return address / 4 <= PAYLOAD ? known[address / 4] : &none;
}

int GCReadPort(void *port, uint64_t address, void *out, size_t *room) {
    if (link_state()) return IO;
    memcpy(out, address >= XML_AT ? (void *)(xml + address - XML_AT) : register_at(address), *room);
    return OK;
}

int GCWritePort(void *port, uint64_t address, const void *value, size_t *room) {
    if (link_state()) return IO;
    memcpy(register_at(address), value, 4);
    if (address / 4 == START) world->pulses = 0, last_frame_ms = now_ms(), world->acquiring = 1;
    if (address / 4 == STOP) world->acquiring = 0;
    if (address / 4 == FIRE && world->acquiring && world->trigger_mode && !world->trigger_source)
        expose();
    return OK;
}

int EventGetData(void *handle, void **out, size_t *room, uint64_t timeout_ms) {
    if (!link_state() && world->acquiring) { /* a pulled cable is silent here */
        if (!world->trigger_mode && now_ms() >= last_frame_ms + world->period_ms) expose();
        if (world->trigger_mode && world->trigger_source && world->pulses) world->pulses--, expose();
    }
    Buffer *buffer = oldest(FILLED);
    if (!buffer || now_ms() < buffer->ready_ms) return usleep(1000), TIMEOUT;
    buffer->state = IDLE, out[0] = buffer, out[1] = buffer->user, *room = 2 * sizeof *out;
    return OK;
}

int DSGetBufferInfo(void *handle, Buffer *buffer, int32_t what, ANSWER) {
    switch (what) {
    case 0: return GIVE(POINTER, void *, buffer->memory);
    case 1: return GIVE(SIZE, size_t, buffer->size);
    case 2: return GIVE(POINTER, void *, buffer->user);
    case 3: case 28: return GIVE(U64, uint64_t, buffer->ready_ms * 1000000);
    case 7: return GIVE(FLAG, uint8_t, buffer->incomplete);
    case 8: return SAY("Custom");
    case 9: return GIVE(SIZE, size_t, world->bytes);
    case 10: return GIVE(SIZE, size_t, world->width);
    case 11: return GIVE(SIZE, size_t, world->height);
    case 14: return GIVE(SIZE, size_t, world->padding);
    case 16: return GIVE(U64, uint64_t, buffer->id);
    case 19: return GIVE(SIZE, size_t, 1);
    case 20: return GIVE(U64, uint64_t, world->always_mono8 ? MONO8 : world->format);
    default: return ABSENT;
    }
}

int DSGetInfo(void *handle, int32_t what, ANSWER) {
    switch (what) {
    case 0: return SAY("stream");
    case 3: return GIVE(SIZE, size_t, announced);
    case 7: return GIVE(SIZE, size_t, world->bytes);
    case 9: return GIVE(FLAG, uint8_t, 1);
    case 10: return SAY("Custom");
    case 12: return GIVE(SIZE, size_t, 1);
    default: return ABSENT;
    }
}

int DSAnnounceBuffer(void *handle, void *memory, size_t size, void *user, Buffer **out) {
    *(*out = &buffers[announced++]) = (Buffer){memory, user, size};
    return OK;
}

int DSRevokeBuffer(void *handle, Buffer *buffer, void **memory, void **user) {
    if (memory) *memory = buffer->memory;
    if (user) *user = buffer->user;
    buffer->memory = NULL;
    while (announced && !buffers[announced - 1].memory) announced--;
    return OK;
}

int DSQueueBuffer(void *handle, Buffer *buffer) {
    buffer->state = QUEUED, buffer->turn = turns++;
    return OK;
}

int DSFlushQueue(void *handle, int32_t how) {
    for (uint64_t n = 0; n < announced; n++) buffers[n].state = IDLE;
    return OK;
}

int DevGetInfo(void *handle, int32_t what, ANSWER) {
    const char *texts[] = {"panel-1", "Test", "Panel", "Custom", "Test panel", 0, "left", "S123", "1"};
    return what == 5 ? GIVE(I32, int32_t, 1) : what < 9 ? SAY(texts[what]) : ABSENT;
}

int GCGetInfo(int32_t what, ANSWER) {
    if (what == 9 || what == 10) return GIVE(U32, uint32_t, what == 9 ? 1 : 5);
    return what == 8 ? GIVE(I32, int32_t, 0) : SAY("Custom");
}

int GCGetPortInfo(void *port, int32_t what, ANSWER) {
    if (what >= 5 && what <= 10) return GIVE(FLAG, uint8_t, what == 5 || what == 7 || what == 8);
    return SAY("Device");
}

int GCGetPortURL(void *port, char *out, size_t *room) {
    char url[64];
    sprintf(url, "local:panel.xml;%x;%zx", XML_AT, strlen(xml));
    return NAME(url);
}

int GCGetPortURLInfo(void *port, uint32_t n, int32_t what, ANSWER) {
    return what ? ABSENT : (*type = TEXT, GCGetPortURL(port, out, room));
}

int GCGetNumPortURLs(void *port, uint32_t *n) { return *n = 1, OK; }
int GCGetLastError(int32_t *code, char *out, size_t *room) { return *code = IO, NAME("no link"); }
int GCRegisterEvent(void *from, int32_t kind, void **out) { return *out = &event, kind == 1 ? OK : UNBUILT; }
int EventGetInfo(void *handle, int32_t what, ANSWER) { return GIVE(SIZE, size_t, 2 * sizeof out); }
int TLOpen(void **out) { return *out = &system_, OK; }
int TLGetInfo(void *handle, int32_t what, ANSWER) { return GCGetInfo(what, type, out, room); }
int TLGetNumInterfaces(void *handle, uint32_t *n) { return *n = 1, OK; }
int TLGetInterfaceID(void *handle, uint32_t n, char *out, size_t *room) { return NAME("cable"); }
int TLGetInterfaceInfo(void *handle, char *id, int32_t what, ANSWER) { return SAY("cable"); }
int TLOpenInterface(void *handle, char *id, void **out) { return *out = &interface, OK; }
int IFGetInfo(void *handle, int32_t what, ANSWER) { return SAY("cable"); }
int IFGetNumDevices(void *handle, uint32_t *n) { return *n = !world->unplugged, OK; }
int IFGetDeviceID(void *handle, uint32_t n, char *out, size_t *room) { return NAME("panel-1"); }
int IFGetDeviceInfo(void *handle, char *id, int32_t what, ANSWER) { return DevGetInfo(0, what, type, out, room); }
int IFOpenDevice(void *handle, char *id, int32_t access, void **out) { return *out = &device, OK; }
int DevGetPort(void *handle, void **out) { return *out = &remote, OK; }
int DevGetNumDataStreams(void *handle, uint32_t *n) { return *n = 1, OK; }
int DevGetDataStreamID(void *handle, uint32_t n, char *out, size_t *room) { return NAME("stream"); }
int DevOpenDataStream(void *handle, char *id, void **out) { return *out = &stream, OK; }

#define SUCCEEDS(name) int name() { return OK; }
#define IS_ABSENT(name) int name() { return UNBUILT; }
SUCCEEDS(GCCloseLib) SUCCEEDS(GCUnregisterEvent) SUCCEEDS(EventFlush) SUCCEEDS(EventKill)
SUCCEEDS(TLClose) SUCCEEDS(TLUpdateInterfaceList) SUCCEEDS(IFClose) SUCCEEDS(IFUpdateDeviceList)
SUCCEEDS(DevClose) SUCCEEDS(DSStartAcquisition) SUCCEEDS(DSStopAcquisition) SUCCEEDS(DSClose)
IS_ABSENT(EventGetDataInfo) IS_ABSENT(DSAllocAndAnnounceBuffer) IS_ABSENT(DSGetBufferID)
IS_ABSENT(GCReadPortStacked) IS_ABSENT(GCWritePortStacked) IS_ABSENT(DSGetBufferChunkData)
IS_ABSENT(IFGetParentTL) IS_ABSENT(DevGetParentIF) IS_ABSENT(DSGetParentDev)
IS_ABSENT(DSGetNumBufferParts) IS_ABSENT(DSGetBufferPartInfo)
