// A driver with three cards: one idle, one broken, and one cut into MIG instances. Like an old
// driver, it lacks some functions.
#include <cstdio>
#include <cstring>

namespace {

struct Card {
  const char* uuid;
  const char* address;
  const char* name;
  unsigned celsius;
  unsigned milliwatts;
  unsigned long long reasons;
  unsigned processes;
  Card* parent;
};

Card cards[] = {
    {"GPU-idle", "0000:3b:00.0", "NVIDIA H100", 41, 71500, 0x1 | 0x2 | 0x10, 0, nullptr},
    {"GPU-broken", "0000:5e:00.0", "NVIDIA H100", 65535, 0xFFFFFFFF, 0x4 | 0x8 | 0x40, 99, nullptr},
    {"GPU-cut", "0000:86:00.0", "NVIDIA A100", 63, 250000, 0x80, 5, nullptr},
    {"MIG-slice", "", "NVIDIA A100 MIG 1g.5gb", 0, 0, 0, 1, &cards[2]},
};

constexpr int kNotSupported = 3;
constexpr int kNotFound = 6;

int FindCard(const char* Card::*field, const char* wanted, Card** found) {
  for (Card& card : cards) {
    *found = &card;
    if (*wanted != '\0' && std::strcmp(card.*field, wanted) == 0) return 0;
  }
  return kNotFound;
}

int Answer(const char* text, char* out, unsigned length) {
  std::snprintf(out, length, "%s", text);
  return 0;
}

// An instance has no sensors of its own.
template <typename T>
int Answer(const Card* card, T value, T* out) {
  *out = value;
  return card->parent != nullptr ? kNotSupported : 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.
extern "C" {
int nvmlInit_v2() { return 0; }
int nvmlSystemGetDriverVersion(char* out, unsigned n) { return Answer("580.65.06", out, n); }
int nvmlDeviceGetHandleByUUID(const char* uuid, Card** out) {
  return FindCard(&Card::uuid, uuid, out);
}
int nvmlDeviceGetHandleByPciBusId_v2(const char* address, Card** out) {
  return FindCard(&Card::address, address, out);
}
int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(Card* card, Card** out) {
  *out = card->parent;
  return card->parent != nullptr ? 0 : kNotSupported;
}
int nvmlDeviceGetUUID(Card* card, char* out, unsigned n) { return Answer(card->uuid, out, n); }
int nvmlDeviceGetName(Card* card, char* out, unsigned n) { return Answer(card->name, out, n); }
int nvmlDeviceGetVbiosVersion(Card*, char* out, unsigned n) { return Answer("96.00.74", out, n); }
int nvmlDeviceGetClockInfo(Card* card, unsigned which, unsigned* out) {
  return Answer(card, which == 2 ? 2619U : 345U, out);
}
int nvmlDeviceGetTemperature(Card* card, unsigned, unsigned* out) {
  return Answer(card, card->celsius, out);
}
int nvmlDeviceGetPowerUsage(Card* card, unsigned* out) {
  return Answer(card, card->milliwatts, out);
}
int nvmlDeviceGetEnforcedPowerLimit(Card* card, unsigned* out) {
  return Answer(card, 700000U, out);
}
int nvmlDeviceGetCurrPcieLinkWidth(Card* card, unsigned* out) { return Answer(card, 8U, out); }
int nvmlDeviceGetMaxPcieLinkWidth(Card* card, unsigned* out) { return Answer(card, 16U, out); }
int nvmlDeviceGetCurrPcieLinkGeneration(Card*, unsigned*) { return kNotSupported; }
int nvmlDeviceGetCurrentClocksThrottleReasons(Card* card, unsigned long long* out) {
  return Answer(card, card->reasons, out);
}
int nvmlDeviceGetTotalEccErrors(Card* card, unsigned uncorrected, unsigned,
                                unsigned long long* out) {
  return Answer(card, uncorrected != 0 ? 0ULL : 12ULL, out);
}
int nvmlDeviceGetComputeRunningProcesses_v3(Card* card, unsigned* count, void*) {
  const bool fits = card->processes <= *count;
  *count = card->processes;
  return fits ? 0 : 7;
}
}
// NOLINTEND(readability-identifier-naming)
