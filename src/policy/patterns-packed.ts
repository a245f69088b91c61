import { Budget } from "./canary-search/budget.ts";
import { makeOpenings, type Openings } from "./canary-search/containers.ts";
import { Unpacker, type Sink } from "./canary-search/unpacker.ts";

/** How many compressed streams may lie inside one another. */
const MAX_DEPTH = 4;
const SLICE = 32 * 1024;

/** The search of one sequence of bytes, into which all that it packs is handed. */
export interface Unpacking extends Sink {
  /** If it is exceeded, part of the data was not handed on. */
  readonly budget: Pick<Budget, "exceeded">;
}

/** Opens the zlib, gzip and zip streams in data, such as the objects of a git push. */
export class Opener {
  #openings: Openings | undefined;

  /** Each stream's contents go to a sink of their own. */
  open(makeSink: () => Sink): Unpacking {
    const budget = new Budget();
    const openings = (this.#openings ??= makeOpenings().raw);
    const unpacker = (depth: number): Unpacker =>
      new Unpacker(openings, budget, () => {
        if (depth === MAX_DEPTH) return { push: () => budget.refuse() };
        const [sink, inner] = [makeSink(), unpacker(depth + 1)];
        return {
          push(bytes, last) {
            sink.push(bytes, last);
            inner.push(bytes.toString("latin1"), last);
          },
        };
      });
    const outer = unpacker(0);
    return {
      push(bytes, last) {
        for (let at = 0; at < bytes.length; at += SLICE) {
          const slice = bytes.toString("latin1", at, at + SLICE);
          budget.earn(slice.length);
          outer.push(slice, false);
        }
        outer.push("", last);
      },
      budget,
    };
  }
}
