import { expect, test } from "vitest"
import { SubagentNonAnswer } from "#core/policy/non-answer"

test.each([
  ['<tool_call>\n{"name": "write", "arguments": {}}\n</tool_call>', "call"],
  ['I will write it now.\n\n<function_calls>\n<invoke name="write">\n</invoke>\n</function_calls>\n', "call"],
  ["<function=read>\n<parameter=path>a.md</parameter>\n</function>", "call"],
  ['[TOOL_CALLS][{"name": "read", "arguments": {"path": "a.md"}}]', "call"],
  ['```json\n{"name": "shell", "arguments": {"command": "ls"}}\n```', "call"],
  ["should I drop the column?", "question"],
  ["There are two configs. Which one should I change?", "question"],
  [" \n", "empty"],
  ["The parser misses `<tool_call>{}</tool_call>`", undefined],
  ['The log has:\n```\n<tool_call>{"name":"write"}</tool_call>\n```', undefined],
  ['It printed <tool_call>{"name":"write"}</tool_call> and stopped.', undefined],
  ['{"name": "left-pad", "arguments": 2}', undefined],
  ["It is fixed. Would you like me to add a test?", undefined],
  ["It is fixed. Should I also add a test?", undefined],
  ["It is fixed. Shall I add a test as well?", undefined],
  ["It is fixed. Should I update the docs too?", undefined],
  [`${"A finding. ".repeat(60)}Should I go ahead?`, undefined],
])("%j is taken for: %s", (text, kind) => expect(SubagentNonAnswer.kindOf(text)).toBe(kind))

// A pattern that backtracks would take many minutes over one of these, in which the server does nothing else.
test.each(["\n", "`", "<tool_call> "])("a runaway answer of %j is judged", (piece) =>
  expect(SubagentNonAnswer.kindOf(`\`\`\`json${piece.repeat(1_000_000)}.`)).toBeUndefined(),
)
