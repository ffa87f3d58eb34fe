import fc from "fast-check"
import { expect, test } from "vitest"
import { SuperviseInput } from "#core/tool/input"
import { seeded, text } from "../texts.js"

test.each([
  [{ sessionID: "", cursor: null, limit: " ", full: "", sessionIDs: [""] }, {}],
  [{ sessionID: " `ses_1`\n" }, { sessionID: "ses_1" }],
  [{ sessionIDs: "ses_1, ses_2" }, { sessionIDs: ["ses_1", "ses_2"] }],
  [{ sessionIDs: '["ses_1", null]' }, { sessionIDs: ["ses_1"] }],
  [{ cursor: "next cursor: cur_1" }, { cursor: "cur_1" }],
  [
    { limit: '"5"', timeout: 1e99 },
    { limit: 5, timeout: Number.MAX_SAFE_INTEGER },
  ],
  [
    { delivery: " Queue", full: "False" },
    { delivery: "queue", full: false },
  ],
])("%j means %j", (sent, meant) => {
  expect(SuperviseInput.normalize(sent)).toEqual(meant)
})

test("what has no clear meaning is left for the schema to refuse", () => {
  const sent = { limit: "many", timeout: -1, full: "perhaps", inboxID: 7, constructor: "x" }
  expect(SuperviseInput.normalize(sent)).toEqual(sent)
})

test("a prompt is never changed", () => {
  fc.assert(
    fc.property(text, (words) => {
      const prompt = ` "${words}" `
      expect(SuperviseInput.normalize({ prompt })).toEqual({ prompt })
    }),
    seeded,
  )
})

test("another spelling of an argument is recognised, and an unknown one is not", () => {
  const sent = { session_id: "ses_1", inboxId: "msg_1", prompt: "Go.", reason: "Stuck" }
  expect(SuperviseInput.sort(sent, ["sessionIDs", "inboxID", "prompt"])).toEqual({
    respelt: { sessionIDs: ["ses_1"], inboxID: "msg_1" },
    unknown: ["reason"],
  })
})

test.each([
  [{ session_id: "a" }, { sessionID: "a" }, []],
  [{ session_ids: "a" }, { sessionIDs: ["a"] }, []],
  [{ sessionIDs: ["a"], session_ids: "a" }, {}, []],
  [{ session_id: "b", sessionID: "a" }, {}, ["session_id"]],
  [{ sessionID: "a", reason: "", messageID: null, force: false }, {}, ["force"]],
])("of %j, %j is respelt and %j unknown", (sent, respelt, unknown) => {
  expect(SuperviseInput.sort(sent, ["sessionID", "sessionIDs"])).toEqual({ respelt, unknown })
})
