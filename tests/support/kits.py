"""Builds the kits that `tessera export` writes, and runs them under qemu-arm."""

import re
import subprocess
from collections import Counter

import numpy as np

MACHINES = {
    "cortex-m4": ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"],
    "cortex-a7": ["-mcpu=cortex-a7", "-mfloat-abi=hard", "-mfpu=neon-vfpv4"],
}
# In C++, in place of a kit's main.c. Each reads its inputs as bytes, and writes rows of floats.
PREAMBLE = """
extern "C" long linux_call(long, long, long, long);
static bool take(void* to, long bytes) {
  for (long done = 0, more; done < bytes; done += more)
    if ((more = linux_call(0, (long)to + done, bytes - done, 3)) <= 0) return false;
  return true;
}
static void give(float value) { linux_call(1, (long)&value, sizeof value, 4); }
"""
FALLS_DRIVER = """#include "detector.h"
static FallsDetector detector;
extern "C" int main() {
  static const FallsNetwork network = FALLS_NETWORK;
  if (falls_work_floats(&network) != FALLS_WORK_FLOATS) return 1;
  for (int count; take(&count, sizeof count);) {
    falls_reset(&detector);
    for (int i = 0; i < count + falls_delay_samples; ++i) {
      float sample[falls_axes];
      const FallsOutcome outcome = falls_push(&detector, i < count && take(sample, sizeof sample) ? sample : nullptr);
      if (outcome == falls_waiting) continue;
      for (const float probability : detector.probabilities) give(probability);
      give(outcome), give(detector.event.start), give(detector.event.end), give(detector.event.probability);
    }
  }
  return 0;
}
"""
CLASSIFY_DRIVER = """#include "classify.h"
static ClassifyWork work;
static ClassifyResult result;
static uint8_t pixels[CLASSIFY_SIDE * CLASSIFY_SIDE * CLASSIFY_DEPTH];
extern "C" int main() {
  while (take(pixels, sizeof pixels)) {
    classify_image(&work, pixels, &result);
    give(result.label), give(result.known_score);
    for (const float probability : result.probabilities) give(probability);
  }
  return 0;
}
"""


def link_driver(kit, driver, target, *defines):
    """The program's path. Nothing but the kit is linked: no C library, and none of the compiler's."""
    program = kit.parent / "-".join([kit.name, target, *defines])
    program.with_suffix(".cpp").write_text(PREAMBLE + driver)
    sources = [source for source in kit.glob("*.c") if source.name != "main.c"]
    flags = ["-O2", "-ffp-contract=off", "-ffreestanding", "-nostdlib", "-fno-exceptions", f"-I{kit}", *defines]
    command = ["arm-none-eabi-gcc", *MACHINES[target], *flags, program.with_suffix(".cpp"), *sources, "-o", program]
    subprocess.run(command, check=True)
    return program


def floats_from(program, given):
    return np.frombuffer(subprocess.check_output(["qemu-arm", program], input=given), np.float32)


def detect_falls(program, signals):
    """The probabilities of the whole windows, and the events as rows of start, end and probability."""
    given = b"".join(np.int32(len(signal)).tobytes() + signal.astype(np.float32).tobytes() for signal in signals)
    rows = floats_from(program, given).reshape(-1, 7).astype(float)
    alarm, same_fall = 2, 3
    events = []
    for outcome, *event in rows[:, 3:]:
        if outcome == alarm:
            events.append(event)
        elif outcome == same_fall:
            events[-1] = event
    return rows[:, :3], np.reshape(events, (-1, 3)) / [100, 100, 1]


def classify_images(program, images):
    """Labels, known scores and probabilities."""
    rows = floats_from(program, images.astype(np.uint8).tobytes()).reshape(len(images), -1)
    return rows[:, 0], rows[:, 1], rows[:, 2:]


def count_instructions(program, given):
    """From qemu's log, which lists each block once as it translates it, and then names it each time that it runs."""
    log = program.with_suffix(".log")
    command = ["qemu-arm", "-d", "in_asm,exec,nochain", "-D", log, program]
    subprocess.run(command, input=given, stdout=subprocess.DEVNULL, check=True)
    lengths, runs, block = Counter(), Counter(), None
    with log.open() as lines:
        for line in lines:
            if line.startswith("Trace"):
                runs[line.split("/", 2)[1]] += 1
            elif line.startswith("IN:"):
                block = None
            elif address := re.match(r"0x([0-9a-f]+):", line):
                if block is None:
                    block = int(address[1], 16)
                    lengths[block] = 0
                lengths[block] += 1
    log.unlink()
    return sum(count * lengths[int(start, 16)] for start, count in runs.items())
