import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Pool, type Spare } from "./pool.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Its sandboxes are numbers, in the order in which they were made. */
function poolOf(size: number, { ended = [] as number[], broken = [] as number[] } = {}) {
  const state = { made: 0, closed: [] as number[] };
  const make = async (): Promise<Spare<number>> => {
    const box = ++state.made;
    if (broken.includes(box)) throw new Error(`${box} did not start`);
    return {
      timeLimitMs: 10_000,
      claim: async () => (ended.includes(box) ? null : box),
      close: async () => state.closed.push(box),
    };
  };
  return { state, pool: new Pool(size, make, () => undefined) };
}

test("a ready spare is replaced a moment after it is taken, or as soon as one is needed", async () => {
  const { pool, state } = poolOf(2);
  await pool.ready();
  expect([await pool.take(), state.made]).toEqual([1, 2]);
  await vi.advanceTimersByTimeAsync(25);
  expect(state.made).toBe(3);
  expect(await Promise.all([pool.take(), pool.take(), pool.take()])).toEqual([2, 3, 4]);
  expect([await pool.take(), await pool.ready(), state.made]).toEqual([5, undefined, 7]);
});

test("closing seals the spares alone, and starts no other", async () => {
  const { pool, state } = poolOf(2);
  await pool.ready();
  await pool.take();
  await pool.close();
  await vi.runAllTimersAsync();
  await expect(pool.take()).rejects.toMatchObject({ code: "not-running" });
  expect(state).toEqual({ made: 2, closed: [2] });
});

test("spares that have ended are passed over, but not for ever", async () => {
  const { pool, state } = poolOf(2, { ended: [1, 2, 4, 5, 6] });
  await pool.ready();
  expect([await pool.take(), state.closed]).toEqual([3, [1, 2]]);
  await expect(pool.take()).rejects.toThrow("end as they start");
});

test("a spare that cannot be made fails one take", async () => {
  const { pool } = poolOf(1, { broken: [1] });
  await expect(pool.take()).rejects.toThrow("1 did not start");
  expect(await pool.take()).toBe(2);
});

test("a spare is replaced before its time limit runs out", async () => {
  const { pool, state } = poolOf(1);
  await vi.advanceTimersByTimeAsync(9999);
  expect([await pool.take(), state.closed]).toEqual([2, [1]]);
});
