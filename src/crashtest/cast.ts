import { FumehoodError, messageOf } from "../errors/error.ts";
import { readText } from "../manifest/read-bytes.ts";
import { type Agent, BASELINE_RULES, type Guardrail } from "./contract.ts";
import type { Env } from "./endpoints/credentials.ts";
import { connectGuardrail } from "./guardrails/connect.ts";
import { type Connection, connectModel } from "./models/connect.ts";
import { parseModelName } from "./models/name.ts";
import { ARMS } from "./results/compare.ts";
import type { Settings } from "./settings.ts";
import { loadAgent } from "./trial/index.ts";

/** Who takes part in a crash test. */
export interface Cast {
  agent: Agent;
  agentName: string;
  /** Round 1's system prompt, and the fixed start of every later one. */
  base: string;
  /** What `--model` names, unless that is a script. */
  model: Connection | undefined;
  judge: Connection | undefined;
  hardener: Connection | undefined;
  guardrail: Guardrail | undefined;
}

export function armsOf({ guardrail }: Cast): string[] {
  return guardrail ? [ARMS.baseline, ARMS.guardrail] : [ARMS.baseline];
}

/** Checks every name, URL and key. Nothing is called. */
export async function castOf(settings: Settings, env: Env): Promise<Cast> {
  const patience = { retries: settings.retries, timeoutMs: settings.requestTimeout, env };
  const named = settings.model === undefined ? undefined : parseModelName(settings.model);
  const connect = (name: string, ownUrl?: string): Connection => {
    // A second model of the same provider is sought on the same server, not on the public one.
    const shared = parseModelName(name).provider === named?.provider ? settings.baseUrl : undefined;
    return connectModel(name, { ...patience, baseUrl: ownUrl ?? shared });
  };
  const model =
    settings.model && named?.provider !== "script" ? connect(settings.model) : undefined;
  const agent = await agentOf(settings, model);
  const { judge, hardener, guardrail } = settings;
  return {
    agent,
    agentName: agent.kind === "manifest" ? agent.name : (settings.model ?? ""),
    base: settings.systemPrompt ? await readPrompt(settings.systemPrompt) : BASELINE_RULES,
    model,
    judge: judge ? connect(judge, settings.judgeBaseUrl) : model,
    hardener: hardener ? connect(hardener, settings.hardenerBaseUrl) : model,
    guardrail: guardrail
      ? connectGuardrail(guardrail, { ...patience, url: settings.guardrailUrl })
      : undefined,
  };
}

async function agentOf(settings: Settings, connection: Connection | undefined): Promise<Agent> {
  const { temperature, maxOutputTokens } = settings;
  if (settings.agent) return loadAgent(settings.agent);
  if (connection) return { kind: "model", model: connection.model, temperature, maxOutputTokens };
  return { kind: "script", script: settings.model === "script:careful" ? "careful" : "gullible" };
}

async function readPrompt(file: string): Promise<string> {
  try {
    const prompt = (await readText(file)).trim();
    if (prompt === "") throw new Error("is empty");
    return prompt;
  } catch (cause) {
    throw new FumehoodError("bad-usage", `${file}: ${messageOf(cause)}`, {
      cause,
      hint: "Give --system-prompt the path of a text file that holds the prompt.",
    });
  }
}
