// Preloaded into a process, to say on descriptor 3 what it has used when it exits.
const { readFileSync, writeSync } = require("node:fs");

process.on("exit", () => {
  // Not getrusage's peak, which starts from that of the parent.
  const [, peakKib] = /^VmHWM:\s*(\d+)/m.exec(readFileSync("/proc/self/status", "latin1"));
  const { user, system } = process.cpuUsage();
  writeSync(3, JSON.stringify({ peakMib: peakKib / 1024, cpuMicroseconds: user + system }));
});
