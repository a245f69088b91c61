import type { Socket } from "node:net";

const LOOK_MS = 1000;

/** Node's own records of a TLS socket, and of the socket under it. No public property tells. */
interface Handle {
  bytesWritten: number;
  writeQueueSize: number;
  _parent?: Handle;
}

/**
 * Destroys a TLS socket on which an HTTP/2 session's write has failed. Node drops that error, and
 * the session then neither reads nor closes. The sign is ciphertext that stays queued although the
 * socket under it has nothing left to send, which a peer that is only slow never causes. Pings
 * would not do: they cut a paused workload, and gRPC servers hang up on frequent ones.
 */
export function destroyOnFailedWrite(socket: Socket, lookMs = LOOK_MS): void {
  if (socket.destroyed || !("encrypted" in socket)) return;
  let before: number | undefined;
  const timer = setInterval(() => {
    const handle = (socket as { _handle?: Handle | null })._handle;
    const waits = handle?._parent?.writeQueueSize === 0 && handle.writeQueueSize > 0;
    const now = waits ? handle.bytesWritten : undefined;
    if (waits && now === before) socket.destroy();
    before = now;
  }, lookMs).unref();
  socket.once("close", () => clearInterval(timer));
}
