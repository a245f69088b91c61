import { isObject, objectOf, parseObject, textOf, type Json } from "../../policy/model/json.ts";

const MAX_EVENT = 16 * 1024 * 1024;

/** Cuts a response's body into JSON objects. It gives up, with false, on what it cannot follow. */
export interface Framing {
  push(chunk: Buffer): boolean;
  end(): void;
}

type Emit = (event: Json) => void;

function emitParsed(bytes: Buffer, emit: Emit): void {
  const event = parseObject(bytes);
  if (isObject(event)) emit(event);
}

/** Bytes that wait for the rest of their event. They are joined only once. */
class Pending {
  #chunks: Buffer[] = [];
  length = 0;

  add(chunk: Buffer): boolean {
    this.length += chunk.length;
    if (chunk.length > 0) this.#chunks.push(Buffer.from(chunk));
    return this.length <= MAX_EVENT;
  }

  take(): Buffer {
    const bytes = Buffer.concat(this.#chunks);
    [this.#chunks, this.length] = [[], 0];
    return bytes;
  }
}

function whole(emit: Emit): Framing {
  const pending = new Pending();
  return { push: (chunk) => pending.add(chunk), end: () => emitParsed(pending.take(), emit) };
}

const [LF, CR] = [0x0a, 0x0d];
const NEWLINE = Buffer.of(LF);

/** The HTML standard, section 9.2.6. An event's data may take several lines. */
function serverSentEvents(emit: Emit): Framing {
  const [line, data] = [new Pending(), new Pending()];
  let [isFirst, isAfterCr] = [true, false];
  const endLine = (): boolean => {
    let bytes = line.take();
    if (isFirst && bytes.toString("utf8", 0, 3) === "\ufeff") bytes = bytes.subarray(3);
    isFirst = false;
    if (bytes.length === 0) emitParsed(data.take(), emit);
    if (bytes.toString("latin1", 0, 5) !== "data:") return true;
    return data.add(bytes.subarray(5)) && data.add(NEWLINE);
  };
  return {
    push(chunk) {
      let from = 0;
      for (let at = 0; at < chunk.length; at++) {
        const byte = chunk[at];
        const endsLine = byte === CR || (byte === LF && !isAfterCr);
        if (endsLine && !(line.add(chunk.subarray(from, at)) && endLine())) return false;
        if (byte === CR || byte === LF) from = at + 1;
        isAfterCr = byte === CR;
      }
      return line.add(chunk.subarray(from));
    },
    end() {
      endLine();
      emitParsed(data.take(), emit);
    },
  };
}

const PRELUDE = 12;
const CHECKSUM = 4;

/** The value of a string header: the name's length and the name, type 7, two bytes of length. */
function headerOf(headers: Buffer, name: string): string | undefined {
  const key = Buffer.from([name.length, ...Buffer.from(name), 7]);
  const at = headers.indexOf(key) + key.length + 2;
  if (at < key.length + 2 || at > headers.length) return undefined;
  return headers.toString("utf8", at, at + headers.readUInt16BE(at - 2));
}

function emitFrame(frame: Buffer, emit: Emit): void {
  const start = PRELUDE + frame.readUInt32BE(4);
  const type = headerOf(frame.subarray(PRELUDE, start), ":event-type");
  const body = objectOf(parseObject(frame.subarray(start, -CHECKSUM)));
  if (type === undefined) emit({ error: body });
  // InvokeModel wraps the model's own events.
  else if (type === "chunk") emitParsed(Buffer.from(textOf(body["bytes"]), "base64"), emit);
  else emit({ [type]: body });
}

/** Amazon's binary event stream. The client checks the checksums. */
function amazonEvents(emit: Emit): Framing {
  const pending = new Pending();
  let needed = PRELUDE;
  return {
    push(chunk) {
      if (!pending.add(chunk)) return false;
      if (pending.length < needed) return true;
      let bytes = pending.take();
      for (;;) {
        needed = bytes.length < PRELUDE ? PRELUDE : bytes.readUInt32BE();
        if (bytes.length < Math.max(needed, PRELUDE)) return pending.add(bytes);
        if (needed < PRELUDE + CHECKSUM) return false;
        emitFrame(bytes.subarray(0, needed), emit);
        bytes = bytes.subarray(needed);
      }
    },
    end: () => undefined,
  };
}

export function framingFor(contentType: string, emit: Emit): Framing {
  if (/^text\/event-stream/i.test(contentType)) return serverSentEvents(emit);
  return /amazon\.eventstream/i.test(contentType) ? amazonEvents(emit) : whole(emit);
}
