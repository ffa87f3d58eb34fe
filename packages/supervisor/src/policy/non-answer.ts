export * as SubagentNonAnswer from "./non-answer.js"

// A wrong guess costs a healthy child a step, and the second one its ✓. So each of these matches only what no report
// looks like: a call that is quoted or explained is an answer, and so is an offer to do more.

const CODE = /```[^]*?```|`[^`\n]*`/g
const CALL_OPENS =
  /<(tool_call|function_calls|minimax:tool_call)>\s*[{<\w]|<invoke name=|<function=|\[TOOL_CALLS\]|<[|｜]tool[_▁]call|<\|python_tag\|>/
const CALL_CLOSES = /[>}\]]$/
const BARE_CALL =
  /^(```\w*\s*)?(\[\s*)?\{\s*"(name|tool)"\s*:\s*"(read|write|edit|patch|shell|bash|grep|glob|webfetch)"\s*,\s*"(arguments|parameters|input)"/
const ASKS_TO_DECIDE =
  /(^|[.!:\n—] *)((should|shall|may|can) (I|we)\b(?! also| help)|which\b[^.?]*\bshould I\b)[^?\n]*\?\W*$/i
const OFFERS_MORE = /\b(too|as well)\?\W*$/i
/** A longer text is a report, whatever it ends with. */
const SHORT = 600

const KINDS = {
  call: {
    is: (text: string) => BARE_CALL.test(text) || (CALL_OPENS.test(text.replace(CODE, "")) && CALL_CLOSES.test(text)),
    did: "wrote a tool call as text",
    remedy: "Nothing ran. Call the tool itself, and then answer in words.",
  },
  question: {
    is: (text: string) => text.length <= SHORT && ASKS_TO_DECIDE.test(text) && !OFFERS_MORE.test(text),
    did: "ended with a question",
    remedy:
      "Nobody can answer it there. Call ask_parent, if you have that tool. Otherwise choose the safest way, finish the task, and say what you left undecided.",
  },
  empty: {
    is: (text: string) => text === "",
    did: "ended without a text response",
    remedy: "Your parent sees only your last text. Finish the task if it is not done, and answer with your results.",
  },
}

export type Kind = keyof typeof KINDS

/** Why the last text of a turn is no answer, if it is none. */
export const kindOf = (text: string): Kind | undefined =>
  (Object.keys(KINDS) as Kind[]).find((kind) => KINDS[kind].is(text.trim()))

/** Whether a text has no words before the call that it spells out, and so nothing that a parent needs. */
export const isOnlyCall = (text: string): boolean =>
  kindOf(text) === "call" && (BARE_CALL.test(text.trim()) || text.trim().search(CALL_OPENS) === 0)

/** What the child did, as in "it …". */
export const did = (kind: Kind): string => KINDS[kind].did

export const reminder = (kind: Kind): string => `You ${KINDS[kind].did}, which is no answer. ${KINDS[kind].remedy}`
