/** A cache that forgets the entry that has gone unused for longest. */
export class Recent<Value> {
  readonly #capacity: number;
  readonly #entries = new Map<string, Value>();
  readonly #onForget: ((value: Value) => void) | undefined;
  #newest: string | undefined;

  constructor(capacity: number, onForget?: (value: Value) => void) {
    this.#capacity = capacity;
    this.#onForget = onForget;
  }

  get(key: string, create: () => Value): Value {
    const known = this.#entries.get(key);
    if (known !== undefined && key === this.#newest) return known;
    const value = known ?? create();
    this.#newest = key;
    this.#entries.delete(key);
    this.#shrinkTo(this.#capacity - 1);
    this.#entries.set(key, value);
    return value;
  }

  clear(): void {
    this.#shrinkTo(0);
  }

  #shrinkTo(size: number): void {
    for (const [key, value] of this.#entries) {
      if (this.#entries.size <= size) return;
      this.#entries.delete(key);
      this.#onForget?.(value);
    }
  }
}
