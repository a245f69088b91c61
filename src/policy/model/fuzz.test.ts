import fc from "fast-check";
import { expect, test } from "vitest";
import { parseManifest } from "../../manifest/parse.ts";
import { altered, damaged, RUNS } from "../testing/arbitraries.ts";
import { parseObject } from "./json.ts";
import { judge } from "./judge.ts";
import { Reply } from "./reply.ts";

const object = fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 3 }), { maxKeys: 4 });
const written = object.map((it) => Buffer.from(JSON.stringify(it)));

test("JSON is read as JSON.parse reads it, or refused for a reason that holds", () => {
  const marks = fc.constantFrom(...'"\\:,{}[]'.split("")).map((it) => Buffer.from(it));
  const property = fc.property(damaged(written, marks), (bytes) => {
    const read = parseObject(bytes);
    if (read === "is not JSON") expect(() => JSON.parse(String(bytes))).toThrow(SyntaxError);
    else if (typeof read !== "string") expect(read).toEqual(JSON.parse(String(bytes)));
  });
  fc.assert(property, RUNS);
});

test("a key that is given twice is found, however it is spelt", () => {
  const property = fc.property(fc.string({ unit: "binary" }), written, (key, between) => {
    const spelt = key.replace(
      /[^]/g,
      (it) => `\\u${it.charCodeAt(0).toString(16).padStart(4, "0")}`,
    );
    const text = `{"a":[{${JSON.stringify(key)}:${String(between)},"${spelt}":1}]}`;
    expect(parseObject(Buffer.from(text))).toMatch(/twice$/);
    expect(parseObject(between)).toBeTypeOf("object");
  });
  fc.assert(property, RUNS);
});

const call = { id: "1", name: "t" };
const called = { id: "1", type: "function", function: { name: "t", arguments: "{}" } };
const toolUse = { toolUseId: "1", name: "t", input: {} };

const DIALECTS = [
  {
    preset: "anthropic",
    target: "/v1/messages",
    request: {
      ...{ model: "m", max_tokens: 9, system: [{ type: "text", text: "a" }] },
      tools: [{ name: "t", input_schema: { type: "object" } }],
      messages: [
        { role: "assistant", content: [{ type: "tool_use", ...call, input: {} }] },
        { role: "user", content: [{ type: "tool_result", tool_use_id: "1", content: "b" }] },
      ],
    },
    events: [
      { type: "message_start", message: { content: [{ type: "tool_use", ...call, input: {} }] } },
      { type: "content_block_start", index: 0, content_block: { type: "tool_use", ...call } },
      { type: "content_block_delta", index: 0, delta: { partial_json: "{", text: "a" } },
      { type: "message_delta", delta: { stop_reason: "end" }, usage: { output_tokens: 1 } },
    ],
  },
  {
    preset: "openai",
    target: "/chat/completions",
    request: {
      ...{ model: "m", max_tokens: 9, tools: [{ type: "function", function: { name: "t" } }] },
      messages: [
        { role: "assistant", content: [{ type: "text", text: "a" }], tool_calls: [called] },
        { role: "tool", tool_call_id: "1", content: "b" },
      ],
    },
    events: [
      { choices: [{ delta: { content: "a", tool_calls: [called] }, finish_reason: "stop" }] },
      { usage: { prompt_tokens: 1, completion_tokens: 1 } },
    ],
  },
  {
    preset: "openai",
    target: "/responses",
    request: {
      ...{ model: "m", instructions: "a", tools: [{ type: "function", name: "t" }] },
      input: [
        { role: "user", content: [{ type: "input_text", text: "a" }] },
        { type: "function_call", call_id: "1", name: "t", arguments: "{}" },
        { type: "function_call_output", call_id: "1", output: "b" },
      ],
    },
    events: [
      { type: "response.output_text.delta", delta: "a" },
      { type: "response.output_item.done", item: { type: "function_call", ...call } },
      { type: "response.completed", response: { output: [call], usage: { output_tokens: 1 } } },
    ],
  },
  {
    preset: "bedrock",
    target: "/model/m/converse",
    request: {
      ...{ system: [{ text: "a" }], inferenceConfig: { maxTokens: 9 } },
      messages: [
        { role: "assistant", content: [{ toolUse }] },
        { role: "user", content: [{ toolResult: { toolUseId: "1", content: [{ text: "b" }] } }] },
      ],
    },
    events: [
      { output: { message: { content: [{ text: "a" }, { toolUse }] } }, stopReason: "end" },
      { contentBlockDelta: { contentBlockIndex: 0, delta: { toolUse: { input: "{" } } } },
      { metadata: { usage: { inputTokens: 1, outputTokens: 1 } } },
    ],
  },
];

test.each(DIALECTS)("$target takes requests and replies of any shape", (api) => {
  const modelAccess = { preset: api.preset, baseUrl: "https://model.test" };
  const access = parseManifest({ network: { mode: "allow" }, modelAccess }, "/").modelAccess!;
  const judged = (body: object) =>
    judge(access, "POST", api.target, Buffer.from(JSON.stringify(body)));
  const sound = judged(api.request);
  if (!sound.allowed) throw new Error(sound.reason);

  const property = fc.property(altered(api.request), altered(api.events), (request, events) => {
    const verdict = judged(request);
    if (verdict.allowed) {
      for (const part of verdict.dialect.parts(verdict.body)) {
        expect(part.text).toBeTypeOf("string");
        part.append?.("more");
      }
      for (const [holder, key] of verdict.dialect.limits(verdict.body)) {
        expect(holder[key] ?? 0).toSatisfy(Number.isSafeInteger);
      }
    }
    const reply = new Reply();
    for (const event of Object.values(events)) sound.dialect.read(Object(event), reply);
    expect([reply.inputTokens ?? 0, reply.outputTokens ?? 0].every(Number.isSafeInteger)).toBe(
      true,
    );
    for (const it of reply.toolCalls) expect(it.input + it.name).not.toContain("[object");
  });
  fc.assert(property, RUNS);
});
