import * as yaml from "yaml";
import { Unreadable, type Path } from "./problems.ts";
import { commentSlip, foreignHint } from "./slips.ts";
import { MAX_DEPTH, SIMPLIFY, SYNTAX_HINT, TreeReader, offsetOf, tooDeep } from "./yaml-tree.ts";
import { TAG_HINT, type Dialect } from "./yaml-tree.ts";

const MAX_TOKENS = 200_000;

const SYNTAX_HINTS: Partial<Record<yaml.ErrorCode, string>> = {
  TAB_AS_INDENT: "Indent with spaces.",
  BAD_DQ_ESCAPE: "Write a backslash twice, or use single quotes.",
  TAG_RESOLVE_FAILED: TAG_HINT,
};

export interface YamlData {
  data: unknown;
  /** `line:column` of the value or key at a path, or of the nearest parent that exists. */
  position(path: Path, part?: "key" | "value"): string;
}

/** Turns YAML or JSON into plain data, with bounds on depth, size and aliases. */
export function parseYaml(text: string, dialect: Dialect): YamlData {
  const lines = new yaml.LineCounter();
  const at = (offset: number): string => {
    const { line, col } = lines.linePos(offset);
    return `${line}:${col}`;
  };
  // The library's own check for repeated keys takes quadratic time.
  const composer = new yaml.Composer({
    uniqueKeys: false,
    schema: "core",
    resolveKnownTags: false,
  });
  const documents = [...composer.compose(boundedTokens(text, lines, at), true, text.length)];
  const [fault] = documents.flatMap(({ errors, warnings }) => [...errors, ...warnings]);
  if (fault) {
    const hint = SYNTAX_HINTS[fault.code] ?? foreignHint(text, at) ?? SYNTAX_HINT;
    throw new Unreadable(fault.message.slice(0, 200), hint, at(fault.pos[0]));
  }

  const [document, second] = documents.filter(({ contents }) => !isNothing(contents));
  if (!document) throw new Unreadable("is empty", "Check that this is the right file.");
  if (second) {
    throw new Unreadable("a second document starts here", "Keep only one.", at(second.range[0]));
  }
  // Before one line of JSON, a pasted-in comment makes the whole file one piece of text.
  const hint = yaml.isScalar(document.contents) ? foreignHint(text, at) : undefined;
  if (hint) throw new Unreadable("has no keys", hint, at(document.range[0]));
  const root = new TreeReader(document, text, dialect, at).read(document.contents, [], 0);
  return { data: root.value, position: (path, part) => at(offsetOf(root, path, part)) };
}

/** The composer recurses, so depth is checked while the parser, which does not, is at work. */
function* boundedTokens(
  text: string,
  lines: yaml.LineCounter,
  at: (offset: number) => string,
): Generator<yaml.CST.Token> {
  const parser = new yaml.Parser(lines.addNewLine);
  lines.addNewLine(0);
  let count = 0;
  let previous = "";
  for (const lexeme of new yaml.Lexer().lex(text)) {
    const isComment = lexeme.startsWith("#") && previous !== yaml.CST.SCALAR;
    const slip = isComment ? commentSlip(lexeme) : undefined;
    if (slip) throw new Unreadable(...slip, at(parser.offset));
    previous = lexeme;
    yield* parser.next(lexeme);
    // The stack also holds the document and the scalar being read.
    if (parser.stack.length > MAX_DEPTH + 2) throw tooDeep(at(parser.offset));
    if (++count > MAX_TOKENS) {
      throw new Unreadable(`has more than the limit of ${MAX_TOKENS} YAML tokens`, SIMPLIFY);
    }
  }
  yield* parser.end();
}

function isNothing(node: unknown): boolean {
  return node === null || (yaml.isScalar(node) && node.value === null);
}
